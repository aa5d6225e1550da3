//! Writes a policy about pods out for their controllers. As upstream, that is done on the text of its expressions:
//! <https://github.com/kyverno/kyverno/tree/v1.19.0/pkg/cel/autogen>

use crate::request::Request;
use crate::value::{Path, Value, text};
use crate::{list, map};

/// The group and resource of each controller. All but the last hold their template in the same place.
const CONTROLLERS: [(&str, &str); 6] = [
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("batch", "jobs"),
    ("batch", "cronjobs"),
];

/// Where a request's object holds what the policy is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Itself,
    Template,
    JobTemplate,
}

impl Target {
    pub fn of(spec: &Value, request: &Request, minor: i64) -> Self {
        let chosen = &spec["autogen"]["podControllers"]["controllers"];
        let is_extended = CONTROLLERS.contains(&(&request.group, &request.resource))
            && (chosen.is_null() || chosen.items().iter().any(|it| it.str() == request.resource))
            && is_about_pods_alone(&spec["matchConstraints"], minor);
        match request.resource.as_str() {
            _ if !is_extended => Self::Itself,
            "cronjobs" => Self::JobTemplate,
            _ => Self::Template,
        }
    }

    fn template(self) -> Option<&'static str> {
        match self {
            Self::Itself => None,
            Self::Template => Some("spec.template"),
            Self::JobTemplate => Some("spec.jobTemplate.spec.template"),
        }
    }

    /// A validating policy as it is written out for this target, by release `1.minor`.
    pub fn validating(self, policy: &Value, minor: i64) -> Value {
        let Some(template) = self.template() else { return policy.clone() };
        let rewrite = |text: &str| {
            let moved = moved(text, template, &["spec", "metadata"]);
            let namespace = format!("bject.{template}.metadata.namespace");
            if minor >= 19 { moved.replace(&namespace, "bject.metadata.namespace") } else { moved }
        };
        policy.with("spec", for_controllers(&with_strings(&policy["spec"], &rewrite)))
    }

    /// The same for a mutating policy, whose variables and JSON patches stay as they are.
    pub fn mutating(self, policy: &Value) -> Value {
        let Some(template) = self.template() else { return policy.clone() };
        let rewrite =
            |text: &str| moved(text, template, &["spec", "metadata.labels", "metadata.annotations"]);
        let expression = Path::of("applyConfiguration.expression");
        let mutations =
            policy["spec"]["mutations"].items().iter().map(|mutation| match mutation.at(&expression) {
                Value::Text(patch) => mutation.with_at(&expression, nested(&rewrite(patch), template)),
                _ => mutation.clone(),
            });
        let spec = for_controllers(&policy["spec"])
            .with("matchConditions", with_strings(&policy["spec"]["matchConditions"], &rewrite))
            .with("mutations", mutations.collect::<Value>());
        policy.with("spec", spec)
    }
}

/// A classic rule about pods, for objects that hold their pod template at `template`.
pub(super) fn classic(rule: &Value, template: &Path) -> Value {
    with_strings(rule, &|text| moved(text, &template.to_string(), &["spec", "metadata"]))
}

/// Whether a policy with these `matchConstraints` is written out at all, by release `1.minor`.
pub(crate) fn is_about_pods_alone(constraints: &Value, minor: i64) -> bool {
    let [only] = constraints["resourceRules"].items() else { return false };
    let is_only = |field: &str, entry: &str| matches!(only[field].items(), [it] if it.str() == entry);
    let selects_all = |field: &str| {
        constraints[field]["matchLabels"].entries().is_empty()
            && constraints[field]["matchExpressions"].items().is_empty()
    };
    is_only("apiGroups", "")
        && is_only("apiVersions", "v1")
        && is_only("resources", "pods")
        && only["resourceNames"].items().is_empty()
        && constraints["excludeResourceRules"].items().is_empty()
        && selects_all("objectSelector")
        && (minor >= 19 || selects_all("namespaceSelector"))
}

fn for_controllers(spec: &Value) -> Value {
    let rule = Path::of("matchConstraints.resourceRules").index(0);
    let controllers = map! {
        "operations" => &spec.at(&rule)["operations"],
        "apiGroups" => list!["apps", "batch"],
        "apiVersions" => list!["v1"],
        "resources" => CONTROLLERS.into_iter().map(|(_, resource)| resource).collect::<Value>(),
    };
    spec.with_at(&rule, controllers)
}

/// `text`, reading each of `fields` from the template: `object.spec` becomes `object.spec.template.spec`.
fn moved(text: &str, template: &str, fields: &[&str]) -> String {
    let moves = fields.iter().flat_map(|field| ["object", "oldObject"].map(|object| (object, field)));
    moves.fold(text.to_owned(), |text, (object, field)| {
        text.replace(&format!("{object}.{field}"), &format!("{object}.{template}.{field}"))
    })
}

/// A patch for a pod, as one for the template. Kyverno can move only a plain literal; the type of any other is wrong.
fn nested(patch: &str, template: &str) -> Value {
    if !patch.trim_start().starts_with("Object") {
        return "Object{}".into();
    }
    template.rsplit('.').fold(text!("{patch}\n"), |inner, field| text!("Object{{{field}: {inner}}}")).into()
}

fn with_strings(value: &Value, rewrite: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::Text(text) => rewrite(text).into(),
        Value::List(items) => items.iter().map(|item| with_strings(item, rewrite)).collect(),
        Value::Map(entries) => {
            Value::map(entries.iter().map(|(key, it)| (key.clone(), with_strings(it, rewrite))))
        }
        other => other.clone(),
    }
}
