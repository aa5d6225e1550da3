//! Small syncs that each show one rule of Argo CD's waves. `UNWEDGE_RELEASES` says how many the real program runs.

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use unwedge_lab::random::RandomRelease;
use unwedge_lab::{Installer, Release};

use crate::control_plane::{binaries, json_values, records, setting, unwedge};
use crate::programs::{argo_cd, in_network_namespace};

struct Case {
    name: &'static str,
    prunes: bool,
    /// Empty for an install.
    before: Vec<Value>,
    objects: Vec<Value>,
    verdict: &'static str,
}

fn cases() -> Vec<Case> {
    let install = |name, objects, verdict| Case { name, prunes: false, before: Vec::new(), objects, verdict };
    let upgrade = |name, prunes, before, objects, verdict| Case { name, prunes, before, objects, verdict };
    let with_claim = |resource| {
        vec![class(), claim(), webhook("UPDATE", resource, 443), backend(1, &[]), wave(1, service(443))]
    };
    let becomes_hook = |name, prunes, at, verdict| {
        let version = |number, settings| vec![settings, wave(1, backend(number, &[&config_map("settings")]))];
        let next = version(2, wave(at, hook("Sync", config_map("settings"))));
        upgrade(name, prunes, version(1, config_map("settings")), next, verdict)
    };
    let guarded = |operation, port| vec![wave(-1, webhook(operation, "configmaps", port)), backend(1, &[])];
    let guards_definitions = |port| {
        vec![wave(-1, webhook("DELETE", "customresourcedefinitions", port)), backend(1, &[]), service(port)]
    };
    let prices = || config_map("prices");
    // The sync first waits for a rollout. The waves after that still have to go in their order.
    let moves_port_after_a_wait = |name, prunes, next_webhook, verdict| {
        let before = [guarded("CREATE", 443), vec![service(443), shop_front(1)]].concat();
        let next =
            vec![backend(1, &[]), wave(-2, shop_front(2)), service(9443), wave(1, prices()), next_webhook];
        upgrade(name, prunes, before, next, verdict)
    };
    vec![
        // The ConfigMap goes ahead of the backend. If its refusal ended the wave, the backend would never be applied.
        install(
            "refusal-keeps-out-no-other",
            [guarded("CREATE", 443), vec![prices(), service(443)]].concat(),
            "needs-retry",
        ),
        install(
            "hook-keeps-its-finalizer",
            [guarded("UPDATE", 443), vec![hook("Sync", prices()), wave(1, service(443))]].concat(),
            "deadlock",
        ),
        install(
            "service-comes-after-its-pods-and-too-late",
            [guarded("CREATE", 443), vec![wave(1, prices()), wave(2, service(443))]].concat(),
            "deadlock",
        ),
        install(
            "nothing-waits-for-a-late-services-endpoints",
            [guarded("CREATE", 443), vec![wave(1, service(443)), wave(2, prices())]].concat(),
            "needs-retry",
        ),
        install("claim-is-not-bound", with_claim("persistentvolumeclaims"), "deadlock"),
        install("claim-gets-no-status", with_claim("persistentvolumeclaims/status"), "deadlock"),
        install(
            "claim-is-bound-before-the-webhook",
            vec![
                wave(-1, class()),
                wave(-1, claim()),
                webhook("UPDATE", "persistentvolumeclaims", 443),
                backend(1, &[&claim()]),
                service(443),
            ],
            "recovers",
        ),
        upgrade(
            "refused-pruning-keeps-out-its-wave",
            true,
            [guarded("DELETE", 443), vec![prices(), service(443)]].concat(),
            [guarded("DELETE", 9443), vec![service(9443)]].concat(),
            "deadlock",
        ),
        upgrade(
            "refused-unchanged-object-keeps-out-the-next-wave",
            false,
            [guarded("UPDATE", 443), vec![server_side(prices()), service(443)]].concat(),
            [guarded("UPDATE", 9443), vec![server_side(prices()), wave(1, service(9443))]].concat(),
            "deadlock",
        ),
        becomes_hook("new-hook-runs-ahead-of-its-pruning", true, -1, "recovers"),
        becomes_hook("new-hook-is-deleted-and-skipped", false, 0, "deadlock"),
        becomes_hook("new-hook-is-skipped-and-stays", false, 1, "recovers"),
        becomes_hook("new-hook-is-pruned-and-skipped", true, 1, "deadlock"),
        upgrade(
            "new-cluster-wide-hook-is-pruned-and-runs",
            true,
            vec![class()],
            vec![wave(1, hook("Sync", class())), wave(2, claim()), wave(3, prices())],
            "recovers",
        ),
        upgrade(
            "dropped-definition-stays",
            true,
            [guards_definitions(443), vec![definition()]].concat(),
            guards_definitions(9443),
            "recovers",
        ),
        moves_port_after_a_wait(
            "webhook-is-pruned-after-a-wait",
            true,
            wave(1, named("gate-next", webhook("DELETE", "secrets", 9443))),
            "recovers",
        ),
        moves_port_after_a_wait(
            "port-is-dropped-after-a-wait",
            false,
            wave(2, webhook("CREATE", "configmaps", 9443)),
            "deadlock",
        ),
    ]
}

#[test]
fn check_knows_each_rule() {
    let cases = cases();
    let predict = |case: &Case| (case.name, case.predicted());
    assert_eq!(Vec::from_iter(cases.iter().map(predict)), expected(&cases));
}

#[test]
fn a_port_that_is_dropped_with_the_switch_to_server_side_apply_leaves_the_upgrade_unknown() {
    let version = |service, port| vec![webhook("CREATE", "configmaps", port), backend(1, &[]), service];
    for (old, port, verdict) in [
        (service(443), 9443, "unknown"),
        (service(443), 443, "recovers"),
        (server_side(service(443)), 9443, "recovers"),
    ] {
        let (before, objects) = (version(old, 443), version(server_side(service(port)), port));
        assert_eq!(Case { name: "switch", prunes: false, before, objects, verdict }.predicted(), verdict);
    }
}

#[test]
fn argo_cd_keeps_each_rule() {
    in_network_namespace(async {
        let (mut cases, binaries) = (cases(), &binaries("1.34"));
        cases.truncate(setting("UNWEDGE_RELEASES", 2) as usize);
        let run = async |case: &Case| {
            let record = records().join(format!("{}.json", case.name));
            (case.name, json!(case.sync().witness(binaries, &record, false).await.unwrap().verdict))
        };
        let at_once = setting("UNWEDGE_DRILLS_AT_ONCE", 2) as usize;
        assert_eq!(
            stream::iter(&cases).map(run).buffered(at_once).collect::<Vec<_>>().await,
            expected(&cases)
        );
    });
}

fn expected(cases: &[Case]) -> Vec<(&'static str, Value)> {
    cases.iter().map(|case| (case.name, json!(case.verdict))).collect()
}

impl Case {
    fn predicted(&self) -> Value {
        let folder = tempfile::tempdir().unwrap();
        let arguments = self.sync().write(folder.path()).unwrap();
        let scenario = if self.before.is_empty() { "install" } else { "upgrade" };
        let check = ["check", "-o", "json", "--platform=none", "--kube-version=1.34", "--scenario", scenario];
        json_values(unwedge().args(check).args(arguments))[0]["scenarios"][0]["verdict"].clone()
    }

    fn sync(&self) -> RandomRelease {
        let installer = Installer::ArgoCd {
            programs: argo_cd(),
            sync_policy: json!({"automated": {"prune": self.prunes}}),
        };
        let release = |objects: &[Value]| Release {
            installer: installer.clone(),
            namespace: "shop".into(),
            objects: objects.to_vec(),
        };
        let previous = (!self.before.is_empty()).then(|| release(&self.before));
        RandomRelease { release: release(&self.objects), previous }
    }
}

fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][format!("argocd.argoproj.io/{key}")] = value.into();
    object
}

fn wave(number: i64, object: Value) -> Value {
    annotated(object, "sync-wave", &number.to_string())
}

fn hook(phase: &str, object: Value) -> Value {
    annotated(object, "hook", phase)
}

fn server_side(object: Value) -> Value {
    annotated(object, "sync-options", "ServerSideApply=true")
}

fn checked(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": "shop", "name": name, "labels": {"checked": "yes"}}})
}

fn config_map(name: &str) -> Value {
    checked("ConfigMap", name)
}

fn named(name: &str, mut object: Value) -> Value {
    object["metadata"]["name"] = name.into();
    object
}

fn definition() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com", "labels": {"checked": "yes"}},
        "spec": {
            "group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

fn claim() -> Value {
    let mut claim = checked("PersistentVolumeClaim", "data");
    claim["spec"] = json!({
        "storageClassName": "disks", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}},
    });
    claim
}

fn class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "disks"},
        "provisioner": "disks.example.com",
    })
}

fn webhook(operation: &str, resource: &str, port: u16) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "gate"},
        "webhooks": [{
            "name": "gate.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "shop", "name": "gate", "port": port}},
            "objectSelector": {"matchLabels": {"checked": "yes"}},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["v1"], "operations": [operation], "resources": [resource]}],
        }],
    })
}

fn service(port: u16) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": "gate"},
        "spec": {"selector": {"app": "gate"}, "ports": [{"port": port, "targetPort": 8443}]},
    })
}

fn backend(version: u8, mounted: &[&Value]) -> Value {
    deployment("gate", version, mounted)
}

fn shop_front(version: u8) -> Value {
    deployment("front", version, &[])
}

fn deployment(name: &str, version: u8, mounted: &[&Value]) -> Value {
    let volume = |object: &&Value| match (object["kind"].as_str(), &object["metadata"]["name"]) {
        (Some("ConfigMap"), name) => json!({"name": name, "configMap": {"name": name}}),
        (_, name) => json!({"name": name, "persistentVolumeClaim": {"claimName": name}}),
    };
    let pod = json!({
        "containers": [{"name": "main", "image": format!("example.com/{name}:{version}")}],
        "volumes": Vec::from_iter(mounted.iter().map(volume)),
    });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": {"metadata": {"labels": {"app": name}}, "spec": pod}},
    })
}
