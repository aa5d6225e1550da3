//! What a module reads as `input.review`. Hundreds of constraints ask about one request in a row, so the last one is kept.

use std::cell::RefCell;
use std::rc::Rc;

use super::stand_ins::StandIn;
use crate::admission::namespace_object;
use crate::cluster::Cluster;
use crate::model::Stage;
use crate::request::Request;
use crate::value::{Text, Value};

thread_local! {
    static LAST: RefCell<Option<Rc<Review>>> = const { RefCell::new(None) };
}

pub(super) struct Review {
    /// CEL's `request`. Each `Request` makes its own once, so that tells them apart.
    source: Value,
    namespace: Value,
    pub value: Value,
    /// The interpreter's form of `value`, by the ending that its unknown strings were given.
    filled: RefCell<Vec<(Text, regorus::Value)>>,
}

impl Review {
    /// In a deletion, `object` is the old object.
    pub fn of(cluster: &Cluster, request: &Request, with_namespace: bool) -> Rc<Self> {
        let source = request.bindings(Stage::Validating).value("request");
        let namespace = Value::from(with_namespace.then(|| namespace_object(cluster, request)));
        let is_it = |last: &Rc<Self>| last.source.is_same_map_as(source) && last.namespace == namespace;
        let review = LAST.take().filter(is_it).unwrap_or_else(|| {
            let value = source
                .with("uid", Value::unknown_text("the request's uid", ""))
                .with("object", request.object.or(&request.old_object))
                .with("oldObject", &request.old_object)
                .with("namespaceObject", &namespace);
            Rc::new(Self {
                source: source.clone(),
                namespace: namespace.clone(),
                value,
                filled: RefCell::default(),
            })
        });
        LAST.set(Some(review.clone()));
        review
    }

    pub fn filled(&self, stand_in: StandIn<'_>) -> regorus::Value {
        let StandIn::Ending(ending) = stand_in else { return stand_in.fill_review(&self.value) };
        let mut filled = self.filled.borrow_mut();
        let at = filled.iter().position(|(known, _)| known == ending).unwrap_or_else(|| {
            filled.push((ending.into(), stand_in.fill_review(&self.value)));
            filled.len() - 1
        });
        filled[at].1.clone()
    }
}
