//! What Kubernetes enforces.

use super::{PLUGIN, Table, empty, table};
use crate::fixture::{Fixture, gate};

pub(super) fn tables() -> Vec<Table> {
    vec![autoscalers(), ingresses(), images(), volumes(), node_pools(), placement(), barriers()]
}

fn autoscalers() -> Table {
    let scaler = |target: &str| {
        let spec = format!("spec: {{minReplicas: 2, scaleTargetRef: {{kind: Deployment, name: {target}}}}}");
        empty().served("shop/web").with("autoscaling/v2", "HorizontalPodAutoscaler", "shop/scaler", &spec)
    };
    table("autoscalers").claims("its target", scaler("web"), "web is scaled to 2").never(
        "another",
        scaler("api"),
        "",
    )
}

/// The Service `shop/web` behind an Ingress for `host`.
pub(super) fn ingress(host: &str) -> Fixture {
    let rule = format!("host: '{host}', http: {{paths: [{{path: /, backend: {{service: {{name: web}}}}}}]}}");
    let spec = format!("spec: {{ingressClassName: nginx, rules: [{{{rule}}}]}}");
    empty().served("shop/web").with("networking.k8s.io/v1", "Ingress", "shop/web", &spec)
}

fn ingresses() -> Table {
    let classed = ingress("a.example.com").with(
        "networking.k8s.io/v1",
        "IngressClass",
        "nginx",
        "spec: {controller: x.io/y}",
    );
    table("ingresses")
        .claims("a rule", ingress("a.example.com"), "routes a.example.com/ to Service/shop/web by nginx")
        .claims("its class's controller", classed, "by x.io/y")
        .never(
            "a default backend",
            empty().with("networking.k8s.io/v1", "Ingress", "shop/web", "spec: {defaultBackend: {}}"),
            "",
        )
}

fn images() -> Table {
    let pulling = |host, image| ingress(host).deployment("gate/gate", image, "");
    let proxied = pulling("r.example.com", "r.example.com/gate:1").deployment(
        "edge/proxy",
        "x.io/ingress-nginx/controller:v1",
        "",
    );
    table("images")
        .claims(
            "a registry's host",
            pulling("r.example.com", "r.example.com/gate:1"),
            "gate needs Service/shop/web",
        )
        .claims(
            "an image volume",
            pulling("r.example.com", "gate")
                .pod("volumes", "[{name: v, image: {reference: 'r.example.com/rules:1'}}]"),
            "gate needs Service/shop/web",
        )
        .claims(
            "a registry at a host port",
            empty()
                .deployment("a/registry", "registry", "ports: [{containerPort: 80, hostPort: 5000}]")
                .deployment("gate/gate", "localhost:5000/gate", ""),
            "gate needs Deployment/a/registry",
        )
        .claims(
            "a pull secret",
            gate("CREATE", "pods").pod("imagePullSecrets", "[{name: login}]"),
            "PerhapsPullSecret",
        )
        .claims("its proxy", proxied, "through [proxy]")
        .never("a wildcard", pulling("*.example.com", "r.example.com/gate:1"), "")
        .never("another port", pulling("r.example.com", "r.example.com:5000/gate:1"), "")
        .never(
            "never pulled",
            ingress("r.example.com").deployment(
                "gate/gate",
                "r.example.com/gate:1",
                "imagePullPolicy: Never",
            ),
            "",
        )
}

/// `shop/db` has a claim of a class with this provisioner.
pub(super) fn claiming(provisioner: &str) -> Fixture {
    empty()
        .with("storage.k8s.io/v1", "StorageClass", "fast", &format!("provisioner: {provisioner}"))
        .with("v1", "PersistentVolumeClaim", "shop/data", "spec: {storageClassName: fast}")
        .workload(
            "Deployment",
            "shop/db",
            "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]",
        )
}

fn volumes() -> Table {
    let local = |provisioner| {
        claiming(provisioner).deployment("disks/local", "rancher/local-path-provisioner:v1", "")
    };
    let nfs = |server: &str| {
        empty().served("disks/nfs").workload(
            "Deployment",
            "shop/db",
            &format!("volumes: [{{name: a, nfs: {{server: {server}}}}}]"),
        )
    };
    table("volumes")
        .claims("its class's provisioner", local("rancher.io/local-path"), "db needs [local] [profile]")
        .never("another's", local("ebs.csi.aws.com"), "[local]")
        .claims("a server in the cluster", nfs("nfs.disks.svc.cluster.local"), "db needs Service/disks/nfs")
        .never("one outside", nfs("nas.example.com"), "")
}

pub(super) fn node(taint: &str) -> Fixture {
    gate("CREATE", "ingresses").with(
        "v1",
        "Node",
        "a",
        &format!("spec: {{taints: [{{key: {taint}, effect: NoSchedule}}]}}"),
    )
}

fn node_pools() -> Table {
    let with_cilium = node("node.cilium.io/agent-not-ready").running(
        "DaemonSet",
        "net/cilium",
        "cilium/cilium:v1",
        "",
        PLUGIN,
    );
    table("node-pools")
        .claims("a Node", node("dedicated"), "has pool a, made: false, taints [dedicated]")
        .claims("a start-up taint", with_cilium, "remover: Plugin([Player")
        .never("a taint on the way out", node("ToBeDeletedByClusterAutoscaler"), "ToBeDeleted")
        .never("no word of nodes", gate("CREATE", "pods"), "")
}

fn placement() -> Table {
    table("placement")
        .claims("a taint", node("dedicated"), "gate Needs(NoNode")
        .claims(
            "a toleration",
            node("dedicated").pod("tolerations", "[{key: dedicated, operator: Exists}]"),
            "gate Needs(Node(",
        )
        .never("an application", node("dedicated").workload("Deployment", "shop/web", ""), "web Needs")
}

pub(super) fn without_class() -> Fixture {
    gate("CREATE", "ingresses").pod("priorityClassName", "high")
}

pub(super) fn isolated(rules: &str) -> Fixture {
    let spec = format!("spec: {{podSelector: {{}}, ingress: [{rules}]}}");
    gate("CREATE", "pods").with("networking.k8s.io/v1", "NetworkPolicy", "gate/deny", &spec)
}

fn barriers() -> Table {
    let plugin = |image| isolated("").running("DaemonSet", "net/plugin", image, "", PLUGIN);
    let agent = |flag| {
        plugin("amazon-k8s-cni:v1").running(
            "DaemonSet",
            "net/agent",
            "amazon/aws-network-policy-agent:v1",
            flag,
            "",
        )
    };
    let from_block = |block: &str| {
        let node = |fixture: Fixture, name: &str| {
            fixture.with("v1", "Node", name, "status: {addresses: [{address: 10.0.0.1}]}")
        };
        let nodes =
            node(node(isolated(&format!("{{from: [{{ipBlock: {{{block}}}}}]}}")), "worker"), "master");
        nodes.set("Node", "metadata labels", "{node-role.kubernetes.io/control-plane: ''}").on("kubeadm")
    };
    table("barriers")
        .never("the control plane's addresses", from_block("cidr: 10.0.0.0/24"), "")
        .claims("all but those", from_block("cidr: 10.0.0.0/16, except: [10.0.0.0/24]"), "IsBarred")
        .claims("public ones", from_block("cidr: 203.0.113.0/24"), "IsBarred")
        .never("what may be the pod network", from_block("cidr: 192.168.0.0/16"), "")
        .claims("no rule", isolated(""), "IsBarred(443) [stated]")
        .never("a rule for the port", isolated("{ports: [{port: 443}]}"), "")
        .never("a plugin that enforces none", plugin("flannel/flannel:v1"), "")
        .never("an agent that is off", agent("args: [--enable-network-policy=false]"), "")
        .claims("an agent that is on", agent("args: [--enable-network-policy=true]"), "IsBarred")
        .never(
            "a plugin's own policy for the pod",
            cilium_policy(isolated(""), "gate", "{fromEntities: [kube-apiserver]}"),
            "",
        )
        .claims(
            "one for other pods",
            cilium_policy(isolated(""), "reports", "{fromEntities: [all]}"),
            "IsBarred",
        )
        .claims(
            "one that isolates by itself",
            cilium_policy(gate("CREATE", "pods"), "gate", "{fromEndpoints: [{}]}"),
            "IsBarred",
        )
        .claims(
            "one for another port",
            cilium_policy(isolated(""), "gate", "{toPorts: [{ports: [{port: '80'}]}]}"),
            "IsBarred",
        )
        .never("an ipBlock", isolated(BLOCK).on("kubeadm"), "")
        .claims("an ipBlock under Cilium", under_cilium(isolated(BLOCK), "").on("kubeadm"), "IsBarred")
        .never(
            "the same, set to match nodes",
            under_cilium(isolated(BLOCK), "policy-cidr-match-mode: nodes").on("kubeadm"),
            "",
        )
        .never("the same, from outside the cluster", under_cilium(isolated(BLOCK), "").on("eks"), "")
        .never("the API server's own node", isolated("").with("v1", "Node", "only", "").on("kubeadm"), "")
        .claims(
            "one of two nodes",
            isolated("").with("v1", "Node", "a", "").with("v1", "Node", "b", "").on("kubeadm"),
            "IsBarred",
        )
}

pub(super) const BLOCK: &str = "{from: [{ipBlock: {cidr: 10.0.0.0/8}}]}";

pub(super) fn under_cilium(fixture: Fixture, settings: &str) -> Fixture {
    let agent = fixture.running("DaemonSet", "kube-system/cilium", "cilium/cilium:v1.18.0", "", PLUGIN);
    agent.with("v1", "ConfigMap", "kube-system/cilium-config", &format!("data: {{{settings}}}"))
}

/// Adds a policy with one ingress rule, for the pods of `app`.
pub(super) fn cilium_policy(fixture: Fixture, app: &str, rule: &str) -> Fixture {
    let spec =
        format!("spec: {{endpointSelector: {{matchLabels: {{'k8s:app': {app}}}}}, ingress: [{rule}]}}");
    fixture.with("cilium.io/v2", "CiliumNetworkPolicy", "gate/own", &spec)
}
