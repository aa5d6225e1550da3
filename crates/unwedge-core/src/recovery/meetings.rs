//! Asks admission about each write once. Making the object is the costly part, so that waits for a rule to fit.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::address::Address;
use super::{Recovery, Write};
use crate::admission::{Admission, Outcome, Request};
use crate::cluster::Gate;

/// The gates that do not skip a write, in the order of [`Cluster::gates`](crate::cluster::Cluster::gates).
pub(crate) type Meetings = Rc<[(Gate, Outcome)]>;

/// An address, and whether it is outside any namespace.
type ScopedAddress = (Address, bool);

/// What has been asked so far. Writes are given by number.
#[derive(Default)]
pub(super) struct Answers {
    concerned: RefCell<FxHashMap<ScopedAddress, Rc<[Gate]>>>,
    requests: RefCell<FxHashMap<usize, Rc<Request>>>,
    meetings: RefCell<FxHashMap<usize, Meetings>>,
}

impl Recovery<'_> {
    /// The gates whose rules cover the operation and resource of `write`.
    pub(crate) fn concerned(&self, write: &Write) -> Rc<[Gate]> {
        let cluster = self.cluster;
        let namespace = write.namespace(cluster);
        let find = |(address, _): &ScopedAddress| {
            let request = address.bare_request(cluster, namespace);
            let admission = Admission::new(cluster, &request);
            cluster.gates().filter(|gate| admission.could_meet(*gate)).collect()
        };
        let key = (write.address(cluster), namespace.is_empty());
        self.answers.concerned.borrow_mut().entry(key).or_insert_with_key(find).clone()
    }

    /// The gates that `write` meets, whether they are registered at the moment or not.
    pub(crate) fn meets(&self, write: Write) -> Meetings {
        self.meetings_of(self.writes.number(write))
    }

    pub(super) fn request_of(&self, write: usize) -> Rc<Request> {
        let make = || Rc::new(self.writes.value(write).request(self.cluster));
        self.answers.requests.borrow_mut().entry(write).or_insert_with(make).clone()
    }

    pub(super) fn meetings_of(&self, write: usize) -> Meetings {
        let find = || {
            let concerned = self.concerned(&self.writes.value(write));
            if concerned.is_empty() {
                return Meetings::default();
            }
            let request = self.request_of(write);
            let admission = Admission::new(self.cluster, &request);
            let outcomes = concerned.iter().map(|gate| (*gate, admission.outcome(*gate)));
            outcomes.filter(|(_, outcome)| !matches!(outcome, Outcome::Skipped(_))).collect()
        };
        self.answers.meetings.borrow_mut().entry(write).or_insert_with(find).clone()
    }

    /// What happens to `write` at `gate`, unless that skips it.
    pub(super) fn outcome_at(&self, write: usize, gate: Gate) -> Option<Outcome> {
        let meetings = self.meetings_of(write);
        let found = meetings.binary_search_by_key(&gate, |(met, _)| *met).ok()?;
        Some(meetings[found].1.clone())
    }
}
