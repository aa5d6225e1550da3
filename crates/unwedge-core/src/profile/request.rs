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
        let mut bindings = shared
            .clone()
            .with("object", &object.body)
            .with("spec", object.body["spec"].or(map! {}))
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
                    gets_ca: facts.gets_ca.filled("getsCa", &bindings)? == Some(true),
                });
            }
        }
        Ok(requests)
    }
}
