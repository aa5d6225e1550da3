//! Asks admission about each write once. Making the object is the costly part, so that waits for a rule to fit.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Write;
use super::address::Address;
use crate::admission::{Admission, Outcome, Request};
use crate::cluster::{Cluster, Gate};
use crate::model::Operator;
use crate::value::Text;

/// The gates that do not skip a write, in the order of [`Cluster::gates`].
pub(crate) type Matches = Rc<[(Gate, Outcome)]>;

/// An address, and whether it is outside any namespace.
type ScopedAddress = (Address, bool);

/// Fewer gates than this are tried sooner than they are indexed.
const MANY_GATES: usize = 32;

/// Gates by a label that a Namespace needs in order to be selected; under none, those that need no one label.
type ByLabel = FxHashMap<Option<(Text, Text)>, Vec<Gate>>;

fn by_label(cluster: &Cluster, gates: &[Gate]) -> ByLabel {
    let mut index = ByLabel::default();
    for gate in gates {
        let mut terms = cluster.webhook(*gate).into_iter().flat_map(|it| &it.spec.namespace_selector.terms);
        let labels = match terms.find(|term| term.operator == Operator::In) {
            Some(term) => term.values.iter().map(|value| Some((term.key.clone(), value.clone()))).collect(),
            None => vec![None],
        };
        labels.into_iter().for_each(|label| index.entry(label).or_default().push(*gate));
    }
    index
}

/// What admission has answered so far, in one cluster.
#[derive(Debug, Default)]
pub(crate) struct Outcomes {
    by_rules: RefCell<FxHashMap<ScopedAddress, Rc<[Gate]>>>,
    by_labels: RefCell<FxHashMap<ScopedAddress, ByLabel>>,
    requests: RefCell<FxHashMap<Write, Rc<Request>>>,
    matches: RefCell<FxHashMap<Write, Matches>>,
}

impl Outcomes {
    /// The gates whose rules cover the operation and resource of `write`.
    pub fn with_a_rule_for(&self, cluster: &Cluster, write: &Write) -> Rc<[Gate]> {
        let namespace = write.namespace(cluster);
        let find = |(address, _): &ScopedAddress| {
            let request = address.bare_request(cluster, namespace);
            let admission = Admission::new(cluster, &request);
            cluster.gates().filter(|gate| admission.could_meet(*gate)).collect()
        };
        let key = (write.address(cluster), namespace.is_empty());
        self.by_rules.borrow_mut().entry(key).or_insert_with_key(find).clone()
    }

    /// The same, without some that do not select its namespace.
    pub fn candidates(&self, cluster: &Cluster, write: &Write) -> Rc<[Gate]> {
        let (gates, namespace) = (self.with_a_rule_for(cluster, write), write.namespace(cluster));
        let is_on_namespace = matches!(write, Write::Object(write) if write.id.is_core("Namespace"));
        if gates.len() < MANY_GATES || namespace.is_empty() || is_on_namespace {
            return gates;
        }
        let mut indexes = self.by_labels.borrow_mut();
        let index =
            indexes.entry((write.address(cluster), false)).or_insert_with(|| by_label(cluster, &gates));
        if index.get(&None).is_some_and(|general| general.len() == gates.len()) {
            return gates;
        }
        let labels = cluster.namespace_labels(namespace);
        let labels = labels.entries().iter().map(|(key, value)| Some((key.clone(), value.str().into())));
        let found: BTreeSet<Gate> =
            labels.chain([None]).filter_map(|label| index.get(&label)).flatten().copied().collect();
        found.into_iter().collect()
    }

    pub fn request(&self, cluster: &Cluster, write: &Write) -> Rc<Request> {
        let mut requests = self.requests.borrow_mut();
        requests.entry(write.clone()).or_insert_with(|| Rc::new(write.request(cluster))).clone()
    }

    /// The gates that `write` meets, whether they are registered at the moment or not.
    pub fn of(&self, cluster: &Cluster, write: &Write) -> Matches {
        let find = || {
            let (gates, request) = (self.candidates(cluster, write), self.request(cluster, write));
            let admission = Admission::new(cluster, &request);
            let outcomes = gates.iter().map(|gate| (*gate, admission.outcome(*gate)));
            outcomes.filter(|(_, outcome)| !matches!(outcome, Outcome::Skipped(_))).collect()
        };
        self.matches.borrow_mut().entry(write.clone()).or_insert_with(find).clone()
    }

    /// For each write asked about so far: its namespace, and the gates with a rule for it.
    pub fn asked(&self, cluster: &Cluster) -> Vec<(Text, Rc<[Gate]>)> {
        let describe =
            |write: &Write| (write.namespace(cluster).clone(), self.with_a_rule_for(cluster, write));
        self.matches.borrow().keys().map(describe).collect()
    }

    /// The rules that were not evaluated for some write asked about so far, each with a reason.
    pub fn unevaluated(&self) -> BTreeMap<Gate, Text> {
        let mut found = BTreeMap::new();
        for (gate, outcome) in self.matches.borrow().values().flat_map(|matches| matches.iter()) {
            if let Outcome::NotEvaluated(why) = outcome {
                let known: &mut Text = found.entry(*gate).or_insert_with(|| why.clone());
                *known = why.min(known).clone();
            }
        }
        found
    }

    /// What happens to `write` at `gate`, unless that skips it.
    pub fn at(&self, cluster: &Cluster, write: &Write, gate: Gate) -> Option<Outcome> {
        outcome_in(&self.of(cluster, write), gate).cloned()
    }
}

/// What happens at `gate`, unless that skips the write.
pub(crate) fn outcome_in(matches: &Matches, gate: Gate) -> Option<&Outcome> {
    Some(&matches[matches.binary_search_by_key(&gate, |(met, _)| *met).ok()?].1)
}
