//! The variables that every rule has: <https://kyverno.io/docs/policy-types/cluster-policy/variables/#pre-defined-variables>

use super::autogen::template_in;
use super::kinds::POD_CONTROLLERS;
use crate::map;
use crate::model::{Image, Operation, Stage};
use crate::request::Request;
use crate::value::{Path, Value, text};

/// `request`, with these objects. A null one is there all the same.
pub(super) fn request(
    request: &Request,
    stage: Stage,
    operation: Operation,
    [object, old_object]: [&Value; 2],
) -> Value {
    let resource =
        map! { "group" => &request.group, "version" => &request.version, "resource" => &request.resource };
    let roles = Value::opaque("the roles of whoever makes the write");
    let present = map! {
        "operation" => operation.to_string(),
        "kind" => &request.kind,
        "resource" => &resource,
        "requestKind" => &request.kind,
        "requestResource" => resource,
        "subResource" => (!request.subresource.is_empty()).then_some(&request.subresource),
        "name" => (stage == Stage::Validating || !request.generates_name).then_some(&request.name),
        "namespace" => (!request.namespace.is_empty()).then_some(&request.namespace),
        "userInfo" => &request.user,
        "roles" => &roles,
        "clusterRoles" => roles,
        "dryRun" => request.dry_run,
        "uid" => Value::unknown_text("the request's uid", ""),
    };
    let objects = [("object".into(), object.clone()), ("oldObject".into(), old_object.clone())];
    Value::Map(objects.into_iter().chain(present.entries().iter().cloned()).collect())
}

/// The namespace (0) or the name (1) of the ServiceAccount that makes `request`; empty for another user.
pub(super) fn service_account(request: &Request, part: usize) -> Value {
    match request.user.first_unknown().filter(|_| request.user["username"].as_str().is_none()) {
        Some(unknown) => Value::opaque(&unknown.what),
        None => {
            let account = request.user["username"].str().strip_prefix("system:serviceaccount:");
            account.and_then(|it| it.split(':').nth(part)).unwrap_or_default().into()
        }
    }
}

/// The parts of each container's image, by the list and the name of the container. None if there is no container.
pub(super) fn images(request: &Request, object: &Value, default_registry: &str) -> Option<Value> {
    let pod = template_in(request, &POD_CONTROLLERS.map(|(_, kind)| kind)).cloned().unwrap_or_default();
    let spec = &object.at(&pod)["spec"];
    if let Some(unknown) = spec.other_keys().or(if let Value::Unknown(it) = spec { Some(it) } else { None }) {
        return Some(Value::opaque(&unknown.what));
    }
    let of_list = |list: &str| {
        let containers = spec[list].items().iter().enumerate().map(|(at, container)| {
            let pointer = pointer(&pod.key("spec").key(list).index(at).key("image"));
            (
                container["name"].str().into(),
                parts(&container["image"], default_registry).with("jsonPointer", pointer),
            )
        });
        (list.into(), Value::from((!spec[list].items().is_empty()).then(|| Value::map(containers))))
    };
    Some(Value::map(["containers", "initContainers", "ephemeralContainers"].map(of_list)))
        .filter(|it| !it.entries().is_empty())
}

fn pointer(path: &Path) -> String {
    format!("/{path}").replace(['.', '['], "/").replace(']', "")
}

fn parts(written: &Value, default_registry: &str) -> Value {
    let Some(reference) = written.as_str() else {
        return Value::map([]).open("an image that is not known", &[]);
    };
    let (image, digest) = (Image::parse(reference), reference.split_once('@').map(|(_, digest)| digest));
    let registry = image.registry().unwrap_or(default_registry);
    let path = image.registry().map_or(image.path, |host| &image.path[host.len() + 1..]);
    let tag = if image.tag.is_empty() && digest.is_none() { "latest" } else { image.tag };
    let with_tag = text!("{registry}/{path}:{tag}");
    map! {
        "registry" => registry,
        "path" => path,
        "name" => image.name(),
        "tag" => (!tag.is_empty()).then_some(tag),
        "digest" => digest,
        "reference" => digest.map_or(with_tag.clone(), |digest| text!("{registry}/{path}@{digest}")),
        "referenceWithTag" => with_tag,
    }
}
