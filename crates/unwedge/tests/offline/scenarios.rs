//! Verdicts, as small inputs given to one checking function.

use crate::fixture::*;

fn assert_verdicts(scenario: &str, cases: &[(&str, &str, String, &str)]) {
    for (name, flags, manifest, expected) in cases {
        assert_eq!(verdict(&format!("--scenario {scenario} {flags}"), manifest), *expected, "{name}");
    }
}

fn mounting(kind: &str) -> String {
    let (source, field) = if kind == "Secret" { ("secret", "secretName") } else { ("configMap", "name") };
    backend("gate", &format!("volumes: [{{name: v, {source}: {{{field}: settings}}}}]"))
}

fn settings() -> String {
    object("v1", "ConfigMap", "name: settings, namespace: gate", "")
}

#[test]
fn cold_start_needs_every_write_on_the_way_to_an_endpoint() {
    let blocking = |operation, resource| verdict("--scenario cold-start", &gate(&rules(operation, resource)));
    let needed = [
        ("CREATE", "pods"),
        ("CREATE", "pods/binding"),
        ("UPDATE", "pods/status"),
        ("CREATE", "serviceaccounts/token"),
        ("CREATE", "leases"),
        ("UPDATE", "leases"),
        ("CREATE", "nodes"),
        ("UPDATE", "nodes"),
        ("UPDATE", "nodes/status"),
        ("CREATE", "csinodes"),
        ("UPDATE", "endpointslices"),
    ];
    let harmless = [
        ("UPDATE", "pods"),
        ("DELETE", "pods"),
        ("CREATE", "replicasets"),
        ("CREATE", "events"),
        ("UPDATE", "endpoints"),
        ("CREATE", "configmaps"),
    ];
    needed.iter().for_each(|(operation, resource)| {
        assert_eq!(blocking(operation, resource), "deadlock", "{operation} {resource}")
    });
    harmless.iter().for_each(|(operation, resource)| {
        assert_eq!(blocking(operation, resource), "recovers", "{operation} {resource}")
    });
}

#[test]
fn cold_start() {
    let own_skipped = format!("{PODS}, {}", skipping("gate"));
    let shop = workload("Deployment", "web", "shop", "");
    let plugin = workload("DaemonSet", "anything", "net", NETWORK_PLUGIN);
    let bare_pod = object(
        "v1",
        "Pod",
        "name: p, namespace: gate, labels: {app: gate}",
        "spec: {containers: [{name: c, image: i}]}",
    );
    let with = |expression| gate(&format!("{own_skipped}, {}", condition(expression))) + &shop;
    let spare =
        workload("Deployment", "spare", "gate", "").replace("{app: spare}", "{app: gate, spare: 'true'}");
    let provisioner = workload("Deployment", "controller", "nodes", "")
        .replace("example.com/controller", "example.com/karpenter/controller");
    assert_verdicts(
        "cold-start",
        &[
            ("fails open", "", gate(&format!("{PODS}, failurePolicy: Ignore")), "recovers"),
            ("v1beta1 fails open", "", gate(PODS).replace("k8s.io/v1,", "k8s.io/v1beta1,"), "recovers"),
            ("name label", "--kube-version 1.21", gate(&own_skipped), "recovers"),
            ("no name label", "--kube-version 1.20", gate(&own_skipped), "deadlock"),
            ("older than modelled", "--kube-version v1.14.10-gke.1", gate(&own_skipped), "deadlock"),
            ("Endpoints before 1.34", "--kube-version 1.33", gate(&rules("UPDATE", "endpoints")), "deadlock"),
            ("network plugin", "", gate(&own_skipped) + &plugin, "deadlock"),
            (
                "a plugin's look-alike",
                "",
                gate(&own_skipped) + &plugin.replace("/etc/cni/net.d", "/var/log"),
                "recovers",
            ),
            (
                "host network",
                "",
                backend("gate", "hostNetwork: true, tolerations: [{operator: Exists}]")
                    + &webhook("gate", &own_skipped)
                    + &plugin,
                "recovers",
            ),
            (
                "a second backend",
                "",
                gate(&format!(
                    "{PODS}, objectSelector: {{matchExpressions: [{{key: spare, operator: DoesNotExist}}]}}"
                )) + &spare,
                "recovers",
            ),
            (
                "outside",
                "",
                webhook("gate", PODS)
                    .replace("service: {name: gate, namespace: gate}", "url: 'https://example.com'")
                    + &shop,
                "recovers",
            ),
            (
                "a URL that leads inside",
                "",
                gate(PODS)
                    .replace("service: {name: gate, namespace: gate}", "url: 'https://gate.gate.svc/x'"),
                "deadlock",
            ),
            ("absent and needed", "", webhook("gate", PODS) + &shop, "unknown"),
            ("absent and not needed", "", webhook("gate", &rules("CREATE", "ingresses")) + &shop, "recovers"),
            ("bare pod", "", service("gate") + &bare_pod + &webhook("gate", &own_skipped), "deadlock"),
            ("error on a bystander", "", with("object.metadata.labels['inject'] == 'on'"), "deadlock"),
            (
                "guarded",
                "",
                with("'inject' in object.metadata.labels && object.metadata.labels['inject'] == 'on'"),
                "recovers",
            ),
            (
                "a Job is no bystander",
                "",
                with("object.metadata.labels.x == ''").replace(&shop, &workload("Job", "once", "shop", "")),
                "recovers",
            ),
            (
                "authorizer",
                "",
                gate(&format!("{PODS}, {}", condition("authorizer.path('/').check('get').allowed()"))),
                "unknown",
            ),
            (
                "policy refuses",
                "",
                shop.clone() + &policy("validations: [{expression: 'has(object.spec.hostPID)'}]", ""),
                "deadlock",
            ),
            (
                "policy reads defaults",
                "",
                shop.clone()
                    + &policy("validations: [{expression: \"object.spec.dnsPolicy == 'ClusterFirst'\"}]", ""),
                "recovers",
            ),
            (
                "an alias that leads inside",
                "",
                gate(PODS).replace("service: {name: gate,", "service: {name: alias,")
                    + &object(
                        "v1",
                        "Service",
                        "name: alias, namespace: gate",
                        "spec: {type: ExternalName, externalName: gate.gate.svc.cluster.local}",
                    ),
                "deadlock",
            ),
            (
                "ephemeral volume",
                "",
                backend("gate", "volumes: [{name: v, ephemeral: {volumeClaimTemplate: {}}}]")
                    + &webhook("gate", &rules("CREATE", "persistentvolumeclaims")),
                "deadlock",
            ),
            (
                "Rollout",
                "",
                gate(PODS).replace("apps/v1, kind: Deployment", "argoproj.io/v1alpha1, kind: Rollout"),
                "deadlock",
            ),
            (
                "a node provisioner, on nodes that nothing describes",
                "",
                gate(&own_skipped) + &provisioner,
                "unknown",
            ),
            ("kube-system spared by AKS", "--platform aks", gate(&own_skipped), "recovers"),
            (
                "AKS opted out",
                "--platform aks",
                gate(&own_skipped).replace(
                    "Configuration, metadata: {",
                    "Configuration, metadata: {labels: {admissions.enforcer/disabled: 'true'}, ",
                ),
                "deadlock",
            ),
            ("kube-system on EKS", "--platform eks", gate(&own_skipped), "deadlock"),
            ("k3s runs no network pod", "--platform k3s", gate(&own_skipped), "recovers"),
            (
                "certificate requests",
                "--platform kubeadm",
                gate(&rules("CREATE", "certificatesigningrequests")),
                "deadlock",
            ),
        ],
    );
}

#[test]
fn pod_loss_leaves_the_rest_standing() {
    let cycle = gate(&format!("{PODS}, {}", skipping("gate")))
        + &backend("mesh", "")
        + &webhook("mesh", &format!("{PODS}, {}", skipping("mesh")));
    assert_eq!(
        check("--scenario cold-start", &cycle)["scenarios"][0]["webhooksDown"],
        serde_json::json!(["gate.example.com", "mesh.example.com"])
    );
    assert_verdicts(
        "pod-loss",
        &[
            ("own pod", "", gate(PODS), "deadlock"),
            ("cycle", "", cycle, "recovers"),
            ("nodes", "", gate(&rules("'*'", "nodes")), "recovers"),
            (
                "another workload",
                "--lose deployment/shop/web",
                gate(PODS) + &workload("Deployment", "web", "shop", ""),
                "recovers",
            ),
        ],
    );
}

#[test]
fn lost_object() {
    let guarded = mounting("ConfigMap") + &settings() + &webhook("gate", &rules("CREATE", "configmaps"));
    let keep = policy("validations: [{expression: 'false'}]", "")
        .replace("[CREATE]", "[DELETE]")
        .replace("[pods]", "[configmaps]");
    assert_verdicts(
        "lost-object",
        &[
            ("mounted", "", guarded.clone(), "deadlock"),
            ("named", "--lose ConfigMap/gate/settings", guarded.clone(), "deadlock"),
            (
                "optional",
                "",
                guarded.replace("{name: settings}}", "{name: settings, optional: true}}"),
                "recovers",
            ),
            ("deletion refused", "", guarded.clone() + &keep, "recovers"),
            ("no policies yet", "--kube-version 1.29", guarded + &keep, "deadlock"),
        ],
    );
}

#[test]
fn install_follows_the_installer() {
    let (on_deployments, on_maps) =
        (webhook("gate", &rules("CREATE", "deployments")), webhook("gate", &rules("CREATE", "configmaps")));
    let early = on_deployments.clone() + &backend("gate", "");
    let in_wave = |manifest: &str, wave| {
        manifest.replace(
            "metadata: {name",
            &format!("metadata: {{annotations: {{argocd.argoproj.io/sync-wave: '{wave}'}}, name"),
        )
    };
    let job = workload("Job", "certgen", "gate", "")
        .replace("name: main,", "name: main, args: [create, --host=gate, --secret-name=settings],");
    let nothing = rules("CREATE", "ingresses");
    assert_verdicts(
        "install",
        &[
            ("last", "", backend("gate", "") + &on_deployments, "recovers"),
            ("first", "", early.clone(), "deadlock"),
            ("Helm sorts", "--installer helm", early.clone(), "recovers"),
            ("Flux sorts", "--installer flux", early.clone(), "recovers"),
            (
                "a Helm hook comes first",
                "--installer helm",
                early.replace(
                    "Configuration, metadata: {",
                    "Configuration, metadata: {annotations: {helm.sh/hook: pre-install}, ",
                ),
                "deadlock",
            ),
            ("retry", "", backend("gate", "") + &on_maps + &settings(), "needs-retry"),
            (
                "Argo CD never reaches the backend",
                "--installer argocd",
                in_wave(&on_maps, -1)
                    + &settings().replace("namespace: gate", "namespace: shop")
                    + &in_wave(&backend("gate", ""), 1),
                "deadlock",
            ),
            (
                "Argo CD waits for the backend",
                "--installer argocd",
                backend("gate", "") + &on_maps + &in_wave(&settings(), 1),
                "recovers",
            ),
            ("nothing makes the Secret", "", mounting("Secret") + &webhook("gate", &nothing), "unknown"),
            ("a Job makes it", "", mounting("Secret") + &job + &webhook("gate", &nothing), "recovers"),
            (
                "the Job is refused",
                "",
                mounting("Secret") + &job + &webhook("gate", &rules("CREATE", "secrets")),
                "deadlock",
            ),
            (
                "a Job that only names it is refused",
                "",
                mounting("Secret")
                    + &job.replace("--host=gate, ", "")
                    + &webhook("gate", &rules("CREATE", "secrets")),
                "unknown",
            ),
            (
                "a Service's address",
                "",
                webhook("gate", &rules("CREATE", "ipaddresses")) + &backend("gate", ""),
                "deadlock",
            ),
        ],
    );
    assert_verdicts(
        "reinstall",
        &[
            ("root certificate", "", backend("gate", "") + &on_maps, "deadlock"),
            (
                "own namespace skipped",
                "",
                gate(&format!("{}, {}", rules("CREATE", "configmaps"), skipping("gate"))),
                "recovers",
            ),
        ],
    );
}

#[test]
fn uninstall() {
    let api = object(
        "apiregistration.k8s.io/v1",
        "APIService",
        "name: v1.example.com",
        "spec: {service: {name: gate, namespace: gate}}",
    );
    let conversion =
        "conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: gate, namespace: gate}}}}";
    let spec = format!(
        "spec: {{group: example.com, names: {{kind: Pool, plural: pools}}, versions: [{{name: v1, storage: true}}, {{name: v2}}], {conversion}}}"
    );
    let converted =
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: pools.example.com", &spec);
    assert_verdicts(
        "uninstall",
        &[
            ("creation only", "", gate(&rules("CREATE", "configmaps")), "recovers"),
            ("deletion", "", gate(&rules("DELETE", "configmaps")), "deadlock"),
            ("pods", "", gate(&rules("DELETE", "pods")), "deadlock"),
            (
                "pods, by the collection",
                "",
                gate(&format!(
                    "{}, {}",
                    rules("DELETE", "pods"),
                    condition("!('system:nodes' in request.userInfo.groups)")
                )),
                "deadlock",
            ),
            ("finalize", "", gate(&rules("UPDATE", "namespaces/finalize")), "deadlock"),
            ("APIService", "", backend("gate", "") + &api, "deadlock"),
            (
                "conversion",
                "",
                backend("gate", "")
                    + &converted
                    + &object("example.com/v2", "Pool", "name: a, namespace: gate", ""),
                "deadlock",
            ),
        ],
    );
    let stuck = gate(&rules("DELETE", "configmaps"));
    assert_eq!(
        (run("check -", stuck.as_str()).status, run("check - --scenario uninstall", stuck).status),
        (0, 1)
    );
}

#[test]
fn slow_adds_mutating_calls_and_takes_the_slowest_validating_one() {
    let on_leases = |name, seconds| {
        backend(name, "")
            + &webhook(
                name,
                &format!("{}, failurePolicy: Ignore, timeoutSeconds: {seconds}", rules("UPDATE", "leases")),
            )
    };
    assert_verdicts(
        "slow",
        &[
            ("within", "", on_leases("a", 4), "recovers"),
            ("at the deadline", "", on_leases("a", 5), "deadlock"),
            ("one after another", "", on_leases("a", 3) + &on_leases("b", 3), "deadlock"),
            (
                "all at once",
                "",
                (on_leases("a", 3) + &on_leases("b", 3)).replace("Mutating", "Validating"),
                "recovers",
            ),
        ],
    );
}

#[test]
fn cert_expiry() {
    let issued = mounting("Secret")
        + &object(
            "cert-manager.io/v1",
            "Certificate",
            "name: c, namespace: gate",
            "spec: {secretName: settings}",
        );
    assert_verdicts(
        "cert-expiry",
        &[
            (
                "renewal is refused",
                "",
                issued.clone() + &webhook("gate", &rules("UPDATE", "secrets")),
                "deadlock",
            ),
            ("renewal passes", "", issued + &webhook("gate", PODS), "recovers"),
            ("no known issuer", "", gate(PODS), "unknown"),
        ],
    );
}
