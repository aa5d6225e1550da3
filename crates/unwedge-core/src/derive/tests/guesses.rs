//! Clues that are worth a guess, and those that are not.

use super::deletion::{ANY_RULE, BUCKET_RULE, bucket, granting};
use super::kubernetes::{BLOCK, claiming, isolated, node, under_cilium, without_class};
use super::programs::mounting_certificate;
use super::waits::waiting;
use super::{PLUGIN, Table, empty, table};
use crate::fixture::gate;

pub(super) fn tables() -> Vec<Table> {
    vec![
        certificate_jobs(),
        drivers(),
        cloud_controllers(),
        api_clients(),
        unseen_services(),
        taints(),
        new_nodes(),
        absences(),
        finalizer_controllers(),
        api_server_place(),
    ]
}

fn certificate_jobs() -> Table {
    let job = |args: &str| {
        mounting_certificate().running("Job", "gate/job", "x.io/tool:1", &format!("args: [{args}]"), "")
    };
    table("certificate-jobs")
        .claims("a Secret by name", job("make, --out=tls"), "Secret/gate/tls is issued")
        .claims("a configuration", job("patch, gate"), "gets its CA from job")
        .never("neither", job("migrate"), "")
}

fn drivers() -> Table {
    let sidecar =
        |name| claiming("zebra.csi.example.com").deployment(name, "sig-storage/csi-provisioner:v5", "");
    let told = claiming("example.com/zebra").deployment(
        "a/a",
        "x.io/a:1",
        "env: [{name: PROVISIONER_NAME, value: example.com/zebra}]",
    );
    table("driver-names")
        .claims("all its words", sidecar("zebra/example-controller"), "IsPartOfDriver")
        .claims("its name in a setting", told, "IsPartOfDriver(example.com/zebra, Provision)")
        .never("only common ones", sidecar("storage/csi-controller"), "")
        .never(
            "no sidecar",
            claiming("zebra.csi.example.com").deployment("zebra/example-provisioner", "x.io/zebra:1", ""),
            "",
        )
}

fn cloud_controllers() -> Table {
    let tolerating = |key: &str, container| {
        empty().running(
            "Deployment",
            "sky/sky",
            "x.io/sky-ccm:1",
            container,
            &format!("tolerations: [{{{key} operator: Exists}}]"),
        )
    };
    let (taint, flag) =
        ("key: node.cloudprovider.kubernetes.io/uninitialized,", "args: [--cloud-provider=sky]");
    table("cloud-controllers")
        .claims("the flag and the taint", tolerating(taint, flag), "Lifts")
        .never("any taint", tolerating("", flag), "")
        .never("no flag", tolerating(taint, ""), "")
}

fn api_clients() -> Table {
    let plugin = |container| empty().running("DaemonSet", "net/own", "x.io/own:1", container, PLUGIN);
    table("api-clients").claims("no address", plugin(""), "Needs(ApiServer)").never(
        "an address",
        plugin("args: ['--master=https://192.0.2.1']"),
        "",
    )
}

fn unseen_services() -> Table {
    let until = |host: &str| waiting(&format!("until nc -z {host} 443; do sleep 1; done"));
    let hidden = |name: &str| {
        let secret = "env: [{name: HOST, valueFrom: {secretKeyRef: {name: a, key: a}}}]";
        let init = format!(
            "[{{name: a, image: a, {secret}, command: [sh, -c, 'until nc -z $HOST 443; do sleep 1; done']}}]"
        );
        let cluster = gate("CREATE", "pods").served("data/db").workload("Deployment", name, "");
        cluster.pod("initContainers", &init)
    };
    table("unseen-services")
        .claims("a Service's name", until("cache.data.svc"), "UnseenService")
        .never("a Service with pods", until("db"), "")
        .never("a host outside", until("cache.example.com"), "")
        .claims("a backend's hidden host", hidden("gate/gate"), "gate needs Service/data/db")
        .never("an application's", hidden("shop/web"), "")
}

fn taints() -> Table {
    let agent = node("zebra.io/agent-not-ready").workload("DaemonSet", "net/zebra", PLUGIN);
    table("taint-names")
        .claims("named for start-up", node("x.io/not-ready"), "LosesTaint")
        .claims("and like an agent", agent, "zebra Lifts")
        .never("any other", node("dedicated"), "")
}

fn new_nodes() -> Table {
    let autoscaled = |fixture: crate::fixture::Fixture| {
        fixture.deployment("nodes/karpenter", "karpenter/controller:1.8.0", "")
    };
    let with_pool = |fixture| autoscaled(fixture).with("karpenter.sh/v1", "NodePool", "general", "");
    table("new-nodes")
        .claims("a backend", with_pool(gate("CREATE", "pods")), "gate Needs(Node(")
        .never("the autoscaler itself", with_pool(gate("CREATE", "pods")), "karpenter Needs")
        .never(
            "one that selects a label of its own",
            with_pool(gate("CREATE", "pods").pod("nodeSelector", "{role: system}")),
            "",
        )
        .never("nodes that are described", with_pool(gate("CREATE", "pods").with("v1", "Node", "a", "")), "")
}

fn absences() -> Table {
    let mut partial = without_class().input();
    partial.settings.has_unread_parts = true;
    let without_runtime = || gate("CREATE", "ingresses").pod("runtimeClassName", "gvisor").input();
    let mut whole = without_runtime();
    whole.settings.is_declared_whole = true;
    table("absences")
        .claims("a runtime that the platform may bring", without_runtime(), "gate IsInDoubt")
        .never("the same in a cluster that is declared whole", whole, "")
        .claims("a class that may be in what was not read", partial, "gate IsInDoubt")
        .never("a whole input", without_class(), "")
        .claims("a platform that need not enforce policies", isolated("").on("eks"), "IsInDoubt")
        .never("one that does", isolated("").on("openshift"), "")
}

fn finalizer_controllers() -> Table {
    let own = || granting(bucket(), "store/operator", BUCKET_RULE);
    table("finalizer-controllers")
        .never("its one controller", own(), "")
        .claims("an administrator elsewhere", granting(own(), "gitops/agent", ANY_RULE), "IsInDoubt")
        .claims("only an administrator", granting(bucket(), "store/agent", ANY_RULE), "IsInDoubt")
}

fn api_server_place() -> Table {
    table("api-server-place")
        .claims("no platform", under_cilium(isolated(BLOCK), ""), "IsBarred")
        .never("a platform", under_cilium(isolated(BLOCK), "").on("eks"), "")
        .never("another plugin", isolated(BLOCK), "")
}
