//! What Kyverno's flags and ConfigMap keep from its policies. The program knows neither.

use serde_json::Value;

use super::is_exception;
use crate::engine::{Case, Installation, fits, texts};
use crate::object::Fields;

fn containers(workload: &Value) -> &[Value] {
    workload.items("/spec/template/spec/containers")
}

/// The value of a flag; `true` if it has none.
fn flag<'a>(workload: &'a Value, name: &str) -> Option<&'a str> {
    let mut arguments = containers(workload).iter().flat_map(|container| texts(container, "/args"));
    arguments.find_map(|argument| match argument.trim_start_matches('-').strip_prefix(name)? {
        "" => Some("true"),
        rest => rest.strip_prefix('='),
    })
}

pub(in crate::engine) fn config_map(workload: &Value) -> &str {
    let mut variables = containers(workload).iter().flat_map(|container| container.items("/env"));
    variables.find(|it| it["name"] == "INIT_CONFIG").map_or("kyverno", |it| it.text("/value"))
}

/// The exceptions that the server heeds.
pub(super) fn exceptions(installation: &Installation) -> Vec<&Value> {
    let workload = &installation.workload;
    let is_on = flag(workload, "enablePolicyException") == Some("true");
    let namespace = flag(workload, "exceptionNamespace").unwrap_or_default();
    let counts = |it: &&Value| is_on && is_exception(it) && ["*", it.namespace()].contains(&namespace);
    installation.objects.iter().filter(counts).collect()
}

/// Whether the server lets a request pass before it looks at any policy.
pub(super) fn is_filtered_out(installation: &Installation, case: &Case) -> bool {
    let workload = &installation.workload;
    let id = ("ConfigMap", workload.namespace(), config_map(workload));
    let Some(config) = installation.objects.iter().find(|it| (it.kind(), it.namespace(), it.name()) == id)
    else {
        return false;
    };
    let (user, groups) = ([case.request.text("/userInfo/username")], texts(case.request, "/userInfo/groups"));
    let is_listed = |mark: &str| {
        lists(config.text("/data/excludeUsernames"), mark, &user)
            || lists(config.text("/data/excludeGroups"), mark, &groups)
    };
    let mut filters = config.text("/data/resourceFilters").split('[').filter_map(|it| it.split_once(']'));
    (is_listed("") && !is_listed("!")) || filters.any(|(filter, _)| is_caught_by(filter, case))
}

/// Whether an entry that starts with `mark` fits one of `names`. A `!` takes a name out of an exclusion.
fn lists(entries: &str, mark: &str, names: &[&str]) -> bool {
    let patterns = entries.split(',').filter_map(|entry| entry.trim().strip_prefix(mark));
    patterns.filter(|it| !it.is_empty()).any(|pattern| names.iter().any(|name| fits(pattern, name)))
}

/// A filter is `kind,namespace,name`, where the kind may be as long as `apps/v1/Deployment/scale`.
fn is_caught_by(filter: &str, case: &Case) -> bool {
    let mut fields = filter.split(',');
    let [selector, namespace, name] = [(); 3].map(|()| fields.next().unwrap_or_default());
    let parts: Vec<_> = selector.split('/').collect();
    let at = parts.iter().position(|part| part.starts_with(char::is_uppercase)).unwrap_or(0);
    let (request, kind) = (case.request, case.subject().kind());
    let is_of_kind =
        fits(parts[at], kind) && fits(parts.get(at + 1).unwrap_or(&""), request.text("/subResource"));
    let is_named = fits(namespace, request.text("/namespace")) && fits(name, request.text("/name"));
    is_of_kind && (is_named || (kind == "Namespace" && fits(namespace, request.text("/name"))))
}
