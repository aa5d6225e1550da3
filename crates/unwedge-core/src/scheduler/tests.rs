//! Rollouts and drains on nodes that are shown, through the verdicts that they give.

use crate::Analysis;
use crate::check::Options;
use crate::fixture::{Fixture, gate};
use crate::scenario::Verdict::{self, Deadlock, Recovers, Unknown};
use crate::scenario::{Scenario, Selection};

const HOSTNAME: &str = "kubernetes.io/hostname";
const OWN_PODS: &str = "labelSelector: {matchLabels: {app: gate}}";

#[track_caller]
fn assert_verdicts(scenario: Scenario, cases: Vec<(&str, Fixture, Verdict)>) {
    let verdict =
        |fixture: &Fixture| Analysis::new(&fixture.input()).trials(&Selection::only(scenario))[0].verdict();
    let wrong = cases.iter().map(|(name, fixture, expected)| (name, verdict(fixture), expected));
    let wrong: Vec<_> = wrong.filter(|(_, found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "{scenario}, as name, found and expected: {wrong:#?}");
}

impl Fixture {
    /// Adds nodes of four CPUs each.
    fn nodes(self, count: u32) -> Self {
        (0..count).fold(self, |fixture, at| {
            fixture.with("v1", "Node", &format!("node-{at}"), "status: {allocatable: {cpu: 4}}")
        })
    }

    fn tainted_node(self) -> Self {
        self.with("v1", "Node", "tainted", "spec: {taints: [{key: dedicated, effect: NoSchedule}]}")
    }

    fn apart(self, more: &str) -> Self {
        let term = format!("{{topologyKey: {HOSTNAME}, {OWN_PODS}, {more}}}");
        self.pod(
            "affinity",
            &format!("{{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"),
        )
    }

    fn spread(self, more: &str) -> Self {
        let constraint = format!(
            "maxSkew: 1, topologyKey: {HOSTNAME}, whenUnsatisfiable: DoNotSchedule, {OWN_PODS}, {more}"
        );
        self.pod("topologySpreadConstraints", &format!("[{{{constraint}}}]"))
    }

    fn cpus(self, count: u32) -> Self {
        self.pod("containers 0 resources", &format!("{{requests: {{cpu: {count}}}}}"))
    }

    fn host_port(self) -> Self {
        self.pod("containers 0 ports", "[{containerPort: 443, hostPort: 443}]")
    }

    fn on_first_node(self) -> Self {
        self.pod("nodeSelector", &format!("{{{HOSTNAME}: node-0}}"))
    }

    fn claim(self, mode: &str, provisioner: &str) -> Self {
        self.pod("volumes", "[{name: data, persistentVolumeClaim: {claimName: data}}]")
            .with(
                "v1",
                "PersistentVolumeClaim",
                "gate/data",
                &format!("spec: {{storageClassName: disk, accessModes: [{mode}]}}"),
            )
            .with("storage.k8s.io/v1", "StorageClass", "disk", &format!("provisioner: {provisioner}"))
    }

    fn disk(self) -> Self {
        self.claim("ReadWriteOnce", "ebs.csi.aws.com")
    }

    fn in_place(self) -> Self {
        self.set("Deployment", "spec strategy rollingUpdate", "{maxSurge: 0, maxUnavailable: 1}")
    }

    /// An upgrade of the last Deployment to another image.
    fn rolled(self) -> Self {
        self.clone().pod("containers 0 image", "gate:2").replacing(self)
    }
}

fn app() -> Fixture {
    Fixture::default().backend("gate")
}

#[test]
fn a_surge_pod_has_to_fit_beside_the_old_ones() {
    let three = || app().replicas(3).nodes(3);
    let neighbour =
        |cpus| Fixture::default().workload("Deployment", "other/big", "").cpus(cpus).backend("gate");
    let quota = |hard| app().with("v1", "ResourceQuota", "gate/most", &format!("spec: {{hard: {{{hard}}}}}"));
    let pool = |used: u32| {
        let fields = format!("spec: {{limits: {{cpu: 4}}}}, status: {{resources: {{cpu: {used}}}}}");
        app().nodes(1).cpus(3).with("karpenter.sh/v1", "NodePool", "more", &fields)
    };
    let cases = vec![
        ("nothing in the way", three(), Recovers),
        ("one on each node", three().apart(""), Deadlock),
        ("a node to spare", app().replicas(3).nodes(4).apart(""), Recovers),
        ("apart within a revision", three().apart("matchLabelKeys: [pod-template-hash]"), Recovers),
        ("an old pod goes first", three().apart("").in_place(), Recovers),
        ("a quarter of four may go", app().replicas(4).nodes(4).apart(""), Recovers),
        ("nodes that are not shown", app().replicas(3).apart(""), Recovers),
        ("a node that is named", app().on_first_node().host_port(), Deadlock),
        ("a host port", three().host_port(), Deadlock),
        ("one that a kubelet refuses", app().pod("nodeName", "node-0").host_port(), Deadlock),
        ("an anti-affinity that it does not read", app().pod("nodeName", "node-0").apart(""), Recovers),
        (
            "the only device",
            app()
                .nodes(2)
                .set("Node", "status allocatable", "{a.io/gpu: 1}")
                .pod("containers 0 resources", "{limits: {a.io/gpu: 1}}"),
            Deadlock,
        ),
        ("an even spread", three().spread(""), Recovers),
        ("a tainted node as an empty domain", three().tainted_node().spread(""), Deadlock),
        ("taints that are honoured", three().tainted_node().spread("nodeTaintsPolicy: Honor"), Recovers),
        ("too few domains", three().spread("minDomains: 4"), Deadlock),
        ("the only room", app().nodes(1).cpus(3), Deadlock),
        ("room for two", app().nodes(1).cpus(2), Recovers),
        ("a neighbour on the only node", neighbour(1).nodes(1).cpus(2), Deadlock),
        ("neighbours that leave room somewhere", neighbour(3).nodes(2).cpus(2), Recovers),
        ("an autoscaler", pool(2), Recovers),
        ("one at its limit", pool(4), Deadlock),
        ("a platform that may add nodes", app().nodes(1).cpus(3).on("gke"), Unknown),
        ("a full quota", quota("pods: 1"), Deadlock),
        ("one with room", quota("pods: 2"), Recovers),
        ("no room for a ReplicaSet", quota("count/replicasets.apps: 1").in_place(), Deadlock),
        ("room for one", quota("count/replicasets.apps: 2"), Recovers),
    ];
    assert_verdicts(
        Scenario::Upgrade,
        cases.into_iter().map(|(name, it, verdict)| (name, it.rolled(), verdict)).collect(),
    );
}

#[test]
fn new_pods_have_to_fit_on_their_own_too() {
    let two = || app().replicas(2).nodes(2).apart("").in_place();
    let agent = |image: &str, strategy: &str| {
        let pod = format!(
            "containers: [{{name: main, image: {image}, ports: [{{containerPort: 53, hostPort: 53}}]}}]"
        );
        Fixture::default().workload("DaemonSet", "a/agent", &pod).set(
            "DaemonSet",
            "spec updateStrategy",
            strategy,
        )
    };
    let under_quota = || {
        app().replicas(2).cpus(1).in_place().with(
            "v1",
            "ResourceQuota",
            "gate/most",
            "spec: {hard: {cpu: 3}}",
        )
    };
    let for_one_pod = || app().claim("ReadWriteOncePod", "ebs.csi.aws.com");
    let rolled_agent = |strategy| agent("new", strategy).replacing(agent("old", strategy));
    assert_verdicts(
        Scenario::Upgrade,
        vec![
            ("more replicas than nodes", two().replicas(3).replacing(two()), Deadlock),
            ("fewer", two().replicas(1).replacing(two()), Recovers),
            ("more than a quota holds", under_quota().replicas(4).replacing(under_quota()), Deadlock),
            ("as many as it holds", under_quota().replicas(3).replacing(under_quota()), Recovers),
            ("too large for it together", under_quota().cpus(2).replacing(under_quota()), Deadlock),
            ("a quota that was too small before", under_quota().replicas(4).rolled(), Recovers),
            ("two on a claim for one pod", for_one_pod().replicas(2).replacing(for_one_pod()), Deadlock),
            ("larger than any node", two().cpus(5).replacing(two()), Deadlock),
            (
                "a DaemonSet's port, with a surge",
                rolled_agent("{rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"),
                Deadlock,
            ),
            ("the same without one", rolled_agent("{type: RollingUpdate}"), Recovers),
        ],
    );
}

#[test]
fn an_old_pod_keeps_its_volume() {
    let together = format!(
        "{{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {HOSTNAME}, {OWN_PODS}}}]}}}}"
    );
    let cases = vec![
        ("an attached disk", app().disk(), Deadlock),
        ("Recreate", app().disk().set("Deployment", "spec strategy", "{type: Recreate}"), Recovers),
        ("one of two goes first", app().disk().replicas(2).in_place(), Deadlock),
        ("one node", app().disk().nodes(1), Recovers),
        ("a node that is named", app().disk().on_first_node(), Recovers),
        ("an affinity for its own pods", app().disk().pod("affinity", &together), Recovers),
        ("many nodes at once", app().claim("ReadWriteMany", "ebs.csi.aws.com"), Recovers),
        (
            "a cloud's disk with no claim",
            app().pod("volumes", "[{name: v, gcePersistentDisk: {pdName: a}}]"),
            Deadlock,
        ),
        (
            "one that is only read",
            app().pod("volumes", "[{name: v, gcePersistentDisk: {pdName: a, readOnly: true}}]"),
            Recovers,
        ),
        (
            "a target on the only node",
            app().nodes(1).pod("volumes", "[{name: v, iscsi: {iqn: a}}]"),
            Deadlock,
        ),
        ("one with a second node", app().nodes(2).pod("volumes", "[{name: v, iscsi: {iqn: a}}]"), Recovers),
        ("a folder of the node", app().claim("ReadWriteOnce", "rancher.io/local-path"), Recovers),
        ("a driver that is not known", app().claim("ReadWriteOnce", "csi.example.com"), Unknown),
        ("one pod at a time", app().claim("ReadWriteOncePod", "rancher.io/local-path").nodes(1), Deadlock),
    ];
    assert_verdicts(
        Scenario::Upgrade,
        cases.into_iter().map(|(name, it, verdict)| (name, it.rolled(), verdict)).collect(),
    );
}

#[test]
fn such_a_volume_is_warned_of_without_any_upgrade() {
    let check = |fixture: Fixture| {
        let report = Analysis::new(&fixture.input()).check(&Options::default()).unwrap();
        assert!(report.scenarios.iter().all(|it| it.verdict == Recovers));
        Vec::from_iter(report.findings.iter().map(|it| it.kind.id))
    };
    assert_eq!(check(app().disk()), ["rollout-at-risk"]);
    assert_eq!(check(app().disk().in_place()), [""; 0]);
}

#[test]
fn an_evicted_pod_needs_somewhere_to_go() {
    let backend = || gate("CREATE", "ingresses");
    let local = "spec: {claimRef: {namespace: gate, name: data}, nodeAffinity: {required: {nodeSelectorTerms: \
                 [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-0]}]}]}}}";
    let two_under_budget = |fixture: Fixture| fixture.replicas(2).budget("own", "maxUnavailable: 1");
    let in_zone = |fixture: Fixture, kind: &str, zone: &str| {
        fixture.set(kind, "metadata labels", &format!("{{topology.kubernetes.io/zone: {zone}}}"))
    };
    let with_volume_in = |zones: &str| {
        let volume = backend().disk().with(
            "v1",
            "PersistentVolume",
            "data",
            "spec: {claimRef: {namespace: gate, name: data}}",
        );
        let node = |fixture: Fixture, zone: &str| in_zone(fixture.with("v1", "Node", zone, ""), "Node", zone);
        ["a", "b"].into_iter().fold(in_zone(volume, "PersistentVolume", zones), node)
    };
    assert_verdicts(
        Scenario::Drain,
        vec![
            ("a volume that is labelled with one node's zone", with_volume_in("a"), Deadlock),
            ("with those of both", with_volume_in("a__b"), Recovers),
            ("a second node", backend().nodes(2), Recovers),
            ("a backend that names its node", backend().on_first_node(), Deadlock),
            ("an application that does", app().on_first_node(), Recovers),
            ("the same under a budget", two_under_budget(app().on_first_node()), Deadlock),
            (
                "a local volume",
                backend().disk().with("v1", "PersistentVolume", "data", local).nodes(2),
                Deadlock,
            ),
            (
                "a cordon on the other node",
                backend().nodes(2).set("Node", "spec unschedulable", "true"),
                Deadlock,
            ),
            ("a taint on the other node", backend().nodes(1).tainted_node(), Deadlock),
            ("one replica stays", two_under_budget(backend().nodes(2).apart("")), Recovers),
            ("a disk that the second pod holds", two_under_budget(app().nodes(2).disk()), Deadlock),
            (
                "the cordoned node as an empty domain",
                app().nodes(2).spread("").replicas(4).budget("own", "maxUnavailable: 1"),
                Deadlock,
            ),
        ],
    );
}
