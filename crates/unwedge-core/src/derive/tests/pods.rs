//! The fields of a pod that make it wait, or keep it from starting.

use super::deletion::granting;
use super::{Table, empty, table};
use crate::fixture::{Fixture, gate};

pub(super) fn tables() -> Vec<Table> {
    vec![
        peers(),
        probes(),
        neighbours(),
        schedulers(),
        outsiders(),
        defects(),
        defective_versions(),
        room(),
        daemon_sets(),
    ]
}

fn backend() -> Fixture {
    gate("CREATE", "ingresses")
}

/// A set of three behind the headless Service `data/db`.
fn set(image: &str, container: &str, pod: &str) -> Fixture {
    let fixture = empty().service("data/db").set("Service", "spec clusterIP", "None");
    let fixture = fixture.running("StatefulSet", "data/db", image, container, pod);
    fixture.set("StatefulSet", "spec replicas", "3").set("StatefulSet", "spec serviceName", "db")
}

pub(crate) fn etcd(probe: &str) -> Fixture {
    let members = "a=http://db-0.db:2380,b=http://db-1.db:2380,c=http://db-2.db:2380";
    set("registry.k8s.io/etcd:3.6.4", &format!("args: ['--initial-cluster={members}'], {probe}"), "")
}

pub(crate) const READY_WITH_QUORUM: &str = "readinessProbe: {httpGet: {path: /readyz, port: 2379}}";

fn peers() -> Table {
    let waiting = |host: &str| {
        let wait = format!("until nslookup {host}; do sleep 1; done");
        set(
            "db",
            "",
            &format!("initContainers: [{{name: wait, image: busybox, command: [sh, -c, '{wait}']}}]"),
        )
    };
    let parallel = |fixture: Fixture| fixture.set("StatefulSet", "spec podManagementPolicy", "Parallel");
    let publishing = |fixture: Fixture| fixture.set("Service", "spec publishNotReadyAddresses", "true");
    table("peers")
        .claims("a later pod", waiting("db-2.db"), "OrderedReady")
        .claims("its name", parallel(waiting("db-2.db.data.svc.cluster.local")), "Unlisted")
        .never("all at once, and published", publishing(parallel(waiting("db-2.db"))), "")
        .never("the first pod", publishing(waiting("db-0.db")), "")
        .never(
            "the same under another ordinal",
            publishing(waiting("db-2.db")).set("StatefulSet", "spec ordinals start", "2"),
            "",
        )
        .claims("the first pod's own name", waiting("db-0.db"), "Unlisted")
        .claims("the Service's name", waiting("db.data"), "Unlisted")
        .claims("a pod beyond the replicas", waiting("db-3.db"), "TooFew")
        .claims(
            "another serviceName",
            waiting("db-2.db").set("StatefulSet", "spec serviceName", "other"),
            "OtherService",
        )
        .never(
            "a wait that no probe shows",
            set("db", "command: [sh, -c, 'until nslookup db-2.db; do sleep 1; done; db']", ""),
            "",
        )
        .claims("a quorum", etcd(READY_WITH_QUORUM), "needed: 1, obstacle: OrderedReady")
        .claims(
            "a probe by etcdctl",
            etcd("readinessProbe: {exec: {command: [etcdctl, endpoint, health]}}"),
            "OrderedReady",
        )
        .never("a probe of its port", etcd("readinessProbe: {tcpSocket: {port: 2379}}"), "")
        .never("no probe", etcd(""), "")
}

fn probes() -> Table {
    let probing = |host: &str| {
        let served = empty().served("data/db").set("Service", "spec clusterIP", "10.96.0.5");
        served.deployment("a/a", "a", &format!("startupProbe: {{tcpSocket: {{host: {host}, port: 443}}}}"))
    };
    table("probes").claims("a Service's address", probing("10.96.0.5"), "a needs Service/data/db").never(
        "its node",
        probing("127.0.0.1"),
        "",
    )
}

fn neighbours() -> Table {
    let beside = |app: &str| {
        let term = format!(
            "{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: {app}}}}}}}"
        );
        let required =
            format!("{{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}");
        backend().pod("affinity", &required).workload("Deployment", "gate/cache", "")
    };
    table("neighbours")
        .claims("another workload", beside("cache"), "gate needs [cache]")
        .claims("one that is not there", beside("other"), "Outsider(Neighbour)")
        .never("its own pods", beside("gate"), "")
}

fn schedulers() -> Table {
    let naming = |name: &str| backend().pod("schedulerName", name);
    let file =
        "data: {config.yaml: '{kind: KubeSchedulerConfiguration, profiles: [{schedulerName: packer}]}'}";
    let configured = naming("packer")
        .running("Deployment", "s/second", "kube-scheduler", "", "volumes: [{name: c, configMap: {name: c}}]")
        .with("v1", "ConfigMap", "s/c", file);
    let by_flag = |image| naming("packer").deployment("s/second", image, "args: [--scheduler-name=packer]");
    table("schedulers")
        .claims("its configuration", configured, "gate needs [second]")
        .claims("its flag", by_flag("my-scheduler"), "gate needs [second]")
        .claims("a program that only names it", by_flag("operator"), "Outsider(Scheduler(packer))")
        .never("the default", naming("default-scheduler"), "")
        .never("a platform's", naming("gke.io/optimize-utilization-scheduler"), "")
}

fn outsiders() -> Table {
    let projecting = |source: &str| {
        backend().pod("volumes", &format!("[{{name: v, projected: {{sources: [{source}]}}}}]"))
    };
    let job = |spec: &str| empty().workload("Job", "a/a", "").set("Job", "spec suspend", spec);
    table("outsiders")
        .claims(
            "a scheduling gate",
            backend().pod("schedulingGates", "[{name: a.io/b}]"),
            "SchedulingGate(a.io/b)",
        )
        .claims(
            "a readiness gate",
            backend().pod("readinessGates", "[{conditionType: a.io/b}]"),
            "ReadinessGate(a.io/b)",
        )
        .claims(
            "a claim's template",
            backend().pod("resourceClaims", "[{name: gpu, resourceClaimTemplateName: t}]"),
            "needs ResourceClaimTemplate/gate/t",
        )
        .claims(
            "an extended resource",
            backend().pod("containers 0 resources", "{limits: {a.io/gpu: 1}}"),
            "Device(a.io/gpu)",
        )
        .claims("a certificate", projecting("{podCertificate: {signerName: a.io/b}}"), "Signer(a.io/b)")
        .never(
            "an optional bundle",
            projecting("{clusterTrustBundle: {signerName: a.io/b, optional: true}}"),
            "",
        )
        .claims("a suspended Job", job("true"), "JobManager")
        .never("any other", job("false"), "")
        .claims("a paused Deployment", backend().set("Deployment", "spec paused", "true"), "Resumption")
}

fn defects() -> Table {
    let asking = |key: &str| {
        let variable =
            format!("[{{name: A, valueFrom: {{configMapKeyRef: {{name: settings, key: {key}}}}}}}]");
        backend().pod("containers 0 env", &variable).with(
            "v1",
            "ConfigMap",
            "gate/settings",
            "data: {level: high}",
        )
    };
    let writer = "{apiGroups: [''], resources: [configmaps], verbs: [update]}";
    let mounting = || {
        backend()
            .pod("volumes", "[{name: v, cephfs: {monitors: [a]}}]")
            .pod("containers 0 volumeMounts", "[{name: v, mountPath: /v}]")
    };
    let probing = || backend().pod("containers 0 readinessProbe", "{tcpSocket: {port: health}}");
    let inline = |modes: &str| {
        let driver = format!("spec: {{volumeLifecycleModes: [{modes}]}}");
        mounting().pod("volumes", "[{name: v, csi: {driver: disk}}]").with(
            "storage.k8s.io/v1",
            "CSIDriver",
            "disk",
            &driver,
        )
    };
    table("defects")
        .claims("a probe's port", probing(), "UndeclaredPort(health)")
        .never(
            "one that is declared",
            probing().pod("containers 0 ports", "[{name: health, containerPort: 80}]"),
            "",
        )
        .claims("a driver with no inline volumes", inline("Persistent"), "PersistentDriver")
        .never("one with them", inline("Ephemeral"), "")
        .claims("a missing key", asking("colour"), "MissingKey")
        .never("one that is there", asking("level"), "")
        .never("one that a program may add", granting(asking("colour"), "a/writer", writer), "")
        .claims("a removed plugin", mounting().version(31), "RemovedVolume")
        .never("the same before that", mounting().version(30), "")
        .claims("root", backend().pod("securityContext", "{runAsNonRoot: true, runAsUser: 0}"), "RootUser")
}

fn defective_versions() -> Table {
    let app = |image: &str, key: &str| {
        let variable = "[{name: A, valueFrom: {configMapKeyRef: {name: settings, key: level}}}]";
        let fixture =
            empty().backend("shop").pod("containers 0 image", image).pod("containers 0 env", variable);
        fixture.with("v1", "ConfigMap", "shop/settings", &format!("data: {{{key}: high}}"))
    };
    table("defective-versions")
        .claims("a key that is renamed", app("new", "grade").replacing(app("old", "level")), "MissingKey")
        .never("one that was never there", app("new", "grade").replacing(app("old", "grade")), "")
}

fn room() -> Table {
    let asking = |cpus: u32| {
        let sized = backend().with("v1", "Node", "a", "status: {allocatable: {cpu: 4}}");
        let beside = sized.running("DaemonSet", "a/agent", "agent", "resources: {requests: {cpu: 1}}", "");
        beside.pod("containers 0 resources", &format!("{{requests: {{cpu: {cpus}}}}}"))
    };
    let pinned =
        |spec: &str| backend().pod("nodeName", "a").with("v1", "Node", "a", &format!("spec: {{{spec}}}"));
    table("room")
        .claims("a taint that a kubelet heeds", pinned("taints: [{key: k, effect: NoExecute}]"), "Selection")
        .never(
            "what only the scheduler does",
            pinned("unschedulable: true, taints: [{key: k, effect: NoSchedule}]"),
            "",
        )
        .claims("a node that is not there", pinned("").pod("nodeName", "b"), "Selection")
        .claims(
            "a cordon on every node",
            backend().with("v1", "Node", "a", "spec: {unschedulable: true}"),
            "Selection",
        )
        .claims("more than a node has left", asking(4), "Room(Room(cpu))")
        .never("as much", asking(3), "")
}

fn daemon_sets() -> Table {
    let agent = || empty().workload("DaemonSet", "a/agent", "");
    let nodes = agent().with("v1", "Node", "a", "").with(
        "v1",
        "Node",
        "b",
        "spec: {taints: [{key: k, effect: NoSchedule}]}",
    );
    table("daemon-sets").claims("the nodes that it tolerates", nodes, "RunsOnNodes(1)").never(
        "no nodes",
        agent(),
        "",
    )
}
