//! Works out what a resource profile says about one object.

use std::sync::Arc;

use super::template::fill;
use super::{
    Namespaces, NodeFacts, Program, Reach, ResourceProfile, RouteFacts, ScaleFacts, SecretFacts, VolumeFacts,
};
use crate::cel::Bindings;
use crate::map;
use crate::model::Object;
use crate::value::{Text, Value};

/// Under these keys an empty string means something.
const MAY_BE_EMPTY: [&str; 7] =
    ["labels", "matchLabels", "annotations", "selector", "nodeSelector", "storageClass", "storageClassName"];

/// One entry of a profile's `facts`, filled in for one object.
#[derive(Debug)]
pub(crate) struct Request {
    pub profile: Arc<ResourceProfile>,
    pub object: Arc<Object>,
    pub namespaces: Option<Namespaces>,
    pub makes: Value,
    pub advice: Option<Text>,
    pub secrets: Vec<SecretFacts>,
    pub routes: Vec<RouteFacts>,
    pub scales: Option<ScaleFacts>,
    pub nodes: Option<NodeFacts>,
    pub allows_traffic: Option<Reach>,
    pub fills_volumes: Option<VolumeFacts>,
    pub attaches: Option<bool>,
    pub gets_ca: bool,
}

impl ResourceProfile {
    /// The variables that all of its objects share. `of_kind` gives the objects of a kind in its groups.
    pub(crate) fn shared_variables<'a>(
        &self,
        operator: Option<&Program>,
        of_kind: impl Fn(&str) -> Vec<&'a Object>,
    ) -> Bindings {
        let mut bindings = Bindings::default();
        for name in ["env", "flags"] {
            bindings.bind(name, Ok(operator.map_or(map! {}, |program| program.variable(name))));
        }
        for related in &self.reads {
            let Some(name) = &related.variable else { continue };
            let objects = related.kinds.iter().flat_map(|kind| of_kind(kind));
            bindings.bind(name, Ok(objects.map(Object::as_stored).collect()));
        }
        bindings
    }

    /// What `object` asks of its operator.
    pub(crate) fn requests(
        self: &Arc<Self>,
        object: &Arc<Object>,
        shared: &Bindings,
    ) -> Result<Vec<Request>, String> {
        let spec = without_blanks(&object.body["spec"]).or(map! {});
        let mut bindings = shared
            .clone()
            .with("object", &object.body)
            .with("spec", spec)
            .with("name", &object.id.name)
            .with("ns", &object.id.namespace);
        for (name, template) in self.variables.entries() {
            let value = fill(template, &bindings)?;
            bindings.bind(name, Ok(value));
        }
        let mut requests = Vec::new();
        for facts in &self.facts {
            if facts.when.holds(&bindings)? {
                requests.push(Request {
                    profile: self.clone(),
                    object: object.clone(),
                    namespaces: facts.namespaces.filled("namespaces", &bindings)?,
                    makes: fill(&facts.makes.written, &bindings)?,
                    advice: facts.advice.clone(),
                    secrets: facts.secrets.items("secrets", &bindings)?,
                    routes: facts.routes.items("routes", &bindings)?,
                    scales: facts.scales.filled("scales", &bindings)?,
                    nodes: facts.nodes.filled("nodes", &bindings)?,
                    allows_traffic: facts.allows_traffic.filled("allowsTraffic", &bindings)?,
                    fills_volumes: facts.fills_volumes.filled("fillsVolumes", &bindings)?,
                    attaches: facts.attaches.filled("attaches", &bindings)?,
                    gets_ca: facts.gets_ca.filled("getsCa", &bindings)? == Some(true),
                });
            }
        }
        Ok(requests)
    }
}

/// Charts write `serviceAccountName: ""` for what is not set, and an operator reads it so.
fn without_blanks(value: &Value) -> Value {
    match value {
        Value::Text(text) if text.is_empty() => Value::Null,
        Value::List(items) => items.iter().map(|it| without_blanks(it).or(it)).collect(),
        Value::Map(entries) => Value::map(entries.iter().map(|(key, it)| {
            (key.clone(), if MAY_BE_EMPTY.contains(&key.as_str()) { it.clone() } else { without_blanks(it) })
        })),
        other => other.clone(),
    }
}
