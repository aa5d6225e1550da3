//! What Kyverno writes in CEL: the kinds of `policies.kyverno.io`, and a rule's `validate.cel`.

use std::rc::Rc;

use super::Settings;
use crate::cluster::{Cluster, Logic, Ruling};
use crate::model::Object;
use crate::request::Request;
use crate::value::Path;

/// What a policy of `policies.kyverno.io` does; none if it neither denies nor changes a write.
pub(super) fn logic(_cluster: &Cluster, _settings: &Settings, _policy: &Object) -> Option<Rc<dyn Logic>> {
    None
}

/// The `validate.cel` of a rule, with its `celPreconditions`.
#[derive(Debug)]
pub(super) struct Validation;

impl Validation {
    /// Reads the rule at `path` of `policy`.
    pub fn read(_policy: &Object, _path: &Path) -> Self {
        Self
    }

    /// `template` is where the object holds its pod template, if the rule is one about pods that autogen has extended.
    pub fn decide(&self, _cluster: &Cluster, _request: &Request, _template: Option<&Path>) -> Ruling {
        Ruling::NotEvaluated("it is written in CEL".into())
    }
}
