//! Describes exactly the blocked writes, by resource, namespace and requester, and writes the CEL test for them.

use indexmap::{IndexMap, IndexSet};

use crate::admission::Request;
use crate::cel::quote;
use crate::cluster::{Cluster, Gate, Workload};
use crate::graph::Block;
use crate::model::{ObjectId, Operation};
use crate::value::Text;
use crate::write::{Actor, PodStep, Write};

const ANY_RESOURCE: &str = "*";

/// A set of writes. Nobody outside their namespaces can pass for one of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Exemption {
    /// Its parts.
    pub writes: Vec<ExemptWrite>,
}

/// Whose pods an exemption for one workload's pod reaches.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// All that the same controller makes in that namespace.
    Namespace,
    /// Only those that also have its name and labels.
    Workload,
}

/// Writes by one actor to one resource.
#[derive(Clone, Debug, PartialEq)]
pub struct ExemptWrite {
    /// What they do.
    pub operations: Vec<Operation>,
    /// The resource's API group.
    pub group: Text,
    /// The resource, or `*`.
    pub resource: Text,
    /// The subresource, or nothing.
    pub subresource: Text,
    /// The namespaces; none for a cluster-scoped resource, or for any namespace.
    pub namespaces: Vec<Text>,
    /// The objects' names, which count only for a person's writes.
    pub names: Vec<Text>,
    /// Who makes them.
    pub actor: Actor,
    requester: Option<String>,
    /// The one workload that they are for, if the others in the namespace are left out.
    pub workload: Option<ObjectId>,
    /// The CEL test that tells it from those.
    identity: Option<String>,
}

fn one_of<T: ToString>(field: &str, values: &[T]) -> String {
    match values.iter().map(|value| quote(&value.to_string())).collect::<Vec<_>>().as_slice() {
        [only] => format!("{field} == {only}"),
        quoted => format!("{field} in [{}]", quoted.join(", ")),
    }
}

/// An empty field of the request is absent, and reading it would be an error.
fn if_present(field: &str, values: &[Text]) -> Option<String> {
    (!values.is_empty()).then(|| format!("has({field}) && {}", one_of(field, values)))
}

/// The workload, and a test for the name and labels of what its controller creates in `step`.
fn identity(workload: &Workload, step: PodStep, request: &Request) -> Option<(ObjectId, String)> {
    let field = match step {
        PodStep::Create if !request.object["metadata"]["generateName"].is_null() => {
            "object.metadata.generateName"
        }
        PodStep::Revision => "object.metadata.name",
        _ => return None,
    };
    let id = &workload.object.id;
    let mut tests = vec![format!("has({field}) && {field}.startsWith({})", quote(&format!("{}-", id.name)))];
    let labels = workload.object.body["spec"]["selector"]["matchLabels"].entries();
    if !labels.is_empty() {
        tests.push("has(object.metadata.labels)".into());
    }
    for (key, value) in labels {
        let (key, value) = (quote(key), quote(value.str()));
        tests.push(format!("{key} in object.metadata.labels && object.metadata.labels[{key}] == {value}"));
    }
    Some((id.clone(), tests.join(" && ")))
}

impl Exemption {
    /// The writes of `blocks` that can be told from others; none if there are none.
    pub(super) fn of<'a>(
        cluster: &Cluster,
        blocks: impl Iterator<Item = &'a Block>,
        reach: Reach,
    ) -> Option<Self> {
        let mut groups: IndexMap<_, (IndexSet<Operation>, IndexSet<Text>)> = IndexMap::new();
        for Block { request, write, gate, .. } in blocks {
            let actor = write.actor(cluster);
            let name = request.name.as_str().filter(|_| actor == Actor::Person);
            let requester = match (&actor, request.user["username"].as_str()) {
                (Actor::Person, _) if name.is_some() => None,
                (Actor::Kubelet, _) => Some("'system:nodes' in request.userInfo.groups".to_owned()),
                (Actor::NewKubelet, _) => {
                    Some("'system:bootstrappers' in request.userInfo.groups".to_owned())
                }
                (Actor::Person | Actor::Stranger, _) | (_, None) => continue,
                (_, Some(user)) => Some(format!("request.userInfo.username == {}", quote(user))),
            };
            let own = match write {
                Write::Pod(id, step) if reach == Reach::Workload => identity(&cluster[*id], *step, request),
                _ => None,
            };
            // A policy that refuses the namespace controller does so in any namespace that somebody has been allowed to
            // delete, and for more kinds than the input shows. A webhook is down only with its own.
            let empties = matches!(gate, Gate::Policy(_))
                && actor == Actor::NAMESPACE_CONTROLLER
                && request.operation == Operation::Delete;
            let (group, resource, namespace) = if empties {
                ("", ANY_RESOURCE, "")
            } else {
                (&*request.group, &*request.resource, &*request.namespace)
            };
            let key = (group, resource, &request.subresource, namespace, requester, actor, own);
            let (operations, names) = groups.entry(key).or_default();
            operations.insert(request.operation);
            names.extend(name.map(Text::from));
        }
        let mut writes: Vec<ExemptWrite> = Vec::new();
        for ((group, resource, subresource, namespace, requester, actor, own), (operations, names)) in groups
        {
            let (workload, identity) = own.unzip();
            let write = ExemptWrite {
                operations: operations.into_iter().collect(),
                group: group.into(),
                resource: resource.into(),
                subresource: subresource.clone(),
                namespaces: Vec::from_iter((!namespace.is_empty()).then(|| namespace.into())),
                names: names.into_iter().collect(),
                actor,
                requester,
                workload,
                identity,
            };
            match writes.iter_mut().find(|other| other.differs_only_in_namespace(&write)) {
                Some(other) => other.namespaces.extend(write.namespaces),
                None => writes.push(write),
            }
        }
        (!writes.is_empty()).then_some(Self { writes })
    }

    /// The CEL test that holds of these writes.
    pub fn test(&self) -> String {
        match self.writes.as_slice() {
            [only] => only.test(),
            all => all.iter().map(|write| format!("({})", write.test())).collect::<Vec<_>>().join(" || "),
        }
    }

    /// The expression of a `matchConditions` entry that skips these writes.
    pub fn condition(&self) -> String {
        format!("!({})", self.test())
    }
}

impl ExemptWrite {
    fn differs_only_in_namespace(&self, other: &Self) -> bool {
        self.resource == other.resource
            && self.namespaces.is_empty() == other.namespaces.is_empty()
            && *other == Self { namespaces: other.namespaces.clone(), ..self.clone() }
    }

    fn test(&self) -> String {
        let (group, resource) = (quote(&self.group), quote(&self.resource));
        let subresource = Vec::from_iter((!self.subresource.is_empty()).then(|| self.subresource.clone()));
        let parts = [
            Some(one_of("request.operation", &self.operations)),
            (self.resource != ANY_RESOURCE).then(|| {
                format!("request.resource.group == {group} && request.resource.resource == {resource}")
            }),
            Some(
                if_present("request.subResource", &subresource).unwrap_or("!has(request.subResource)".into()),
            ),
            if_present("request.namespace", &self.namespaces),
            if_present("request.name", &self.names),
            self.requester.clone(),
            self.identity.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" && ")
    }
}
