//! A finalizer's controllers, where the roles in the input leave room for another.

use std::cell::LazyCell;

use super::guessed;
use crate::cluster::{Cluster, Guess};
use crate::derive::claim::{About, Claim, What};
use crate::derive::kubernetes::finalizers::{outlasts, possible_controllers};
use crate::derive::kubernetes::rbac::Rights;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let rights = LazyCell::new(|| Rights::new(cluster));
    let updaters = LazyCell::new(|| rights.updaters(cluster));
    let mut claims = Vec::new();
    for (id, finalizer) in cluster.finalizers.iter_enumerated() {
        let object = &finalizer.object;
        let all = possible_controllers(cluster, &updaters, object);
        // An operator comes with its definitions, or with a role that names them.
        let is_operator_shown =
            all.iter().any(|it| it.is_named) || cluster.crd(&object.group, &object.kind).is_some();
        let may_another = all
            .iter()
            .any(|it| outlasts(cluster, it, object) && !finalizer.controllers.contains(&it.workload));
        if !is_operator_shown || may_another || cluster.settings.has_unread_parts {
            let (about, site) = (About::Finalizer(id), Some(finalizer.site.clone()));
            claims.push(Claim { about, what: What::IsInDoubt, site, basis: guessed(Guess::Finalizer(id)) });
        }
    }
    claims
}
