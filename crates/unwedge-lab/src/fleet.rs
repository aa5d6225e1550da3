//! The nodes that the lab simulates for an input.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::object::Fields;

pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
/// How many nodes there are where the input does not list them.
const USUAL_COUNT: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Fleet {
    pub(crate) nodes: Vec<Node>,
    pub(crate) knowledge: Knowledge,
    /// The hosts that a pod or a volume asks for by name.
    named_hosts: BTreeSet<String>,
}

/// How much the input says of its nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Knowledge {
    Nothing,
    /// The labels and taints of some, but not how many there are.
    Kinds,
    /// Each node, by name.
    Nodes,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    /// A Node object with the labels, taints and size that the input gives it.
    pub(crate) description: Value,
    /// Whether the lab has made it up. Such a node is in a zone of its own.
    pub(crate) is_invented: bool,
}

impl Default for Fleet {
    fn default() -> Self {
        Self::new(&[], &[])
    }
}

impl Fleet {
    /// A Node with a name is one node. One without stands for a pool, of which the lab makes up some nodes.
    /// These take the names that `objects` ask for.
    pub(crate) fn new(described: &[Value], objects: &[&Value]) -> Self {
        let named_hosts: BTreeSet<String> =
            objects.iter().flat_map(|object| hosts_named_by(object)).collect();
        let (pools, listed): (Vec<_>, Vec<_>) = described.iter().partition(|node| node.name().is_empty());
        let mut nodes: Vec<Node> = Vec::new();
        for node in listed {
            nodes.retain(|earlier| earlier.name != node.name());
            nodes.push(Node { name: node.name().into(), description: node.clone(), is_invented: false });
        }
        if !nodes.is_empty() && pools.is_empty() {
            return Self { nodes, knowledge: Knowledge::Nodes, named_hosts };
        }

        let is_free = |name: &String| nodes.iter().all(|node| node.hostname() != name && node.name != *name);
        let asked_for: Vec<String> = named_hosts.iter().filter(|name| is_free(name)).cloned().collect();
        let count = USUAL_COUNT.max(pools.len()).max(asked_for.len());
        let numbered = (1..).map(|number| format!("node-{number}"));
        let numbered = numbered.filter(|name| is_free(name) && !named_hosts.contains(name));
        let names: Vec<String> = asked_for.into_iter().chain(numbered).take(count).collect();
        let mut kinds = pools.iter().cycle();
        for name in names {
            let description = kinds.next().map_or(Value::Null, |&pool| pool.clone());
            nodes.push(Node { name, description, is_invented: true });
        }
        let knowledge = if pools.is_empty() { Knowledge::Nothing } else { Knowledge::Kinds };
        Self { nodes, knowledge, named_hosts }
    }

    /// The first of each group of nodes that no pod can tell apart.
    pub(crate) fn one_of_each_kind(&self) -> Vec<&str> {
        let (mut kinds, mut names) = (Vec::new(), Vec::new());
        for node in &self.nodes {
            let mut labels = node.labels();
            labels.remove(HOSTNAME);
            let is_named =
                self.named_hosts.contains(node.hostname()) || self.named_hosts.contains(&node.name);
            let kind = (
                labels,
                node.taints(),
                node.is_cordoned(),
                node.allocatable(),
                is_named.then_some(&node.name),
            );
            if !kinds.contains(&kind) {
                kinds.push(kind);
                names.push(node.name.as_str());
            }
        }
        names
    }
}

impl Node {
    pub(crate) fn hostname(&self) -> &str {
        self.description.label(HOSTNAME).and_then(Value::as_str).unwrap_or(&self.name)
    }

    pub(crate) fn labels(&self) -> serde_json::Map<String, Value> {
        self.description["metadata"]["labels"].as_object().cloned().unwrap_or_default()
    }

    pub(crate) fn taints(&self) -> &[Value] {
        self.description.items("/spec/taints")
    }

    pub(crate) fn is_cordoned(&self) -> bool {
        self.description["spec"]["unschedulable"] == true
    }

    /// Of what the input gives no amount, there is plenty.
    pub(crate) fn allocatable(&self) -> Value {
        let mut amounts = json!({"cpu": "256", "memory": "1Ti", "ephemeral-storage": "10Ti", "pods": "1000"});
        for field in ["capacity", "allocatable"] {
            for (resource, amount) in self.description["status"][field].as_object().into_iter().flatten() {
                amounts[resource] = amount.clone();
            }
        }
        amounts
    }
}

/// The nodes to which a workload, a pod or a PersistentVolume ties itself by name.
fn hosts_named_by(object: &Value) -> Vec<String> {
    let spec = object.pointer("/spec/template/spec").unwrap_or(&object["spec"]);
    let of_pod = "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    let terms = spec.items(of_pod).iter().chain(spec.items("/nodeAffinity/required/nodeSelectorTerms"));
    let listed = terms
        .flat_map(|term| term.items("/matchExpressions").iter().chain(term.items("/matchFields")))
        .filter(|it| it["operator"] == "In" && [HOSTNAME, "metadata.name"].contains(&it.text("/key")))
        .flat_map(|requirement| requirement.items("/values"));
    let names = [&spec["nodeSelector"][HOSTNAME], &spec["nodeName"]].into_iter().chain(listed);
    names.filter_map(Value::as_str).filter(|name| is_node_name(name)).map(String::from).collect()
}

/// A node of any other name could never register, or could not carry it as a label.
fn is_node_name(name: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    let is_part = |it: &str| !it.is_empty() && it.chars().all(is_allowed) && it.trim_matches('-') == it;
    name.len() <= 63 && name.split('.').all(is_part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_those_of_the_input_or_else_made_up() {
        let node = |name: &str, pool: &str| json!({"metadata": {"name": name, "labels": {"pool": pool}}});
        let listed = [node("a", "x"), node("b", "x"), node("c", "y")];
        let cases: [(&[Value], &str, &str, &str); 6] = [
            (&[], "", "node-1 node-2 node-3", "node-1"),
            (&[], "${HOST}", "node-1 node-2 node-3", "node-1"),
            (&[], "node-2", "node-2 node-1 node-3", "node-2 node-1"),
            (&[node("", "x"), node("", "y")], "", "node-1 node-2 node-3", "node-1 node-2"),
            (&listed, "elsewhere", "a b c", "a c"),
            (&listed, "b", "a b c", "a b c"),
        ];
        for (described, host, names, kinds) in cases {
            let fleet = Fleet::new(described, &[&json!({"spec": {"nodeSelector": {HOSTNAME: host}}})]);
            let found: Vec<_> = fleet.nodes.iter().map(|node| node.name.as_str()).collect();
            assert_eq!([found.join(" "), fleet.one_of_each_kind().join(" ")], [names, kinds], "{host}");
        }
    }
}
