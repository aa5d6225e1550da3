//! What Kyverno writes in CEL: the kinds of `policies.kyverno.io`, and a rule's `validate.cel`.

mod autogen;
mod classic;
mod exceptions;
mod form;
mod policy;

use std::rc::Rc;

pub(crate) use self::autogen::is_about_pods_alone;
pub(super) use self::classic::Validation;
use self::policy::Policy;
pub(super) use self::policy::acts_in_admission;
use super::Settings;
use crate::cluster::{Cluster, Logic};
use crate::model::Object;

/// What a policy of `policies.kyverno.io` does; none if it neither denies nor changes a write.
pub(super) fn logic(cluster: &Cluster, settings: &Settings, policy: &Object) -> Option<Rc<dyn Logic>> {
    Some(Rc::new(Policy::read(cluster, settings, policy)?))
}

#[cfg(test)]
mod tests;
