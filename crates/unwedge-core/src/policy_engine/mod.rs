//! What policy engines make of a request. Each reads its policies into [`BackendRule`](crate::cluster::BackendRule)s.
//!
//! Values may be unknown, and nothing is looked up: a rule that needs the network, a signature or other objects is not
//! evaluated.

pub(crate) mod gatekeeper;
pub(crate) mod kyverno;
mod validations;
