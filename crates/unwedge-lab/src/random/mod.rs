//! Seeded random inputs, for comparing a prediction with what a real control plane does.
//!
//! A seed means the same on every machine. The generators know nothing of what will happen.

mod cluster;
mod disruption;
mod gates;
mod machinery;
mod matching;
mod parts;
mod pods;
mod policies;
mod release;
mod replicas;
mod requests;
mod upgrade;
mod witness;

pub use cluster::RandomCluster;
pub use disruption::RandomDisruption;
pub use matching::{MatchingRound, Observed};
pub use pods::{Decision, PodRound, RandomPod};
pub use policies::{Bundle, PolicyRound, pod_templates, stand_in};
pub use release::RandomRelease;
use serde_json::{Value, json};
pub use witness::Witnessed;

/// SplitMix64, written out so that no library's update can change what a seed means.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Each of the keys, or not, with one of its values.
    fn labels(&mut self, choices: &[(&str, &[&str])], chance: usize) -> Value {
        let mut labels = json!({});
        for (key, values) in choices {
            if self.percent(chance) {
                labels[key] = self.pick(values).into();
            }
        }
        labels
    }

    /// A label selector of one term, in any of its five forms.
    fn selector(&mut self, choices: &[(&str, &[&str])]) -> Value {
        let (key, values) = self.pick(choices);
        let (first, second) = (self.pick(values), self.pick(values));
        match self.pick(&["=", "In", "NotIn", "NotIn", "Exists", "DoesNotExist"]) {
            "=" => json!({"matchLabels": {key: first}}),
            operator @ ("In" | "NotIn") => term(key, operator, &[first, second]),
            operator => term(key, operator, &[]),
        }
    }
}

fn term(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

fn object(api_version: &str, kind: &str, namespace: &str, name: &str, fields: Value) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    for (key, value) in fields.as_object().into_iter().flatten() {
        match key.as_str() {
            "labels" => object["metadata"]["labels"] = value.clone(),
            _ => object[key] = value.clone(),
        }
    }
    object
}

fn configuration(mutating: bool, name: &str, webhooks: Vec<Value>) -> Value {
    let kind = if mutating { "MutatingWebhookConfiguration" } else { "ValidatingWebhookConfiguration" };
    object("admissionregistration.k8s.io/v1", kind, "", name, json!({"webhooks": webhooks}))
}

fn conditions(expressions: impl IntoIterator<Item = String>) -> Value {
    let numbered = expressions.into_iter().enumerate();
    numbered
        .map(|(index, expression)| json!({"name": format!("c{index}"), "expression": expression}))
        .collect()
}
