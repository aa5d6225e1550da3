//! The Pod Security Standards: <https://kubernetes.io/docs/concepts/security/pod-security-standards/>
//!
//! Each check and the versions at which it changed are in
//! <https://github.com/kubernetes/pod-security-admission/tree/master/policy>.

mod baseline;
mod restricted;

use super::Container;
use crate::value::{Path, Value, text};

/// A field, and what it has that a level forbids.
pub(crate) type Violation = (Path, &'static str);

/// A level that forbids something.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Level {
    Baseline,
    Restricted,
}

/// One thing that a level asks for.
pub(crate) struct Control {
    /// As the standards call it.
    pub name: &'static str,
    pub check: fn(&Pod<'_>) -> Option<Violation>,
}

/// A pod under review.
pub(crate) struct Pod<'a> {
    pub spec: &'a Value,
    pub annotations: &'a Value,
    /// The minor version of the server.
    pub server: u16,
    /// That whose rules apply: the server's, unless the Namespace pins an older one.
    pub rules: u16,
}

impl Level {
    pub fn controls(self) -> impl Iterator<Item = &'static Control> {
        baseline::CONTROLS.iter().chain(restricted::CONTROLS.iter().filter(move |_| self == Self::Restricted))
    }
}

impl Pod<'_> {
    /// The first container whose `field` passes `test`.
    fn in_field(&self, field: &str, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        Some((Container::all_in(self.spec).find(|it| test(&it.body[field]))?.path().key(field), uses))
    }

    /// The first container whose security context does.
    fn in_containers(&self, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        self.in_field("securityContext", uses, test)
    }

    /// The same, or the pod's own context. That one counts even if each container overrides it.
    fn in_any_context(&self, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        if test(&self.spec["securityContext"]) {
            return Some((Path::of("spec.securityContext"), uses));
        }
        self.in_containers(uses, test)
    }

    fn in_volumes(&self, uses: &'static str, test: impl Fn(&Value) -> bool) -> Option<Violation> {
        Some((Path::of("spec.volumes").index(self.spec["volumes"].items().iter().position(test)?), uses))
    }

    /// From 1.35 the rules allow more to a pod whose root is not the node's.
    fn has_own_users(&self) -> bool {
        self.rules >= 35 && self.spec["hostUsers"] == false.into()
    }

    fn with_unmasked_proc(&self) -> Option<Violation> {
        self.in_containers("an unmasked /proc", |it| it["procMount"].str() == "Unmasked")
    }

    /// The seccomp profile that an annotation gives the pod, or one container of it.
    fn annotated_seccomp(&self, container: Option<Container<'_>>) -> &Value {
        match container.map(|it| it.body["name"].str()) {
            Some(name) => &self.annotations[&text!("container.seccomp.security.alpha.kubernetes.io/{name}")],
            None => &self.annotations["seccomp.security.alpha.kubernetes.io/pod"],
        }
    }

    /// Before 1.27 the server copies those annotations into the fields.
    fn copies_seccomp_annotations(&self) -> bool {
        self.server < 27
    }
}

fn adds_other_than(context: &Value, allowed: &[&str]) -> bool {
    context["capabilities"]["add"].items().iter().any(|it| !allowed.contains(&it.str()))
}
