//! Rules that name a resource which its built-in group does not have. The API server takes them, and they
//! match nothing: the verdict is then about a gate that its author did not mean.

use super::{Finding, catalog, some_of};
use crate::cluster::Cluster;
use crate::model::{Origin, Rule, Site, resources};
use crate::value::{Path, Text};

pub(crate) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let webhooks = cluster.running_webhooks().filter_map(|(_, webhook)| {
        let name = &webhook.spec.name;
        Some(
            describe(cluster, &format!("webhook {name}"), &webhook.spec.rules, webhook.site("rules"))?
                .about(name),
        )
    });
    let mut policies: Vec<_> = cluster.policies().map(|(_, bound)| bound).collect();
    policies.sort_by_key(|bound| &bound.policy_object.id);
    policies.dedup_by_key(|bound| bound.policy_object.id.clone());
    let policies = policies.into_iter().filter_map(|bound| {
        let (object, rules) = (&bound.policy_object, &bound.policy.constraints.rules);
        let site = object.site(Path::of("spec.matchConstraints.resourceRules"));
        describe(cluster, &format!("policy {}", object.id.name), rules, site)
    });
    webhooks.chain(policies).collect()
}

fn describe(cluster: &Cluster, gate: &str, rules: &[Rule], site: Site) -> Option<Finding> {
    if matches!(site.origin, Origin::Program { .. } | Origin::Platform) {
        return None;
    }
    let entries =
        rules.iter().enumerate().flat_map(|(at, rule)| rule.resources.iter().map(move |it| (at, rule, it)));
    let misnamed: Vec<_> = entries.filter(|(_, rule, entry)| is_misnamed(cluster, rule, entry)).collect();
    let (at, _, first) = misnamed.first()?;
    let names = some_of(misnamed.iter().map(|(.., entry)| format!("`{entry}`")));
    let fix = match resources::called(resource_of(first).to_lowercase().as_str()) {
        Some(meant) => {
            format!("write `{}`, in the API group {:?}", resources::plural(meant.kind), meant.group)
        }
        None => "write the name that `kubectl api-resources` lists, or remove the entry".to_owned(),
    };
    let message = format!("{gate} names {names}, which the rule's API groups do not have");
    let site = Site { path: site.path.index(*at).key("resources"), ..site };
    Some(
        Finding::warning(catalog::NO_SUCH_RESOURCE, message)
            .at(site, format!("`{first}` matches no request"))
            .advise(fix),
    )
}

fn resource_of(entry: &str) -> &str {
    entry.split('/').next().unwrap_or_default()
}

fn is_misnamed(cluster: &Cluster, rule: &Rule, entry: &str) -> bool {
    let name = resource_of(entry);
    let is_defined = cluster.crds().any(|definition| definition.plural == name);
    let lacks_it = |group: &Text| match group.as_str() {
        // Any group may have any name, but none is in capitals, and a built-in kind's own is a slip.
        "*" => {
            let is_a_kind = resources::called(name).is_some_and(|it| resources::plural(it.kind) != name);
            !is_defined && (is_a_kind || name.contains(char::is_uppercase))
        }
        group => resources::is_built_in_group(group) && !resources::has_had(group, name),
    };
    name != "*" && rule.api_groups.iter().all(lacks_it)
}
