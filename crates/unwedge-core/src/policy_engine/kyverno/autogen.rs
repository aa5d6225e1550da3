//! Which pod controllers a policy's rules about pods also apply to:
//! <https://kyverno.io/docs/policy-types/cluster-policy/autogen/>

use std::sync::LazyLock;

use super::kinds::{KindSelector, POD_CONTROLLERS};
use super::matching::filters;
use crate::model::Object;
use crate::request::Request;
use crate::value::{Path, Value};

/// The `resources` of a `match` or an `exclude`, however they are combined.
pub(crate) fn descriptions(block: &Value) -> impl Iterator<Item = &Value> {
    [block].into_iter().chain(block["any"].items()).chain(block["all"].items()).map(|it| &it["resources"])
}

fn is_pod(kind: &Value) -> bool {
    KindSelector::new(kind.str()).is_pod()
}

/// The kinds that a policy's rules about pods are written out for.
pub(crate) fn controllers(policy: &Object) -> Vec<&'static str> {
    let is_particular = |description: &Value| {
        let kinds = description["kinds"].items();
        ["name", "names", "selector", "annotations"].iter().any(|field| !description[field].is_null())
            || (kinds.len() > 1 && kinds.iter().any(is_pod))
    };
    let prevents = |rule: &Value| {
        let mut mutations = [&rule["mutate"]].into_iter().chain(rule["mutate"]["foreach"].items());
        !rule["generate"].is_null()
            || mutations.any(|it| !it["patchesJson6902"].is_null())
            || descriptions(&rule["match"]).chain(descriptions(&rule["exclude"])).any(is_particular)
    };
    // Kyverno looks for the bare name of a kind here, so `v1/Pod` alone is not written out.
    let asks = |rule: &Value| {
        let all = descriptions(&rule["match"]).chain(descriptions(&rule["exclude"]));
        let mut kinds = all.flat_map(|it| it["kinds"].items()).map(Value::str);
        kinds.any(|kind| kind == "Pod" || POD_CONTROLLERS.iter().any(|(_, it)| *it == kind))
    };
    let rules = policy.body["spec"]["rules"].items();
    if rules.iter().any(prevents) || !rules.iter().any(asks) {
        return Vec::new();
    }
    let chosen = policy.annotation("pod-policies.kyverno.io/autogen-controllers").filter(|it| *it != "all");
    let all = POD_CONTROLLERS.iter().map(|(_, kind)| *kind);
    all.filter(|kind| chosen.is_none_or(|chosen| chosen.split(',').any(|it| it == *kind))).collect()
}

/// Whether `rule` is one of those that are written out: it matches pods, and excludes no other kind alone.
pub(super) fn is_extended(rule: &Value) -> bool {
    let kinds = |block| filters(block).0.iter().flat_map(|filter| filter["resources"]["kinds"].items());
    kinds(&rule["match"]).any(is_pod)
        && (kinds(&rule["exclude"]).next().is_none() || kinds(&rule["exclude"]).any(is_pod))
}

/// Where a controller holds its pod template, and where a CronJob does.
static TEMPLATES: LazyLock<[Path; 2]> =
    LazyLock::new(|| ["spec.template", "spec.jobTemplate.spec.template"].map(Path::of));

/// Where the object of `request` holds its pod template, if it is of one of these kinds.
pub(super) fn template_in(request: &Request, controllers: &[&str]) -> Option<&'static Path> {
    let kind = request.kind["kind"].str();
    let is_controller =
        request.subresource.is_empty() && POD_CONTROLLERS.contains(&(request.group.as_str(), kind));
    (is_controller && controllers.contains(&kind)).then(|| &TEMPLATES[usize::from(kind == "CronJob")])
}

/// How autogen rewrites a rule's expressions. It goes by their text, so `request."object".metadata` stays as it is.
pub(super) fn aliases(template: Option<&Path>) -> &'static [(String, String)] {
    static ALIASES: LazyLock<[Vec<(String, String)>; 2]> = LazyLock::new(|| {
        let fields =
            [("object", "spec"), ("oldObject", "spec"), ("object", "metadata"), ("oldObject", "metadata")];
        TEMPLATES.each_ref().map(|template| {
            let alias = |(object, field)| {
                (format!("request.{object}.{field}"), format!("request.{object}.{template}.{field}"))
            };
            fields.map(alias).into()
        })
    });
    TEMPLATES.iter().position(|it| Some(it) == template).map_or(&[], |at| &ALIASES[at])
}

/// `object` as the patterns and patches of such a rule see it: with the `metadata` and `spec` of its template.
pub(super) fn as_pod(object: &Value, template: Option<&Path>) -> Value {
    match template.map(|path| object.at(path)) {
        None => object.clone(),
        Some(_) if object.is_null() => Value::Null,
        Some(Value::Null) if let Some(unknown) = object["spec"].first_unknown().or(object.other_keys()) => {
            Value::opaque(&unknown.what)
        }
        Some(pod) => object.with("metadata", pod["metadata"].or(Value::map([]))).with("spec", &pod["spec"]),
    }
}
