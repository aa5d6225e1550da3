//! Taints, and kinds of node as a config file or a platform's profile describes them.
//!
//! <https://kubernetes.io/docs/concepts/scheduling-eviction/taint-and-toleration/>

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::map;
use crate::value::{Text, Value};

/// A kind of node.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NodePoolSpec {
    /// Names it in findings.
    pub name: Text,
    /// The labels of its nodes. Those under `kubernetes.io` may be left out.
    pub labels: BTreeMap<Text, Text>,
    /// The taints that its nodes keep.
    pub taints: Vec<Taint>,
    /// The taints that a new node has until some plugin lifts them.
    pub startup_taints: Vec<Taint>,
    /// Whether it has no node until an autoscaler in the cluster makes one.
    pub scales_to_zero: bool,
}

/// What keeps pods off a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
pub struct Taint {
    /// Its key.
    pub key: Text,
    /// Its value, if it has one.
    #[serde(default)]
    pub value: Text,
    /// What it does to a pod that does not tolerate it.
    pub effect: Effect,
}

/// What a taint does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[schemars(rename = "TaintEffect")]
pub enum Effect {
    /// The pod is not scheduled there.
    NoSchedule,
    /// It is scheduled elsewhere, if it can be.
    PreferNoSchedule,
    /// It is not scheduled there, and is evicted if it is there already.
    NoExecute,
}

impl Taint {
    /// A node has this until its network plugin runs.
    pub const NOT_READY: Self = Self::no_schedule("node.kubernetes.io/not-ready", "");
    /// A node has this until a cloud controller has seen it, if its kubelet runs with `--cloud-provider=external`.
    pub const UNINITIALIZED: Self =
        Self::no_schedule("node.cloudprovider.kubernetes.io/uninitialized", "true");

    /// A node has this until its cloud or its network plugin has set up its routes.
    pub const NETWORK_UNAVAILABLE: Self = Self::no_schedule("node.kubernetes.io/network-unavailable", "");

    /// A node has this while it is cordoned.
    pub const UNSCHEDULABLE: Self = Self::no_schedule("node.kubernetes.io/unschedulable", "");

    const fn no_schedule(key: &'static str, value: &'static str) -> Self {
        Self { key: Text::new_static(key), value: Text::new_static(value), effect: Effect::NoSchedule }
    }

    /// Whether Kubernetes itself sets a taint with this key, from a node's conditions:
    /// <https://kubernetes.io/docs/concepts/scheduling-eviction/taint-and-toleration/#taint-based-evictions>
    pub fn tells_of_condition(key: &str) -> bool {
        let conditions =
            ["not-ready", "unreachable", "unschedulable", "network-unavailable", "out-of-service"];
        key.strip_prefix("node.kubernetes.io/")
            .is_some_and(|name| conditions.contains(&name) || name.ends_with("-pressure"))
    }

    /// The taints of a list, without those that the server would not take.
    pub fn all_in(list: &Value) -> Vec<Self> {
        list.items().iter().filter_map(|taint| taint.parse().ok()).collect()
    }

    /// Whether Kubernetes sets it only for the moment, or for a state that the graph has as a fact.
    pub fn is_passing(&self) -> bool {
        let is_shut_down = self.key == "node.cloudprovider.kubernetes.io/shutdown";
        is_shut_down || (Self::tells_of_condition(&self.key) && self.key != Self::NETWORK_UNAVAILABLE.key)
    }

    pub(crate) fn is_tolerated_by(&self, tolerations: &[Value]) -> bool {
        let covers = |it: &Value| {
            let (key, is_any_value) = (it["key"].str(), it["operator"].str() == "Exists");
            let value = if it["value"] == Value::Bool(true) { "true" } else { it["value"].str() };
            (it["effect"].str().is_empty()
                || it["effect"].parse::<Effect>().is_ok_and(|it| it == self.effect))
                && ((key.is_empty() && is_any_value)
                    || (key == self.key && (is_any_value || value == self.value)))
        };
        self.effect == Effect::PreferNoSchedule || tolerations.iter().any(covers)
    }

    /// The entry of `tolerations` that covers it.
    pub fn toleration(&self) -> Value {
        map! { "key" => &self.key, "operator" => "Exists", "effect" => self.effect.to_string() }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.key, self.effect)
    }
}
