//! ExpansionTemplates, by which a workload is judged as the pod that it would make:
//! <https://open-policy-agent.github.io/gatekeeper/website/docs/expansion>

use super::installation::Installation;
use super::matching::{Source, applies_to};
use super::mutator;
use crate::cel::Stop;
use crate::cluster::Cluster;
use crate::model::resources;
use crate::request::Request;
use crate::value::{Path, Text, Value, text};
use crate::{list, map};

/// What is generated is expanded in turn, and templates can form a cycle.
const MOST_GENERATED: usize = 30;

#[derive(Debug)]
pub(super) struct Expansion {
    pub apply_to: Value,
    source: Path,
    kind: Value,
    /// Takes the place of each constraint's own, unless it is empty.
    action: Text,
}

impl Expansion {
    pub fn all(cluster: &Cluster) -> Vec<Self> {
        let specs =
            cluster.of_kind("expansion.gatekeeper.sh", "ExpansionTemplate").map(|it| &it.body["spec"]);
        let read = |spec: &Value| Self {
            apply_to: spec["applyTo"].clone(),
            source: Path::of(spec["templateSource"].str()),
            kind: spec["generatedGVK"].with("group", spec["generatedGVK"]["group"].or("")),
            action: spec["enforcementAction"].str().into(),
        };
        specs.map(read).collect()
    }

    /// Whether a violation in what it generates is a denial.
    pub fn denies(&self, constraint_is_enforced: bool) -> bool {
        if self.action.is_empty() { constraint_is_enforced } else { self.action == "deny" }
    }

    /// The request in which Gatekeeper reviews what `parent` generates.
    fn expand(&self, parent: &Request) -> Result<Request, Stop> {
        let owner = parent.object.or(&parent.old_object);
        let template @ Value::Map(_) = owner.at(&self.source) else {
            return Err(Stop::unevaluated(text!("{}, which the object does not show", self.source)));
        };
        let [group, version, kind] = ["group", "version", "kind"].map(|part| self.kind[part].str());
        let owner_name = &owner["metadata"]["name"];
        let name = match owner_name.as_str() {
            Some(name) => text!("{name}-{kind}").to_lowercase().into(),
            None => owner_name.clone(),
        };
        let reference = map! { "apiVersion" => &owner["apiVersion"], "kind" => &owner["kind"], "name" => owner_name, "uid" => "" };
        let metadata = template["metadata"]
            .with("name", &name)
            .with("namespace", Some(&parent.namespace).filter(|it| !it.is_empty()))
            .with("ownerReferences", list![reference]);
        let object = template
            .with("apiVersion", resources::api_version(group, version))
            .with("kind", kind)
            .with("metadata", metadata);
        Ok(Request {
            kind: self.kind.clone(),
            name,
            user: map! {},
            old_object: Value::Null,
            generates_name: false,
            ..parent.with_object(object)
        })
    }
}

/// All that is generated from `request`, after the mutators, each with the template that generates it.
pub(super) fn generated<'a>(
    installation: &'a Installation,
    cluster: &Cluster,
    request: &Request,
) -> Vec<(&'a Expansion, Result<Request, Stop>)> {
    let children = |parent: &Request| -> Vec<_> {
        let mutated =
            |made: Request| mutator::settled(&installation.mutators, cluster, made, Source::Generated);
        let expansions = installation.expansions.iter().filter(|it| applies_to(&it.apply_to, parent));
        expansions.map(|it| (it, it.expand(parent).and_then(mutated))).collect()
    };
    let mut all = children(request);
    for next in 0..MOST_GENERATED {
        if let Some((_, Ok(parent))) = all.get(next) {
            all.extend(children(parent));
        }
    }
    all
}
