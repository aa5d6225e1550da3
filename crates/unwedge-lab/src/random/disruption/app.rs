//! A workload in the making, with what it takes to give it no more replicas than can run.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::site::{Machine, POOL, Site, TAINT, ZONE};
use crate::fleet::HOSTNAME;
use crate::random::{Dice, object, term};

const MOST_REPLICAS: usize = 4;

#[derive(Clone)]
pub(super) struct App {
    pub(super) kind: &'static str,
    pub(super) namespace: &'static str,
    pub(super) name: &'static str,
    /// The workload's `spec`, but for its selector and template.
    pub(super) spec: Value,
    pub(super) pod: Value,
    /// What it brings along, such as a claim.
    pub(super) companions: Vec<Value>,
    /// The machines that its selector and affinity allow.
    pub(super) selected: Vec<Machine>,
    pub(super) tolerates_taint: bool,
    /// How many of its pods can run at once, if there is a limit.
    pub(super) capacity: Option<usize>,
}

impl App {
    pub(super) fn new(kind: &'static str, namespace: &'static str, name: &'static str) -> Self {
        Self {
            kind,
            namespace,
            name,
            spec: if kind == "StatefulSet" { json!({"serviceName": name}) } else { json!({}) },
            pod: json!({"containers": [{"name": "main", "image": format!("example.com/{name}:1")}]}),
            companions: Vec::new(),
            selected: Vec::new(),
            tolerates_taint: false,
            capacity: None,
        }
    }

    /// Perhaps gives it a toleration, and a selector or an affinity. `home` is always left to it.
    pub(super) fn place(&mut self, dice: &mut Dice, site: &Site, home: &Machine, chance_of_selecting: usize) {
        self.selected = site.machines.clone();
        if site.is_listed && dice.percent(25) {
            self.tolerates_taint = true;
            self.pod["tolerations"] = json!([dice.pick(&[
                json!({"key": TAINT, "operator": "Exists"}),
                json!({"key": TAINT, "value": "jobs"})
            ])]);
        }
        if !dice.percent(chance_of_selecting) {
            return;
        }
        let key = if site.is_listed { dice.pick(&[HOSTNAME, ZONE, POOL]) } else { HOSTNAME };
        let (own, other) = (home.label(key), site.machines[dice.below(site.machines.len())].label(key));
        let required = |term: Value| json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        match dice.below(4) {
            0 if site.is_listed && other != own => {
                self.pod["affinity"]["nodeAffinity"] = required(term(key, "NotIn", &[other]));
                self.selected.retain(|machine| machine.label(key) != other);
            }
            1 if site.is_listed => {
                self.pod["affinity"]["nodeAffinity"] = required(term(key, "In", &[own, other]));
                self.selected.retain(|machine| [own, other].contains(&machine.label(key)));
            }
            2 => {
                self.pod["affinity"]["nodeAffinity"] = required(term(key, "In", &[own]));
                self.selected.retain(|machine| machine.label(key) == own);
            }
            _ => {
                self.pod["nodeSelector"] = json!({key: own});
                self.selected.retain(|machine| machine.label(key) == own);
            }
        }
    }

    pub(super) fn tolerates(&self, machine: &Machine) -> bool {
        self.tolerates_taint || !machine.repels()
    }

    pub(super) fn usable(&self) -> Vec<&Machine> {
        self.selected.iter().filter(|machine| self.tolerates(machine)).collect()
    }

    /// The values of a label among the machines that it can run on.
    pub(super) fn usable_domains(&self, key: &str) -> BTreeSet<&str> {
        self.usable().into_iter().map(|machine| machine.label(key)).collect()
    }

    /// Gives it replicas, most often as many as can run. Returns how many pods it has.
    pub(super) fn scale(&mut self, dice: &mut Dice) -> usize {
        if self.kind == "DaemonSet" {
            return self.usable().len();
        }
        let replicas = match self.capacity {
            Some(capacity) if capacity <= MOST_REPLICAS && dice.percent(88) => capacity,
            capacity => 1 + dice.below(capacity.unwrap_or(MOST_REPLICAS).min(MOST_REPLICAS)),
        };
        if replicas > 1 || dice.percent(60) {
            self.spec["replicas"] = replicas.into();
        }
        replicas
    }

    pub(super) fn selector(&self) -> Value {
        json!({"matchLabels": {"app": self.name}})
    }

    pub(super) fn container(&mut self) -> &mut Value {
        &mut self.pod["containers"][0]
    }

    /// Its companions, and then the workload.
    pub(super) fn objects(&self) -> Vec<Value> {
        let mut spec = self.spec.clone();
        spec["selector"] = self.selector();
        spec["template"] = json!({"metadata": {"labels": {"app": self.name}}, "spec": self.pod});
        let workload = object("apps/v1", self.kind, self.namespace, self.name, json!({"spec": spec}));
        self.companions.iter().cloned().chain([workload]).collect()
    }
}
