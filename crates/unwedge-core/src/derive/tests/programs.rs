//! What profiles say of programs.

use super::decisions::mutating;
use super::kubernetes::claiming;
use super::{PLUGIN, Table, empty, table};
use crate::fixture::{Fixture, gate};

pub(super) fn tables() -> Vec<Table> {
    let mut tables =
        vec![recognition(), providers(), network_plugins(), machinery(), drivers(), api_access()];
    tables.extend([needed_programs(), needed_services(), proxies(), certificates(), serving_certificates()]);
    tables.extend(run_time().into_iter().chain(platforms()));
    tables
}

fn recognition() -> Table {
    table("programs")
        .claims(
            "a mirrored image",
            empty().deployment("a/a", "x.io/mirrored-cilium-operator-generic:v1", ""),
            "runs cilium-operator",
        )
        .never("a like name", empty().deployment("a/a", "x.io/billing-ccm:1", ""), "")
        .never("a Job", empty().running("Job", "a/a", "cilium/operator:v1", "", ""), "")
}

fn providers() -> Table {
    let dns = |name: &str, corefile: &str| {
        let namespace = name.split('/').next().unwrap();
        empty()
            .with(
                "v1",
                "ConfigMap",
                &format!("{namespace}/zones"),
                &format!("data: {{Corefile: '{corefile}'}}"),
            )
            .running(
                "Deployment",
                name,
                "coredns/coredns:1",
                "",
                "volumes: [{name: a, configMap: {name: zones}}]",
            )
    };
    let cloud = |name, container| empty().deployment(name, "x.io/sky-cloud-controller-manager:1", container);
    table("providers")
        .claims("cluster DNS", dns("kube-system/coredns", ". { kubernetes cluster.local }"), "Provides(Dns)")
        .never("CoreDNS for a zone of its own", dns("kube-system/zones", "example.com { file db }"), "")
        .never("CoreDNS among applications", dns("shop/coredns", ". { kubernetes cluster.local }"), "")
        .claims("a cloud controller", cloud("sky/sky", "args: [--cloud-provider=sky]"), "Provides(NodeSetup)")
        .never("its name alone", cloud("shop/sky", ""), "")
        .never(
            "one that leaves nodes alone",
            cloud("kube-system/sky", "args: ['--controllers=*,-cloud-node']"),
            "",
        )
}

fn network_plugins() -> Table {
    let late = PLUGIN.replace("tolerations: [{operator: Exists}],", "");
    table("network-plugins")
        .claims(
            "before its node is ready",
            empty().workload("DaemonSet", "net/own", PLUGIN),
            "Provides(Network) [stated]",
        )
        .never("only once it is", empty().workload("DaemonSet", "net/scanner", &late), "")
        .never("not on each node", empty().workload("Deployment", "net/own", PLUGIN), "")
}

fn machinery() -> Table {
    let autoscaler =
        |flag: &str| empty().deployment("a/a", "x.io/cluster-autoscaler:v1", &format!("args: ['{flag}']"));
    table("machinery")
        .claims("a group at zero", autoscaler("--nodes=0:5:groups/spot"), "has pool spot, made: true")
        .claims("a standing group", autoscaler("--nodes=1:5:main"), "has pool main, made: false")
        .claims(
            "a taint",
            empty().deployment("a/a", "karpenter/controller:1.8.0", ""),
            "Lifts(karpenter.sh/unregistered)",
        )
        .claims(
            "a class",
            empty().deployment("a/a", "ingress-nginx/controller:v1", "args: [--ingress-class=inner]"),
            "Carries(inner)",
        )
        .never("a program with no pod", empty().deployment("a/a", "traefik:3", "").replicas(0), "")
}

fn drivers() -> Table {
    let sidecar = |container| {
        claiming("disk.example.com").deployment(
            "disks/controller",
            "sig-storage/csi-provisioner:v5",
            container,
        )
    };
    table("drivers")
        .claims(
            "a sidecar, and the name",
            sidecar("args: [--name=disk.example.com]"),
            "IsPartOfDriver(disk.example.com, Provision)",
        )
        .never("a longer name", sidecar("args: [--name=ssd.disk.example.com]"), "")
        .never(
            "no sidecar",
            claiming("disk.example.com").deployment("shop/provisioner", "x.io/user-provisioner:1", ""),
            "",
        )
}

fn api_access() -> Table {
    let cilium =
        |container| empty().running("DaemonSet", "net/cilium", "cilium/cilium:v1", container, PLUGIN);
    let karpenter = |pod| empty().running("Deployment", "a/karpenter", "karpenter/controller:1.8.0", "", pod);
    table("api-access")
        .claims("no address", cilium(""), "cilium Needs(ApiServer)")
        .never("an address", cilium("env: [{name: KUBERNETES_SERVICE_HOST, value: 10.0.0.1}]"), "")
        .claims("its cloud, by cluster DNS", karpenter(""), "Lookup(its cloud's API)")
        .never("by its node", karpenter("dnsPolicy: Default"), "Lookup")
}

fn vault(config: &str, script: &str) -> Fixture {
    let data = format!("data: {{server.hcl: \"listener \\\"tcp\\\" {{}}\\n{config}\"}}");
    empty().with("v1", "ConfigMap", "vault/vault-config", &data).running(
        "StatefulSet",
        "vault/vault",
        "hashicorp/vault:1.20.0",
        &format!("command: [sh, -c, 'exec vault {script}']"),
        "volumes: [{name: a, configMap: {name: vault-config}}]",
    )
}

fn needed_programs() -> Table {
    let cilium = empty().running("DaemonSet", "net/cilium", "cilium/cilium:v1", "", PLUGIN);
    let unsealed = vault("", "server").deployment("vault/unsealer", "lrstanley/vault-unseal:1", "");
    table("needed-programs")
        .claims(
            "its operator",
            cilium.clone().deployment("net/operator", "cilium/operator:v1", ""),
            "cilium needs [operator]",
        )
        .never("one that is not there", cilium, "")
        .claims("no seal", vault("", "server"), "Person(unseals it)")
        .claims("a seal in a comment", vault("# seal \\\"awskms\\\" {}", "server"), "Person")
        .never("a seal", vault("seal \\\"awskms\\\" {}", "server"), "")
        .claims("in a longer one", vault("/* a\\nseal awskms {} */", "server"), "Person")
        .claims("a disabled seal", vault("seal awskms {\\ndisabled = true\\n}", "server"), "Person")
        .never("a seal without quotes", vault("seal  awskms {}", "server"), "")
        .never("a second file", vault("", "server -config=/a.hcl -config=/secret/b.hcl"), "")
        .never("dev mode", vault("", "server -dev"), "")
        .never("an agent", vault("", "agent"), "")
        .never("an unsealer", unsealed.clone(), "Person")
        .claims("which it then needs", unsealed, "vault needs [unsealer]")
}

fn ztunnel(container: &str) -> Fixture {
    empty().running("DaemonSet", "mesh/ztunnel", "istio/ztunnel:1", container, "")
}

fn needed_services() -> Table {
    table("needed-services")
        .claims(
            "a setting",
            ztunnel("env: [{name: XDS_ADDRESS, value: 'istiod.mesh.svc:15012'}]"),
            "istiod.mesh.svc:15012",
        )
        .never("none", ztunnel(""), "")
}

fn proxies() -> Table {
    let web = |mesh: Fixture, namespace: &str, metadata: &str| {
        let mesh = mesh.with("v1", "Namespace", "shop", "").set(
            "Namespace",
            "metadata",
            &format!("{{name: shop, {namespace}}}"),
        );
        mesh.workload("Deployment", "shop/web", "").set(
            "Deployment",
            "spec template metadata",
            &format!("{{{metadata}}}"),
        )
    };
    let (ambient, sidecar) =
        ("labels: {istio.io/dataplane-mode: ambient}", "labels: {istio-injection: enabled}");
    let with_plugin = || ztunnel("").running("DaemonSet", "mesh/cni", "istio/install-cni:1", "", "");
    let excluding =
        || with_plugin().with("v1", "ConfigMap", "mesh/istio-cni-config", "data: {EXCLUDE_NAMESPACES: shop}");
    let injector = |image: &str, container: &str| {
        mutating().pod("containers", &format!("[{{name: main, image: '{image}', {container}}}]"))
    };
    let istio = || injector("istio/pilot:1.26.0", "");
    let linkerd =
        || injector("linkerd/controller:2", "args: [proxy-injector]").served("gate/linkerd-identity");
    let vault = || {
        injector(
            "hashicorp/vault-k8s:1",
            "env: [{name: AGENT_INJECT_VAULT_ADDR, value: 'http://vault.vault:8200'}]",
        )
        .served("vault/vault")
    };
    table("proxies")
        .claims("an ambient namespace", web(with_plugin(), ambient, ""), "web needs [cni, ztunnel]")
        .claims("an ambient pod", web(ztunnel(""), "", ambient), "web needs [ztunnel]")
        .never(
            "a pod that opts out",
            web(ztunnel(""), ambient, "labels: {istio.io/dataplane-mode: none}"),
            "",
        )
        .never("a pod in its node's network", web(ztunnel(""), ambient, "").pod("hostNetwork", "true"), "")
        .never("a namespace that the plugin leaves out", web(excluding(), ambient, ""), "")
        .never("no label", web(with_plugin(), "", ""), "")
        .claims("Istio's sidecar", web(istio(), sidecar, ""), "web needs [gate]")
        .never(
            "which a pod refuses",
            web(istio(), sidecar, "annotations: {sidecar.istio.io/inject: 'false'}"),
            "",
        )
        .claims(
            "Linkerd's",
            web(linkerd(), "annotations: {linkerd.io/inject: enabled}", ""),
            "web needs [linkerd-identity]",
        )
        .never(
            "which a pod refuses",
            web(
                linkerd(),
                "annotations: {linkerd.io/inject: enabled}",
                "annotations: {linkerd.io/inject: disabled}",
            ),
            "",
        )
        .claims(
            "Vault's agent",
            web(vault(), "", "annotations: {vault.hashicorp.com/agent-inject: 'true'}"),
            "web needs [vault]",
        )
        .never("which is not asked for", web(vault(), "", ""), "")
}

pub(super) fn mounting_certificate() -> Fixture {
    gate("CREATE", "pods").pod("volumes", "[{name: tls, secret: {secretName: tls}}]")
}

fn certgen(args: &str) -> Fixture {
    mounting_certificate().running(
        "Job",
        "gate/job",
        "ingress-nginx/kube-webhook-certgen:v1",
        &format!("args: [{args}]"),
        "",
    )
}

fn certificates() -> Table {
    let injected = |annotations: &str| {
        let asking = gate("CREATE", "pods").set("ValidatingWebhook", "metadata annotations", annotations);
        asking.deployment("certs/injector", "jetstack/cert-manager-cainjector:v1", "")
    };
    table("certificates")
        .claims(
            "a Job that creates",
            certgen("create, --secret-name=tls"),
            "Secret/gate/tls is issued by Some(job)",
        )
        .claims(
            "one that patches",
            certgen("patch, --webhook-name=gate, --secret-name=tls"),
            "gets its CA from job",
        )
        .never("which issues nothing", certgen("patch, --webhook-name=gate, --secret-name=tls"), "is issued")
        .claims(
            "an annotation",
            injected("{cert-manager.io/inject-ca-from: gate/tls}"),
            "gets its CA from injector",
        )
        .never("no annotation", injected("{}"), "")
}

fn serving_certificates() -> Table {
    let copied = mounting_certificate().with("bitnami.com/v1alpha1", "SealedSecret", "gate/tls", "");
    table("serving-certificates")
        .claims("an issued Secret", certgen("create, --secret-name=tls"), "ServesWith")
        .never("a copy", copied, "")
}

fn run_time() -> [Table; 4] {
    let longhorn = |command: &str| {
        empty().deployment(
            "disks/manager",
            "longhornio/longhorn-manager:v1.9.0",
            &format!("args: [{command}]"),
        )
    };
    let istio = |revision: &str| {
        gate("CREATE", "gateways")
            .pod("containers", "[{name: main, image: 'istio/pilot:1.26.0'}]")
            .hook("failurePolicy", "Ignore")
            .set("ValidatingWebhook", "metadata labels", &format!("{{istio.io/rev: {revision}}}"))
    };
    let dapr = |group: &str| {
        let conversion =
            "conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: a, namespace: a}}}}";
        let spec =
            format!("spec: {{group: {group}, names: {{kind: A, plural: as}}, scope: Cluster, {conversion}}}");
        let definition = empty().with("apiextensions.k8s.io/v1", "CustomResourceDefinition", "as", &spec);
        definition.deployment("dapr/operator", "dapr/operator:1.15.0", "")
    };
    [
        table("registered")
            .claims(
                "a daemon",
                longhorn("daemon"),
                "writes ValidatingWebhookConfiguration/longhorn-webhook-validator",
            )
            .never("another use of its image", longhorn("uninstall"), ""),
        table("made-programs")
            .claims("a sidecar that is deployed", longhorn("deploy-driver"), "csi-attacher runs csi-attacher")
            .never("a workload of the input", longhorn("deploy-driver"), "manager runs"),
        table("rewrites").claims("its revision", istio("default"), "with 1 closed").never(
            "another's",
            istio("canary"),
            "",
        ),
        table("conversions").claims("its group", dapr("dapr.io"), "has CustomResourceDefinition/as").never(
            "another",
            dapr("x.io"),
            "",
        ),
    ]
}

fn platforms() -> [Table; 2] {
    let own = |image| empty().running("DaemonSet", "net/own", image, "", PLUGIN).on("kubeadm");
    [
        table("platform")
            .claims("its stand-in", empty().on("kubeadm"), "has DaemonSet/kube-system/network-plugin")
            .never("where the input has a plugin", own("x.io/own:1"), "network-plugin")
            .claims("where that only adds to another", own("multus-cni:v4"), "network-plugin"),
        table("platform-providers").claims("its DNS", empty().on("k3s"), "coredns Provides(Dns)").never(
            "no platform",
            empty(),
            "",
        ),
    ]
}
