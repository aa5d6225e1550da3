//! Writes the CEL test for exactly the blocked writes: resource, namespace and requester.

use indexmap::{IndexMap, IndexSet};

use crate::cel::quote;
use crate::cluster::Cluster;
use crate::recovery::{Actor, Block};

/// A test for a set of writes, and the same in words.
pub(super) struct Described {
    pub test: String,
    pub words: String,
    pub claimants: String,
}

fn one_of(field: &str, values: &IndexSet<String>) -> String {
    let quoted: Vec<String> = values.iter().map(|value| quote(value)).collect();
    if let [only] = quoted.as_slice() {
        format!("{field} == {only}")
    } else {
        format!("{field} in [{}]", quoted.join(", "))
    }
}

/// An empty field of the request is absent, and reading it would be an error.
fn optional(field: &str, value: &str) -> String {
    if value.is_empty() {
        format!("!has({field})")
    } else {
        format!("has({field}) && {field} == {}", quote(value))
    }
}

/// None of these is a value that the requester can choose, except the name of an object in the namespace.
pub(super) fn describe<'a>(cluster: &Cluster, blocks: impl Iterator<Item = &'a Block>) -> Option<Described> {
    let mut groups: IndexMap<_, (IndexSet<String>, IndexSet<String>)> = IndexMap::new();
    for block in blocks {
        let (request, actor) = (&block.request, block.write.actor(cluster));
        let name = request.name.as_str().filter(|_| actor == Actor::Person);
        let requester = match (&actor, request.user["username"].as_str()) {
            (Actor::Person, _) if name.is_some() => None,
            (Actor::Kubelet, _) => Some("'system:nodes' in request.userInfo.groups".to_owned()),
            (Actor::NewKubelet, _) => Some("'system:bootstrappers' in request.userInfo.groups".to_owned()),
            (Actor::Person | Actor::Stranger, _) | (_, None) => continue,
            (_, Some(user)) => Some(format!("request.userInfo.username == {}", quote(user))),
        };
        let key = (
            request.group.clone(),
            request.resource.clone(),
            request.subresource.clone(),
            request.namespace.clone(),
            requester,
            actor,
        );
        let (operations, names) = groups.entry(key).or_default();
        operations.insert(request.operation.to_string());
        names.extend(name.map(str::to_owned));
    }
    let (mut tests, mut words, mut claimants) = (Vec::new(), Vec::new(), IndexSet::new());
    for ((group, resource, subresource, namespace, requester, actor), (operations, names)) in &groups {
        let mut parts = vec![
            one_of("request.operation", operations),
            format!(
                "request.resource.group == {} && request.resource.resource == {}",
                quote(group),
                quote(resource)
            ),
            optional("request.subResource", subresource),
        ];
        parts.extend((!namespace.is_empty()).then(|| optional("request.namespace", namespace)));
        parts.extend(
            (!names.is_empty()).then(|| format!("has(request.name) && {}", one_of("request.name", names))),
        );
        parts.extend(requester.clone());
        tests.push(parts.join(" && "));

        let list = |items: &IndexSet<String>, separator| {
            items.iter().map(String::as_str).collect::<Vec<_>>().join(separator)
        };
        let part = if subresource.is_empty() { String::new() } else { format!("/{subresource}") };
        let named = if names.is_empty() { String::new() } else { format!(" named {}", list(names, ", ")) };
        let place = if namespace.is_empty() || resource == "namespaces" {
            String::new()
        } else {
            format!(" in {namespace}")
        };
        let by = if requester.is_some() { format!(" by {}", actor.name()) } else { String::new() };
        words.push(format!("{} {resource}{part}{named}{place}{by}", list(operations, "/")));
        claimants.insert(match actor {
            Actor::Person => format!("whoever may write {resource}{place}"),
            // One controller account makes everybody's pods, so the namespace is the boundary.
            _ if matches!(
                resource.as_str(),
                "pods" | "replicasets" | "controllerrevisions" | "persistentvolumeclaims"
            ) && subresource.is_empty() =>
            {
                format!("whoever may create a workload{place}")
            }
            _ => actor.name(),
        });
    }
    let test = if tests.len() == 1 {
        tests.pop()?
    } else {
        tests.iter().map(|test| format!("({test})")).reduce(|a, b| format!("{a} || {b}"))?
    };
    Some(Described {
        test,
        words: words.join("; "),
        claimants: claimants.into_iter().collect::<Vec<_>>().join(", and "),
    })
}
