//! What a sync does with the rest of a wave once one of its objects is refused.

use serde_json::Value;
use unwedge_lab::random::RandomRelease;
use unwedge_lab::{Installer, Release, Verdict};

use crate::control_plane::{binaries, json_values, records, unwedge};
use crate::programs::{argo_cd, in_network_namespace};

/// The ConfigMap goes ahead of the backend. If its refusal ended the wave, the backend would never be applied.
const OBJECTS: &str = r#"[
  {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
   "metadata": {"name": "gate", "annotations": {"argocd.argoproj.io/sync-wave": "-1"}},
   "webhooks": [{"name": "gate.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
     "clientConfig": {"service": {"namespace": "shop", "name": "gate"}},
     "objectSelector": {"matchLabels": {"checked": "yes"}},
     "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}]}]},
  {"apiVersion": "v1", "kind": "ConfigMap",
   "metadata": {"namespace": "shop", "name": "prices", "labels": {"checked": "yes"}}},
  {"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": "gate"},
   "spec": {"selector": {"app": "gate"}, "ports": [{"port": 443, "targetPort": 8443}]}},
  {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "gate"},
   "spec": {"selector": {"matchLabels": {"app": "gate"}}, "template": {"metadata": {"labels": {"app": "gate"}},
     "spec": {"containers": [{"name": "main", "image": "example.com/gate:1"}]}}}}
]"#;

#[test]
fn a_refused_object_keeps_out_no_other_of_its_wave() {
    in_network_namespace(async {
        let sync_policy = serde_json::json!({"automated": {}});
        let installer = Installer::ArgoCd { programs: argo_cd(), sync_policy };
        let objects: Vec<Value> = serde_json::from_str(OBJECTS).unwrap();
        let sync = RandomRelease {
            release: Release { installer, namespace: "shop".into(), objects },
            previous: None,
        };
        let folder = records().join("refused-in-a-wave");
        let arguments = sync.write(&folder).unwrap();

        let real = sync.witness(&binaries("1.34"), &folder.with_extension("json"), false).await.unwrap();
        let check = ["check", "-o", "json", "--scenario=install", "--platform=none"];
        let report = json_values(unwedge().args(check).args(arguments));

        assert_eq!(real.verdict, Verdict::NeedsRetry, "{}", real.details);
        assert_eq!(report[0]["scenarios"][0]["verdict"], "needs-retry");
    });
}
