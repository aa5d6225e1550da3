//! Each scenario's verdict on small clusters.

use super::Verdict::{self, Deadlock, NeedsRetry, Recovers, Unknown};
use super::{Scenario, Selection};
use crate::Analysis;
use crate::cluster::Installer;
use crate::derive::tests::deletion::{ANY_RULE, BUCKET_RULE, bucket, granting};
use crate::derive::tests::pods::{READY_WITH_QUORUM, etcd};
use crate::fixture::{Fixture, gate};

#[track_caller]
fn assert_verdicts<const N: usize>(scenario: Scenario, cases: [(&str, Fixture, Verdict); N]) {
    let verdict =
        |fixture: &Fixture| Analysis::new(&fixture.input()).trials(&Selection::only(scenario))[0].verdict();
    let wrong = cases.iter().map(|(name, fixture, expected)| (name, verdict(fixture), expected));
    let wrong: Vec<_> = wrong.filter(|(_, found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "{scenario}, as name, found and expected: {wrong:#?}");
}

fn pods() -> Fixture {
    gate("CREATE", "pods")
}

fn with_settings(fixture: Fixture) -> Fixture {
    fixture.pod("volumes", "[{name: v, configMap: {name: settings}}]").with(
        "v1",
        "ConfigMap",
        "gate/settings",
        "",
    )
}

#[test]
fn cold_start_and_pod_loss() {
    let pair =
        || pods().skipping("gate").backend("other").webhook("other", "CREATE", "pods").skipping("other");
    let absent = || Fixture::default().webhook("gate", "CREATE", "pods");
    assert_verdicts(
        Scenario::ColdStart,
        [
            ("its own pod", pods(), Deadlock),
            ("its own namespace is skipped", pods().skipping("gate"), Recovers),
            ("each other's pods", pair(), Deadlock),
            ("the platform's network plugin", pods().skipping("gate").on("eks"), Deadlock),
            ("a backend that is elsewhere", absent(), Unknown),
        ],
    );
    assert_verdicts(
        Scenario::PodLoss,
        [
            ("its own pod", pods(), Deadlock),
            ("one of a pair at a time", pair(), Recovers),
            ("nodes stay", gate("CREATE", "nodes"), Recovers),
        ],
    );
}

fn with_quota(fixture: Fixture, hard: &str) -> Fixture {
    fixture.with("v1", "ResourceQuota", "gate/most", &format!("spec: {{hard: {{{hard}}}}}"))
}

#[test]
fn a_quota_that_others_can_use_up() {
    let beside = |fixture: Fixture| {
        with_quota(fixture.workload("Deployment", "gate/other", "").replicas(2), "pods: 2")
    };
    let others = "{matchExpressions: [{key: app, operator: NotIn, values: [gate]}]}";
    assert_verdicts(
        Scenario::ColdStart,
        [
            ("they may come first", beside(pods().skipping("gate")), Deadlock),
            ("they wait for its approval", beside(pods().hook("objectSelector", others)), Recovers),
        ],
    );
}

#[test]
fn a_rule_refuses_only_the_objects_that_come_after_it() {
    let backend = |fixture: Fixture| fixture.service("gate/gate").workload("Deployment", "gate/gate", "");
    let start = || Fixture::default().with("v1", "Namespace", "gate", "").installed_by(Installer::Kubectl);
    let guarded = |fixture: Fixture| fixture.webhook("gate", "CREATE", "ingresses");
    let one_service = || with_quota(start(), "services: 1");
    let full = || guarded(backend(one_service().service("gate/other")));
    assert_verdicts(
        Scenario::Install,
        [
            ("another has taken the room", full(), Deadlock),
            ("that one comes later", guarded(backend(one_service()).service("gate/other")), Recovers),
            ("the quota comes later", guarded(with_quota(backend(start()), "services: 0")), Recovers),
        ],
    );
    assert_verdicts(Scenario::ColdStart, [("all is stored", full(), Recovers)]);
}

#[test]
fn an_upgrade_may_change_what_it_cannot_do_without() {
    let backend = || gate("CREATE", "ingresses");
    let settings = |level: &str| {
        backend().with(
            "v1",
            "ConfigMap",
            "gate/settings",
            &format!("immutable: true, data: {{level: {level}}}"),
        )
    };
    let set = |size: &str| {
        let claims =
            format!("[{{metadata: {{name: data}}, spec: {{resources: {{requests: {{storage: {size}}}}}}}}}]");
        backend().workload("StatefulSet", "data/db", "").set(
            "StatefulSet",
            "spec volumeClaimTemplates",
            &claims,
        )
    };
    let gated = |image: &str| {
        backend()
            .pod("readinessGates", "[{conditionType: example.com/in-service}]")
            .pod("containers 0 image", image)
    };
    assert_verdicts(
        Scenario::Upgrade,
        [
            (
                "the Service's port",
                backend().set("Service", "spec ports 0 port", "8443").replacing(backend()),
                Deadlock,
            ),
            ("an immutable ConfigMap", settings("high").replacing(settings("low")), Unknown),
            ("a set's claim template", set("2Gi").replacing(set("1Gi")), Unknown),
            ("a new readiness gate", gated("new").replacing(backend()), Unknown),
            ("one that the old pods got past", gated("new").replacing(gated("old")), Recovers),
        ],
    );
}

#[test]
fn a_claim_is_bound_only_to_a_volume_that_satisfies_it() {
    let claiming = |spec: &str| {
        let backend = gate("CREATE", "ingresses")
            .pod("volumes", "[{name: v, persistentVolumeClaim: {claimName: data}}]");
        backend
            .with(
                "v1",
                "PersistentVolume",
                "disk",
                "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce]}",
            )
            .with(
                "v1",
                "PersistentVolumeClaim",
                "gate/data",
                &format!("spec: {{storageClassName: '', {spec}}}"),
            )
    };
    assert_verdicts(
        Scenario::Install,
        [
            ("as large", claiming("resources: {requests: {storage: 1Gi}}"), Recovers),
            ("larger, by name", claiming("volumeName: disk, resources: {requests: {storage: 2Gi}}"), Unknown),
            ("another mode", claiming("accessModes: [ReadWriteMany]"), Unknown),
        ],
    );
}

#[test]
fn a_claim_grows_only_if_its_class_allows_that() {
    let grown = |class: &str, allows: bool| {
        let with_size = |size: &str| {
            let spec =
                format!("spec: {{storageClassName: {class}, resources: {{requests: {{storage: {size}}}}}}}");
            let disk = format!("allowVolumeExpansion: {allows}");
            let fixture =
                gate("CREATE", "ingresses").with("storage.k8s.io/v1", "StorageClass", "disk", &disk);
            fixture.with("v1", "PersistentVolumeClaim", "gate/data", &spec)
        };
        with_size("2Gi").replacing(with_size("1Gi"))
    };
    assert_verdicts(
        Scenario::Upgrade,
        [
            ("it does", grown("disk", true), Recovers),
            ("it does not", grown("disk", false), Unknown),
            ("a class of the platform's", grown("other", false), Recovers),
            (
                "beyond a quota",
                grown("disk", true).with(
                    "v1",
                    "ResourceQuota",
                    "gate/most",
                    "spec: {hard: {requests.storage: 1Gi}}",
                ),
                Unknown,
            ),
            (
                "within one",
                grown("disk", true).with(
                    "v1",
                    "ResourceQuota",
                    "gate/most",
                    "spec: {hard: {requests.storage: 2Gi}}",
                ),
                Recovers,
            ),
        ],
    );
}

#[test]
fn lost_object_uninstall_and_slow() {
    assert_verdicts(
        Scenario::LostObject,
        [
            ("guarded", with_settings(gate("CREATE", "configmaps")), Deadlock),
            ("only its updates are", with_settings(gate("UPDATE", "configmaps")), Recovers),
        ],
    );
    assert_verdicts(
        Scenario::Uninstall,
        [
            ("its pods' deletion", gate("DELETE", "pods"), Deadlock),
            ("others' pods", gate("DELETE", "pods").skipping("gate"), Recovers),
        ],
    );
    let leases =
        |seconds| gate("UPDATE", "leases").hook("failurePolicy", "Ignore").hook("timeoutSeconds", seconds);
    assert_verdicts(
        Scenario::Slow,
        [("past the deadline", leases("10"), Deadlock), ("within it", leases("2"), Recovers)],
    );
}

#[test]
fn install_by_each_installer() {
    let late = || gate("CREATE", "configmaps").skipping("gate").with("v1", "ConfigMap", "shop/settings", "");
    let custom = || gate("CREATE", "widgets").with("example.com/v1", "Widget", "shop/one", "");
    let record = |operation| gate(operation, "secrets").installed_by(Installer::Helm);
    let in_wave = |fixture: Fixture, kind, wave| {
        fixture
            .set(kind, "metadata annotations argocd.argoproj.io/sync-wave", wave)
            .installed_by(Installer::Argocd)
    };
    assert_verdicts(
        Scenario::Install,
        [
            ("an object after the webhook", late(), NeedsRetry),
            ("Helm sorts it first", late().installed_by(Installer::Helm), Recovers),
            ("a needed object after it", with_settings(gate("CREATE", "configmaps")), Deadlock),
            ("Helm's last write", record("UPDATE"), Deadlock),
            ("Helm's first is in time", record("CREATE"), Recovers),
            ("Flux applies webhooks last", custom().installed_by(Installer::Flux), Recovers),
            ("Argo CD waits for a wave", in_wave(custom(), "Widget", "'1'"), Recovers),
            (
                "and never gets to the next",
                in_wave(with_settings(gate("CREATE", "secrets")), "ConfigMap", "'1'"),
                Deadlock,
            ),
            ("Velero restores ConfigMaps early", late().installed_by(Installer::Velero), Recovers),
            ("and tries a Widget once", custom().installed_by(Installer::Velero), Deadlock),
        ],
    );
    assert_verdicts(
        Scenario::Reinstall,
        [
            ("its Namespace", gate("CREATE", "namespaces"), Deadlock),
            ("nothing of its own", custom(), NeedsRetry),
        ],
    );
}

#[test]
fn drain() {
    let apart = "{podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
                 [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: gate}}}]}}";
    let spread = |action| {
        format!(
            "[{{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: {action}, labelSelector: {{matchLabels: {{app: gate}}}}}}]"
        )
    };
    let shop = |fixture: Fixture| fixture.workload("Deployment", "shop/web", "");
    assert_verdicts(
        Scenario::Drain,
        [
            ("one replica", pods(), Deadlock),
            ("two that share the node", pods().replicas(2), Deadlock),
            ("two under a budget", pods().replicas(2).budget("a", "maxUnavailable: 1"), Recovers),
            ("two that avoid each other", pods().replicas(2).pod("affinity", apart), Recovers),
            (
                "two that must spread",
                pods().replicas(2).pod("topologySpreadConstraints", &spread("DoNotSchedule")),
                Recovers,
            ),
            (
                "two that would like to",
                pods().replicas(2).pod("topologySpreadConstraints", &spread("ScheduleAnyway")),
                Deadlock,
            ),
            (
                "a budget that allows nothing",
                pods().skipping("gate").budget("a", "minAvailable: 1"),
                Deadlock,
            ),
            ("a DaemonSet stays", pods().set("Deployment", "kind", "DaemonSet"), Recovers),
            (
                "an eviction meets a dead webhook",
                shop(gate("CREATE", "pods/eviction").skipping("gate")),
                NeedsRetry,
            ),
        ],
    );
}

#[test]
fn upgrade() {
    let next = |fixture: Fixture| fixture.pod("containers 0 image", "'gate:2'");
    let rolled = |strategy: &str| {
        let old = pods().set("Deployment", "spec strategy", strategy);
        next(old.clone()).replacing(old)
    };
    let relabelled = pods().set("Deployment", "spec template metadata labels track", "new").set(
        "Service",
        "spec selector track",
        "new",
    );
    let renamed = Fixture::default().backend("other").webhook("other", "CREATE", "secrets");
    assert_verdicts(
        Scenario::Upgrade,
        [
            ("nothing changes", pods().replacing(pods()), Recovers),
            ("a surge", rolled("{type: RollingUpdate}"), Recovers),
            ("Recreate", rolled("{type: Recreate}"), Deadlock),
            ("no surge", rolled("{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}"), Deadlock),
            ("a Service that selects new labels", relabelled.replacing(pods()), Deadlock),
            ("a backend under a new name", renamed.replacing(gate("CREATE", "secrets")), Recovers),
        ],
    );
}

#[test]
fn peers_wait_for_each_other_only_once_too_few_are_ready() {
    let ordered = || etcd(READY_WITH_QUORUM).set("Service", "spec publishNotReadyAddresses", "true");
    let parallel = || ordered().set("StatefulSet", "spec podManagementPolicy", "Parallel");
    assert_verdicts(
        Scenario::ColdStart,
        [("in order", ordered(), Deadlock), ("at once", parallel(), Recovers)],
    );
    let rolled =
        ordered().set("StatefulSet", "spec template metadata annotations", "{a: b}").replacing(ordered());
    assert_verdicts(
        Scenario::Upgrade,
        [
            ("one at a time", rolled, Recovers),
            ("a policy cannot be changed", parallel().replacing(ordered()), Unknown),
        ],
    );
}

#[test]
fn any_namespace_may_stick() {
    let guarded = |operation: &str, resource: &str, expression: &str| {
        let rule = format!(
            "operations: [{operation}], apiGroups: ['*'], apiVersions: ['*'], resources: [{resource}]"
        );
        let policy = format!(
            "spec: {{matchConstraints: {{resourceRules: [{{{rule}}}]}}, validations: [{{expression: '{expression}'}}]}}"
        );
        let (version, binding) =
            ("admissionregistration.k8s.io/v1", "spec: {policyName: own, validationActions: [Deny]}");
        bucket()
            .with("v1", "PersistentVolumeClaim", "store/data", "")
            .with(version, "ValidatingAdmissionPolicy", "own", &policy)
            .with(version, "ValidatingAdmissionPolicyBinding", "own", binding)
    };
    let elsewhere = |fixture| granting(fixture, "operators/operator", BUCKET_RULE);
    let by_binding = elsewhere(bucket())
        .set("ClusterRoleBinding", "roleRef kind", "ClusterRole")
        .set("ClusterRoleBinding", "metadata namespace", "store")
        .set("ClusterRoleBinding", "kind", "RoleBinding");
    let within = || granting(bucket(), "store/operator", BUCKET_RULE);
    assert_verdicts(
        Scenario::Uninstall,
        [
            ("a controller within it", within(), Deadlock),
            ("one elsewhere", elsewhere(bucket()), Recovers),
            ("one whose RoleBinding goes", by_binding, Deadlock),
            ("one that is not in the input", bucket(), Recovers),
            ("an administrator elsewhere", granting(within(), "gitops/agent", ANY_RULE), Unknown),
            (
                "a policy on deletions",
                guarded("DELETE", "buckets", "request.userInfo.username == \"admin\""),
                Deadlock,
            ),
            (
                "one on the controller's update",
                elsewhere(guarded("UPDATE", "buckets", "has(object.metadata.finalizers)")),
                Deadlock,
            ),
            (
                "one that spares what is deleted",
                elsewhere(guarded("UPDATE", "buckets", "has(object.metadata.deletionTimestamp)")),
                Recovers,
            ),
            (
                "one that spares a deleted namespace",
                guarded("DELETE", "buckets", "has(namespaceObject.metadata.deletionTimestamp)"),
                Recovers,
            ),
            ("a controller at zero replicas", elsewhere(bucket()).replicas(0), Unknown),
            (
                "a finalizer on the controller's own pods",
                granting(
                    Fixture::default(),
                    "store/operator",
                    &BUCKET_RULE.replace("example.com", "''").replace("buckets", "pods"),
                )
                .set(
                    "Deployment",
                    "spec template metadata finalizers",
                    "[example.com/clean-up]",
                ),
                Deadlock,
            ),
            ("one on a claim's protection", guarded("UPDATE", "persistentvolumeclaims", "false"), Deadlock),
        ],
    );
}

#[test]
fn a_url_may_lead_back_into_the_cluster() {
    let at = |url: &str| pods().hook("clientConfig", &format!("{{url: '{url}'}}"));
    let rule = "spec: {rules: [{host: gate.example.org, http: {paths: [{path: /, backend: {service: {name: gate}}}]}}]}";
    let routed = |url| at(url).with("networking.k8s.io/v1", "Ingress", "gate/gate", rule);
    let on_host = |url| at(url).pod("containers 0 ports", "[{containerPort: 8443, hostPort: 8443}]");
    assert_verdicts(
        Scenario::ColdStart,
        [
            ("the host of an Ingress", routed("https://gate.example.org/check"), Deadlock),
            ("another host", routed("https://other.example.org/check"), Recovers),
            ("a host port", on_host("https://127.0.0.1:8443/check"), Deadlock),
            (
                "a node's address",
                on_host("https://10.0.0.1:8443").with(
                    "v1",
                    "Node",
                    "a",
                    "status: {addresses: [{address: 10.0.0.1}]}",
                ),
                Deadlock,
            ),
            ("another port", on_host("https://127.0.0.1:9443/check"), Recovers),
            (
                "a node port",
                at("https://10.0.0.1:30443").set("Service", "spec ports 0 nodePort", "30443"),
                Deadlock,
            ),
        ],
    );
}

#[test]
fn a_pod_waits_for_what_its_fields_name() {
    let backend = || pods().skipping("gate");
    let probing = backend()
        .pod("containers 0 readinessProbe", "{exec: {command: [nc, -z, db.data, '443']}}")
        .service("data/db")
        .workload("StatefulSet", "data/db", "");
    let gated = || backend().pod("schedulingGates", "[{name: example.com/quota}]");
    let declared = gated()
        .set("Deployment", "metadata annotations", "{unwedge/needs: Deployment/gate/queue}")
        .workload("Deployment", "gate/queue", "");
    assert_verdicts(
        Scenario::ColdStart,
        [
            (
                "a Service that does not wait for the probe",
                probing.clone().service("gate/gate").set("Service", "spec publishNotReadyAddresses", "true"),
                Recovers,
            ),
            ("a probe's peer", probing, Deadlock),
            ("a scheduling gate", gated(), Unknown),
            ("who lifts it", declared, Recovers),
        ],
    );
    let secrets = || gate("CREATE", "secrets");
    assert_verdicts(
        Scenario::LostObject,
        [
            ("a pull secret", secrets().pod("imagePullSecrets", "[{name: login}]"), Unknown),
            (
                "a driver's Secret",
                secrets()
                    .pod("volumes", "[{name: v, csi: {driver: d, nodePublishSecretRef: {name: login}}}]"),
                Deadlock,
            ),
        ],
    );
    let claiming = |class: &str| {
        let claim = format!("spec: {{storageClassName: {class}}}");
        let mounting = backend().pod("volumes", "[{name: v, persistentVolumeClaim: {claimName: data}}]");
        mounting.with("v1", "PersistentVolumeClaim", "gate/data", &claim).installed_by(Installer::Kubectl)
    };
    assert_verdicts(
        Scenario::Install,
        [("no class", claiming("''"), Unknown), ("the default one", claiming("null"), Recovers)],
    );
}
