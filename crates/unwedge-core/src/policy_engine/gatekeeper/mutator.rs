//! Assign, AssignImage, AssignMetadata and ModifySet: <https://open-policy-agent.github.io/gatekeeper/website/docs/mutation>

use std::rc::Rc;
use std::sync::Arc;

use super::installation::Installation;
use super::location::Location;
use super::matching::{Match, Source, applies_to};
use crate::cel::{self, Stop};
use crate::cluster::{Cluster, Logic, Ruling};
use crate::model::{Image, Object, Operation, Stage};
use crate::policy_engine::validations::OnError;
use crate::request::Request;
use crate::value::{Value, text};

/// Gatekeeper applies its mutators by kind, and then by name.
const KINDS: [(&str, Kind); 4] = [
    ("Assign", Kind::Assign),
    ("AssignImage", Kind::Image),
    ("AssignMetadata", Kind::Metadata),
    ("ModifySet", Kind::Set),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Assign,
    Image,
    Metadata,
    Set,
}

#[derive(Debug)]
pub(super) struct Mutator {
    pub object: Arc<Object>,
    kind: Kind,
    matching: Match,
    location: Location,
}

impl Mutator {
    /// Those that Gatekeeper takes, in its order.
    pub fn all(cluster: &Cluster) -> Vec<Self> {
        let mut all = Vec::new();
        for (name, kind) in KINDS {
            let mut objects: Vec<_> = cluster.of_kind("mutations.gatekeeper.sh", name).collect();
            objects.sort_by_key(|object| &object.id.name);
            all.extend(objects.into_iter().filter_map(|object| Self::read(object, kind)));
        }
        all
    }

    fn read(object: &Arc<Object>, kind: Kind) -> Option<Self> {
        let spec = &object.body["spec"];
        let location = Location::read(spec["location"].str(), &spec["parameters"]["pathTests"])?;
        // Only AssignMetadata may touch metadata, and it only adds.
        if (location.fields().next() == Some("metadata")) != (kind == Kind::Metadata) {
            return None;
        }
        let location = if kind == Kind::Metadata { location.only_if_absent() } else { location };
        Some(Self { object: object.clone(), kind, matching: Match::read(&object.body)?, location })
    }

    fn is_about(&self, request: &Request) -> bool {
        matches!(request.operation, Operation::Create | Operation::Update)
            && !request.kind["group"].str().ends_with(".gatekeeper.sh")
            && self.matching.covers_kind(&request.kind)
            && (self.kind == Kind::Metadata || applies_to(&self.object.body["spec"]["applyTo"], request))
    }

    /// The object after it, if that is another.
    fn apply(&self, cluster: &Cluster, request: &Request, source: Source) -> Result<Option<Value>, Stop> {
        let applies = self.matching.holds(cluster, request, Stage::Mutating, source);
        if applies == Ok(false) || !self.is_about(request) {
            return Ok(None);
        }
        let changed = self.location.set(&request.object, &|old| self.new_value(old, request))?;
        match changed.filter(|object| *object != request.object) {
            Some(object) => applies.map(|_| Some(object)),
            None => Ok(None),
        }
    }

    fn new_value(&self, old: &Value, request: &Request) -> Result<Value, Stop> {
        let parameters = &self.object.body["spec"]["parameters"];
        match (self.kind, old) {
            (Kind::Assign | Kind::Metadata, _) => assigned(&parameters["assign"], request),
            (_, Value::Unknown(unknown)) => Err(Stop::unknown(unknown.what.clone())),
            (Kind::Image, _) => Ok(with_image_parts(old.str(), parameters)),
            (Kind::Set, _) => modified_set(old, parameters),
        }
    }
}

fn assigned(assign: &Value, request: &Request) -> Result<Value, Stop> {
    match assign["fromMetadata"]["field"].str() {
        "namespace" if request.is_cluster_scoped() => Ok("".into()),
        "namespace" => Ok((&request.namespace).into()),
        "name" if request.generates_name => Ok("".into()),
        "name" => Ok(request.object["metadata"]["name"].clone()),
        _ => assign.get("value").cloned().ok_or_else(|| Stop::unevaluated("external data")),
    }
}

fn with_image_parts(image: &str, parameters: &Value) -> Value {
    let (domain, rest) = match image.split_once('/') {
        Some(parts) if Image::parse(image).registry().is_some() => parts,
        _ => ("", image),
    };
    let (path, tag) = rest.split_at(rest.find([':', '@']).unwrap_or(rest.len()));
    let [domain, path, tag] = [("assignDomain", domain), ("assignPath", path), ("assignTag", tag)]
        .map(|(field, own)| parameters[field].as_str().filter(|it| !it.is_empty()).unwrap_or(own));
    text!("{domain}{}{path}{tag}", if domain.is_empty() { "" } else { "/" }).into()
}

fn modified_set(old: &Value, parameters: &Value) -> Result<Value, Stop> {
    let values = parameters["values"]["fromList"].items();
    let is_pruned = parameters["operation"].str() == "prune";
    let mut items = Vec::new();
    for item in old.items() {
        if !is_pruned || lacks(values, item)? {
            items.push(item.clone());
        }
    }
    for value in values {
        if !is_pruned && lacks(&items, value)? {
            items.push(value.clone());
        }
    }
    Ok(if items.is_empty() { Value::Null } else { Value::List(items.into()) })
}

fn lacks(list: &[Value], value: &Value) -> Result<bool, Stop> {
    cel::all_hold(list.iter().map(|item| cel::equal(item, value).map(|is_same| !is_same)))
}

/// `request` once a round of `mutators` leaves it as it was. One can match by a label that a later one adds.
pub(super) fn settled(
    mutators: &[Mutator],
    cluster: &Cluster,
    mut request: Request,
    source: Source,
) -> Result<Request, Stop> {
    for _ in 0..=mutators.len() {
        let before = request.object.clone();
        for mutator in mutators {
            match mutator.apply(cluster, &request, source) {
                Ok(Some(object)) => request = request.with_object(object),
                Err(stop) if source == Source::Generated => return Err(stop),
                // For the request's own object, each mutator's own `Turn` reports what it could not settle.
                Ok(None) | Err(_) => {}
            }
        }
        if request.object == before {
            return Ok(request);
        }
    }
    Err(Stop::unevaluated("mutations that do not settle"))
}

/// One mutator, and what those before it go on to do because of its change.
#[derive(Debug)]
pub(super) struct Turn {
    pub installation: Rc<Installation>,
    pub position: usize,
}

impl Turn {
    fn mutator(&self) -> &Mutator {
        &self.installation.mutators[self.position]
    }
}

impl Logic for Turn {
    fn is_about(&self, _: &Cluster, request: &Request) -> bool {
        self.mutator().is_about(request)
    }

    fn decide(&self, cluster: &Cluster, request: &Request) -> Ruling {
        if !self.installation.heeds(request, Stage::Mutating) {
            return Ruling::Passes;
        }
        let so_far = &self.installation.mutators[..=self.position];
        let changed = match self.mutator().apply(cluster, request, Source::Original) {
            Ok(None) => return Ruling::Passes,
            Ok(Some(object)) => settled(so_far, cluster, request.with_object(object), Source::Original),
            Err(stop) => Err(stop),
        };
        changed
            .map_or_else(|stop| OnError::Pass.ruling(stop, None), |request| Ruling::Mutates(request.object))
    }

    fn may_change(&self, key: &str) -> bool {
        let mutator = self.mutator();
        // A denial that names a whole container may be about a default that the pod gives it.
        matches!(key, "containers" | "initContainers")
            || mutator.location.fields().any(|field| field == key)
            || holds_key(&mutator.object.body["spec"]["parameters"], key)
    }
}

fn holds_key(value: &Value, wanted: &str) -> bool {
    value.items().iter().any(|item| holds_key(item, wanted))
        || value.entries().iter().any(|(key, value)| key == wanted || holds_key(value, wanted))
}
