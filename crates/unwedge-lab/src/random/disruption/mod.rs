//! Random rollouts, drains and deletions of a namespace, which Kubernetes' own rules may keep from ending.
//!
//! Each cluster runs whole before it is disrupted. No outcome depends on which of several nodes the
//! scheduler picks, unless the lab can force the worst one.

mod app;
mod deletion;
mod drain;
mod limits;
mod rollout;
mod site;
mod volume;

use serde_json::{Value, json};

use super::{Dice, RandomCluster, configuration, object};
use crate::{ObjectId, Scenario};

/// A healthy cluster, and what is done to it.
#[derive(Clone, Debug)]
pub struct RandomDisruption {
    /// An upgrade, a drain or an uninstall.
    pub scenario: Scenario,
    /// The objects, and for an upgrade those that they replace.
    pub cluster: RandomCluster,
    /// The Node to drain or the Namespace to delete, if not each in turn.
    pub lose: Option<ObjectId>,
}

impl RandomDisruption {
    /// Of every four seeds, two are rollouts, one is a drain and one a deletion. They need Kubernetes 1.31 or later.
    pub fn generate(seed: u64) -> Self {
        let dice = &mut Dice(seed);
        match seed % 4 {
            1 => drain::generate(dice),
            3 => deletion::generate(dice),
            _ => rollout::generate(dice),
        }
    }
}

fn namespace(name: &str) -> Value {
    object("v1", "Namespace", "", name, json!({}))
}

/// A Service for the pods of `name`, and a webhook behind it with one rule.
fn webhook(dice: &mut Dice, (namespace, name): (&str, &str), rule: Value, namespaces: Value) -> [Value; 2] {
    let spec = json!({"selector": {"app": name}, "ports": [{"port": 443, "targetPort": 8443}]});
    let webhook = json!({
        "name": format!("{name}.example.com"),
        "clientConfig": {"service": {"namespace": namespace, "name": name}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": if dice.percent(85) { "Fail" } else { "Ignore" },
        "namespaceSelector": namespaces,
        "rules": [rule],
    });
    [
        object("v1", "Service", namespace, name, json!({"spec": spec})),
        configuration(dice.percent(40), name, vec![webhook]),
    ]
}

fn rule(operation: &str, group: &str, resource: &str) -> Value {
    json!({"operations": [operation], "apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]})
}

fn namespaces(operator: &str, names: &[&str]) -> Value {
    super::term("kubernetes.io/metadata.name", operator, names)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seed_always_gives_the_same_disruption_and_most_seeds_another() {
        let text = |seed| format!("{:?}", RandomDisruption::generate(seed));
        assert_eq!(text(7), text(7));
        assert!((0..1000).map(text).collect::<BTreeSet<_>>().len() > 950);
    }
}
