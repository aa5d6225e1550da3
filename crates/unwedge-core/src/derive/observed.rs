//! A live cluster's own answers, as rules: what running pods show of mutations, and what dry runs were told.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::claim::{About, Claim, What};
use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{Answers, BackendRule, Basis, Cluster, Denial, Gate, Logic, Ruling, WebhookId};
use crate::model::{ObjectId, Stage, merge_key};
use crate::value::{Path, Text, Value};
use crate::write::{PodStep, Write};

fn answers(cluster: &Cluster) -> Option<&Answers> {
    cluster.observed.as_ref().map(|observed| &observed.answers)
}

fn claim(cluster: &Cluster, webhook: WebhookId, logic: impl Logic + 'static) -> Claim {
    let rule = BackendRule::of_webhook(cluster, webhook, Basis::Observed, Rc::new(logic));
    Claim {
        about: About::Cluster,
        site: Some(rule.site()),
        what: What::HasRule(rule.into()),
        basis: Basis::Observed,
    }
}

/// An answer does not say which webhook has made a change, so each one that is called is taken to make all that are left.
pub(super) fn mutations(cluster: &Cluster) -> Vec<Claim> {
    let Some(answers) = answers(cluster).filter(|it| !it.running.is_empty() || !it.admitted.is_empty())
    else {
        return Vec::new();
    };
    let mutating = cluster
        .running_webhooks()
        .filter(|(_, it)| it.spec.stage == Stage::Mutating && it.configuration.is_from_server());
    // The policies of today say more than a pod that may be older than they are.
    let is_known =
        |id: WebhookId| cluster[id].backend.is_some_and(|backend| cluster.knows_decisions_of(backend));
    let heeding = mutating.filter(|(id, _)| !is_known(*id) || !answers.admitted.is_empty());
    heeding.map(|(id, _)| claim(cluster, id, SeenMutation { heeds_running_pods: !is_known(id) })).collect()
}

/// A denial that a rule of the input foretells confirms that rule. Any other is the webhook's own.
pub(super) fn denials(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    let mut unforetold: IndexMap<WebhookId, SeenDenials> = IndexMap::new();
    for (object, denials) in answers(cluster).into_iter().flat_map(|it| &it.denied) {
        let Some(request) =
            cluster.workload(object).map(|id| Write::Pod(id, PodStep::Create).request(cluster))
        else {
            continue;
        };
        let admission = Admission::new(cluster, &request);
        for denial in denials.iter().filter(|_| request.pod_of.is_some()) {
            let is_named = |webhook: &WebhookId| cluster[*webhook].spec.name == denial.webhook;
            let mut rules = cluster.rules().filter(|(_, rule)| rule.webhooks.iter().any(is_named));
            if let Some((id, rule)) =
                rules.find(|(id, _)| matches!(admission.outcome(Gate::Rule(*id)), Outcome::Rejected(_)))
            {
                claims.push(Claim {
                    about: About::Rule(id),
                    what: What::IsConfirmed,
                    site: Some(rule.site()),
                    basis: Basis::Observed,
                });
            } else if let Some(webhook) = cluster.running_webhooks().map(|(id, _)| id).find(is_named) {
                unforetold.entry(webhook).or_default().0.insert(object.clone(), denial.message.clone());
            }
        }
    }
    claims.extend(unforetold.into_iter().map(|(webhook, denials)| claim(cluster, webhook, denials)));
    claims
}

/// What one webhook has said to the pod of each workload.
#[derive(Debug, Default)]
struct SeenDenials(FxHashMap<ObjectId, Text>);

impl Logic for SeenDenials {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        request.creates_pod()
    }

    fn decide(&self, _: &Cluster, request: &Request) -> Ruling {
        match request.pod_of.as_ref().and_then(|workload| self.0.get(workload)) {
            Some(message) => Ruling::Denies(Denial { message: message.clone(), ..Denial::default() }),
            None => Ruling::Passes,
        }
    }
}

#[derive(Debug)]
struct SeenMutation {
    heeds_running_pods: bool,
}

impl Logic for SeenMutation {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        request.creates_pod()
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        let seen = answers(cluster).zip(request.pod_of.as_ref()).and_then(|(answers, workload)| {
            answers
                .admitted
                .get(workload)
                .or(answers.running.get(workload).filter(|_| self.heeds_running_pods))
        });
        match seen.map(|seen| overlaid(&request.object, seen, &Path::default())) {
            Some(pod) if pod != request.object => Ruling::Mutates(pod),
            _ => Ruling::Passes,
        }
    }
}

/// `own` with all that `seen` has. What is unknown in it stays so: a dry run only made that up.
fn overlaid(own: &Value, seen: &Value, path: &Path) -> Value {
    match (own, seen) {
        (Value::Unknown(_), _) => own.clone(),
        _ if own.is_within(seen) && seen.is_within(own) => own.clone(),
        (Value::Map(_), Value::Map(entries)) => entries.iter().fold(own.clone(), |map, (key, value)| {
            map.with(key, overlaid(&own[key.as_str()], value, &path.key(key)))
        }),
        (_, Value::List(items)) if let Some(key) = merge_key(path).filter(|key| !key.is_empty()) => {
            let like =
                |list: &Value, item: &Value| list.items().iter().find(|it| it[key] == item[key]).cloned();
            let kept = own
                .items()
                .iter()
                .map(|item| like(seen, item).map_or(item.clone(), |it| overlaid(item, &it, &path.index(0))));
            let added =
                items.iter().filter(|item| like(own, item).is_none()).map(|item| match item["image"] {
                    // Of a running pod's container, only an outline is kept.
                    Value::Text(_) if item["terminationMessagePath"].is_null() => {
                        item.open("a field of an injected container", &["securityContext", "restartPolicy"])
                    }
                    _ => item.clone(),
                });
            kept.chain(added).collect()
        }
        (Value::List(own), Value::List(items)) if own.len() == items.len() => {
            own.iter().zip(items.iter()).map(|(own, seen)| overlaid(own, seen, &path.index(0))).collect()
        }
        _ => seen.clone(),
    }
}
