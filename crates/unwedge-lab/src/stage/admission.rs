//! Switches the input's admission on and off, and knows when the API server has noticed.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::Patch;
use crate::backend::PROBE_HOST;
use crate::error::{Error, Result};
use crate::input::{is_admission, is_webhook_configuration};
use crate::object::Fields;
use crate::plane::STEP_LIMIT;
use crate::{Input, Lab, ObjectId, Refuser};

const GROUP_VERSION: &str = "admissionregistration.k8s.io/v1";
pub(super) const WEBHOOK_KINDS: [&str; 2] =
    ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
const POLICY_KINDS: [&str; 2] = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
const PROBE_LABEL: &str = "unwedge.invalid/probe";
/// A probe that the input's own admission stops this many times running is given up. By then the
/// API server has answered for longer than it takes to reload its policies.
const MOST_REFUSED_PROBES: usize = 15;

/// An object without the webhooks whose backend never ran in the control.
pub(crate) fn without_left_out(object: &Value, left_out: &BTreeSet<(ObjectId, String)>) -> Value {
    let (mut object, id) = (object.clone(), ObjectId::new(object.kind(), "", object.name()));
    if let Some(Value::Array(webhooks)) = object.get_mut("webhooks") {
        webhooks.retain(|webhook| !left_out.contains(&(id.clone(), webhook.text("/name").into())));
    }
    object
}

impl Lab {
    /// Applies one object as `admin`. Its webhooks are made to trust the stand-in backends.
    pub async fn apply(&self, object: &Value) -> Result<()> {
        let applied = self.admin.apply(object, "default", Patch::Merge).await;
        applied.map_err(Error::request(format!("apply {}", ObjectId::of(object))))
    }

    /// Waits until the API server acts on every webhook configuration and policy stored so far.
    pub async fn wait_for_admission(&self) -> Result<()> {
        for kind in WEBHOOK_KINDS {
            self.wait_for_webhooks(kind).await?;
        }
        let policies = self.api.get(&format!("/apis/{GROUP_VERSION}/validatingadmissionpolicies")).await;
        if policies.is_ok_and(|policies| !policies.items("/items").is_empty()) {
            self.wait_for_policies().await?;
        }
        Ok(())
    }

    pub(crate) async fn switch_admission_on(&mut self, input: &Input) -> Result<()> {
        self.world.lock().admission_on = true;
        // Policies last, since one of them could refuse a webhook configuration.
        self.register(input, is_webhook_configuration).await?;
        self.register(input, |object| is_admission(object) && !is_webhook_configuration(object)).await?;
        self.wait_for_admission().await?;
        self.admit_mutated_pods(input).await
    }

    /// Applies the chosen objects as they are once every program has run.
    pub(super) async fn register(&self, input: &Input, chosen: fn(&Value) -> bool) -> Result<()> {
        for object in input.eventual_objects() {
            if chosen(object) && !self.baseline.rejected.contains(&ObjectId::of(object)) {
                let object = without_left_out(object, &self.world.lock().left_out);
                let applied = self.api.apply(&object, &input.default_namespace, Patch::Merge).await;
                applied.map_err(Error::request(format!("apply {}", ObjectId::of(&object))))?;
            }
        }
        Ok(())
    }

    pub(crate) async fn switch_admission_off(&self) -> Result<()> {
        self.world.lock().admission_on = false;
        for folder in [
            "mutatingwebhookconfigurations",
            "validatingwebhookconfigurations",
            "validatingadmissionpolicybindings",
            "mutatingadmissionpolicybindings",
        ] {
            self.plane.etcd.clear(folder).await?;
        }
        self.wait_for_admission().await
    }

    /// The server learns of objects of one kind in order: once it calls a webhook that was stored
    /// last, it knows all the others.
    pub(super) async fn wait_for_webhooks(&self, kind: &str) -> Result<()> {
        // Mutating webhooks are called in the order of their names, and this one has to be first.
        let name = self.new_name("0-unwedge-probe");
        let probe = json!({"apiVersion": GROUP_VERSION, "kind": kind, "metadata": {"name": name}, "webhooks": [{
            "name": PROBE_HOST, "clientConfig": {"url": format!("https://{PROBE_HOST}/{name}")},
            "rules": [rule("", "podtemplates")], "objectSelector": {"matchLabels": {PROBE_LABEL: name}},
            "failurePolicy": "Ignore", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        }]});
        let bait = json!({
            "apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": name, "labels": {PROBE_LABEL: name}},
            "template": {"spec": {"containers": [{"name": "probe", "image": "probe"}]}},
        });
        let path = format!("/{name}");
        self.probe(&[probe], &bait, |_| self.world.lock().probes_heard.contains(&path)).await?;
        self.plane.etcd.take(&format!("{}s/{name}", kind.to_lowercase())).await.map(drop)
    }

    /// The bait is a webhook configuration, which policies see and webhooks do not.
    pub(super) async fn wait_for_policies(&self) -> Result<()> {
        let name = self.new_name("0-unwedge-probe");
        let constraints = json!({
            "resourceRules": [rule("admissionregistration.k8s.io", "validatingwebhookconfigurations")],
            "objectSelector": {"matchLabels": {PROBE_LABEL: name}},
        });
        let object = |kind, spec: Value| {
            let metadata = json!({"name": name});
            json!({"apiVersion": GROUP_VERSION, "kind": kind, "metadata": metadata, "spec": spec})
        };
        let probes = [
            object(
                POLICY_KINDS[0],
                json!({"matchConstraints": constraints, "validations": [{"expression": "false"}]}),
            ),
            object(POLICY_KINDS[1], json!({"policyName": name, "validationActions": ["Deny"]})),
        ];
        let metadata = json!({"name": name, "labels": {PROBE_LABEL: name}});
        let bait = json!({"apiVersion": GROUP_VERSION, "kind": WEBHOOK_KINDS[1], "metadata": metadata});
        self.probe(&probes, &bait, |refuser| refuser == Some(Refuser::Policy(name.clone()))).await?;
        self.plane.etcd.take(&format!("validatingadmissionpolicybindings/{name}")).await?;
        self.plane.etcd.take(&format!("validatingadmissionpolicies/{name}")).await.map(drop)
    }

    /// Stores the probes, then offers the bait in dry runs until they have `noticed` it.
    async fn probe(
        &self,
        probes: &[Value],
        bait: &Value,
        noticed: impl Fn(Option<Refuser>) -> bool,
    ) -> Result<()> {
        let mut stored = true;
        for probe in probes {
            stored &= self.api.ensure(probe, "").await.is_ok();
        }
        let (started, mut refused) = (std::time::Instant::now(), 0);
        while refused < MOST_REFUSED_PROBES {
            let failure = self.api.rehearse(bait, "kube-public").await.err();
            if noticed(failure.as_ref().and_then(|failure| failure.refuser())) {
                break;
            }
            refused += usize::from(failure.is_some() || !stored);
            self.plane.check()?;
            if started.elapsed() > STEP_LIMIT {
                return Err(Error::TimedOut("the API server to load its admission configuration".into()));
            }
            tokio::time::sleep(Duration::from_millis(if refused > 0 { 100 } else { 20 })).await;
        }
        Ok(())
    }
}

fn rule(group: &str, resource: &str) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]})
}
