//! What a policy engine in the input adds to the staging.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use super::baseline::some_pods_of;
use super::without_left_out;
use crate::api::Patch;
use crate::error::Result;
use crate::input::is_webhook_configuration;
use crate::object::Fields;
use crate::world::wanted_pods;
use crate::{Input, Lab, NotStaged, ObjectId, Outcome, Refuser, Verdict, Write};

/// How long a mutation has to get a pod past the server's own plugins.
const SECOND_CHANCE: Duration = Duration::from_secs(45);

impl Lab {
    /// Defines the kinds of policy that the input uses without defining. Gatekeeper makes those of constraints itself.
    pub(super) async fn provide_policy_kinds(&self, input: &Input) -> Result<()> {
        let mut kinds: BTreeMap<(&str, &str), Vec<&Value>> = BTreeMap::new();
        for (_, judge) in input.engines() {
            for object in input.objects.iter().filter(|object| judge.engine().reads(object)) {
                kinds.entry((object.group(), object.kind())).or_default().push(object);
            }
        }
        for defined in input.objects.iter().filter(|it| it.kind() == "CustomResourceDefinition") {
            kinds.remove(&(defined.text("/spec/group"), defined.text("/spec/names/kind")));
        }
        let definitions = Vec::from_iter(kinds.values().map(|objects| definition_for(objects)));
        for definition in &definitions {
            // A failure leaves the policies unstored, which is then a gap.
            let _ = self.api.ensure(definition, "").await;
        }
        for definition in &definitions {
            self.wait_until_served(definition, input).await?;
        }
        Ok(())
    }

    /// Kyverno registers its webhooks anew when a policy is stored, if it runs.
    pub(super) async fn follow_policy(&self, policy: &Value, input: &Input) -> Result<()> {
        let mut configurations = Vec::new();
        for (id, judge) in input.engines() {
            let state = self.world.lock();
            if judge.engine().reads(policy) && state.admission_on && state.runs(id) {
                let own = input.programs[id].applies.iter().filter(|it| is_webhook_configuration(it));
                configurations.extend(own.map(|it| without_left_out(it, &state.left_out)));
            }
        }
        for configuration in &configurations {
            if self.api.apply(configuration, "", Patch::Merge).await.is_ok() {
                self.wait_for_webhooks(configuration.kind()).await?;
            }
        }
        Ok(())
    }

    /// The workloads that the server's own plugins have refused in the control, where a mutation could change that.
    pub(crate) fn awaiting_mutation(&self, input: &Input) -> BTreeSet<ObjectId> {
        let is_turned_away = |id: &ObjectId| {
            let runs = self.world.lock().runs(id);
            !runs && self.standing_refusal(id).is_some()
        };
        let has_engine = input.engines().next().is_some();
        input.workloads().into_keys().filter(|id| has_engine && is_turned_away(id)).collect()
    }

    /// Once admission is on, expects back those of them whose pods now get in.
    pub(super) async fn admit_mutated_pods(&mut self, input: &Input) -> Result<()> {
        let (mut waiting, since, started) =
            (self.awaiting_mutation(input), SystemTime::now(), Instant::now());
        while !waiting.is_empty() && started.elapsed() < SECOND_CHANCE {
            self.plane.check()?;
            self.nudge(&waiting).await?;
            tokio::time::sleep(Duration::from_millis(400)).await;
            let (log, state) = (self.audit_log()?, self.world.lock());
            for id in waiting.clone() {
                let pods = state.available_pods(&id);
                let is_refused = |write: &&Write| write.received > since && may_refuse_pod_of(&id, write);
                let is_whole = pods > 0 && state.stored(&id).and_then(wanted_pods) <= Some(pods);
                let is_hopeless = state.rulings_under_way == 0
                    && state.pods_of(&id).count() == pods
                    && log.iter().filter(is_refused).count() > 2;
                if pods > 0 {
                    self.baseline
                        .not_staged
                        .retain(|it| it.what != id.to_string() && it.what != some_pods_of(&id));
                    self.baseline.never_started.remove(&id);
                    self.baseline.replicas.insert(id.clone(), pods);
                    self.baseline.workloads.insert(id.clone());
                }
                if is_whole {
                    self.baseline.short_of_pods.remove(&id);
                }
                if is_whole || is_hopeless {
                    waiting.remove(&id);
                }
            }
        }
        Ok(())
    }

    /// Pods get past an engine that has yet to register, or that fails open while it is down. In the worse order it is
    /// up first, so they are taken again. Network plugins, backends and those in `earlier` may have to come before it.
    pub(crate) async fn settle_with_engines_first(
        &mut self,
        input: &Input,
        mut earlier: BTreeSet<ObjectId>,
    ) -> Result<Outcome> {
        let outcome = self.settle().await?;
        earlier.extend(self.baseline.backends().into_iter().chain(input.network_plugins()));
        let later = &self.baseline.workloads - &earlier;
        if outcome.verdict > Verdict::NeedsRetry || input.engines().next().is_none() || later.is_empty() {
            return Ok(outcome);
        }
        self.remove_pods(&later).await?;
        self.note("the other pods are made again, as if the policy engine had come up before them".into());
        self.settle().await
    }

    /// Where a real decision could not be had, a recovery proves nothing. Nor does a denial, if a mutation is missing.
    pub(super) fn with_gaps(&self, mut outcome: Outcome) -> Outcome {
        let state = self.world.lock();
        outcome.gaps = state.gaps.clone();
        let lost = state
            .input
            .objects
            .iter()
            .filter(|object| self.baseline.rejected.contains(&ObjectId::of(object)));
        for policy in lost.filter(|it| state.input.engines().any(|(_, judge)| judge.engine().reads(it))) {
            let what = state.input.id_of(policy).to_string();
            outcome.gaps.insert(NotStaged { what, reason: "the server does not store it".into() });
        }
        let is_denial = |by: &Refuser, message: &str| match by {
            Refuser::Webhook(_) => message.contains("denied the request"),
            by => matches!(by, Refuser::Policy(_) | Refuser::Plugin(_)),
        };
        if state.lacks_mutation && outcome.refused.iter().any(|write| is_denial(&write.by, &write.message)) {
            outcome.verdict = Verdict::NotStaged;
        } else if !outcome.gaps.is_empty() {
            outcome.verdict = outcome.verdict.max(Verdict::NotStaged);
        }
        outcome
    }
}

/// A webhook's refusal does not name the pod.
fn may_refuse_pod_of(workload: &ObjectId, write: &Write) -> bool {
    let is_its = match write.refused_by {
        Some(Refuser::Webhook(_)) => true,
        Some(_) => write.message.starts_with(&format!("pods \"{}-", workload.name)),
        None => false,
    };
    is_its && write.resource == "pods" && write.namespace == workload.namespace
}

/// A definition that takes `objects`, which are of one kind, as they are.
fn definition_for(objects: &[&Value]) -> Value {
    let (group, kind) = (objects[0].group(), objects[0].kind());
    let plural = match kind.to_lowercase() {
        name if ["constraints.gatekeeper.sh", "mutations.gatekeeper.sh"].contains(&group) => name,
        name => name.strip_suffix('y').map_or(format!("{name}s"), |stem| format!("{stem}ies")),
    };
    let is_namespaced = group != "constraints.gatekeeper.sh"
        && (["Policy", "PolicyException", "Config"].contains(&kind) || kind.starts_with("Namespaced"));
    let names: BTreeSet<_> =
        objects.iter().filter_map(|it| it.text("/apiVersion").rsplit('/').next()).collect();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |(at, name)| json!({"name": name, "served": true, "storage": at == 0, "schema": schema});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "names": {"kind": kind, "plural": plural},
            "scope": if is_namespaced { "Namespaced" } else { "Cluster" },
            "versions": Vec::from_iter(names.into_iter().enumerate().map(version)),
        },
    })
}
