//! Gatekeeper's constraints and mutators: <https://open-policy-agent.github.io/gatekeeper/website/docs/howto>

mod constraint;
mod expansion;
mod installation;
mod location;
mod matching;
mod mutator;
mod rego;
mod template;

use std::rc::Rc;
use std::sync::Arc;

use self::constraint::{Constraint, actions_at_webhook};
use self::installation::Installation;
use self::mutator::Turn;
use self::template::Template;
use crate::cluster::{BackendRule, Basis, Cluster, Logic, Version, WebhookId};
use crate::model::{Object, ObjectId, Stage};
use crate::profile::Program;
use crate::value::{Path, Text};

/// The rules of the installation that runs `program`, and that `webhooks` call.
pub(crate) fn rules(cluster: &Cluster, program: &Program, webhooks: &[WebhookId]) -> Vec<BackendRule> {
    let Some(installation) = Installation::of(cluster, program, webhooks).map(Rc::new) else {
        return Vec::new();
    };
    let rule = |policy: &Arc<Object>, stage: Stage, logic: Rc<dyn Logic>| BackendRule {
        policy: policy.clone(),
        name: Text::default(),
        path: Path::of("spec"),
        template: None,
        stage,
        webhooks: webhooks.iter().copied().filter(|id| carries_rules(cluster, *id, stage)).collect(),
        basis: Basis::Stated,
        version: Version::Current,
        logic,
    };
    let mut rules = Vec::new();
    for (position, mutator) in installation.mutators.iter().enumerate() {
        let turn = Turn { installation: installation.clone(), position };
        rules.push(rule(&mutator.object, Stage::Mutating, Rc::new(turn)));
    }
    for object in cluster.of_kind("templates.gatekeeper.sh", "ConstraintTemplate") {
        let Some(template) = Template::read(object, &installation).map(Rc::new) else { continue };
        for policy in cluster.of_kind("constraints.gatekeeper.sh", template.kind()) {
            if let Some(constraint) = Constraint::read(policy, &template, &installation) {
                let rule = rule(policy, Stage::Validating, Rc::new(constraint));
                rules.push(BackendRule { template: Some(object.id.clone()), ..rule });
            }
        }
    }
    rules
}

/// The constraints that deny.
pub(super) fn enforced(cluster: &Cluster) -> impl Iterator<Item = &ObjectId> {
    let constraints = cluster.objects.values().filter(|it| it.id.group == "constraints.gatekeeper.sh");
    constraints.filter(|it| actions_at_webhook(&it.body["spec"]).contains(&"deny")).map(|it| &it.id)
}

pub(super) fn has_template(cluster: &Cluster, constraint: &ObjectId) -> bool {
    let mut templates = cluster.of_kind("templates.gatekeeper.sh", "ConstraintTemplate");
    templates.any(|it| it.body["spec"]["crd"]["spec"]["names"]["kind"].str() == constraint.kind)
}

/// A third path, `/v1/admitlabel`, only guards the label that exempts a namespace.
fn carries_rules(cluster: &Cluster, id: WebhookId, stage: Stage) -> bool {
    let webhook = &cluster[id];
    let client = &webhook.configuration.body.at(&webhook.spec.path)["clientConfig"];
    let address = client["service"]["path"].as_str().unwrap_or(client["url"].str());
    let path = if stage == Stage::Mutating { "/v1/mutate" } else { "/v1/admit" };
    webhook.spec.stage == stage && address.ends_with(path)
}

#[cfg(test)]
mod tests;
