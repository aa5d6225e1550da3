//! An ApplicationSet: <https://argo-cd.readthedocs.io/en/stable/operator-manual/applicationset/>

use unwedge_core::value::{Path, Value};
use unwedge_core::{list, map};

use super::generators::{generate, kind_of};
use super::sync_policy;
use super::template::fill;
use crate::emit::to_yaml;
use crate::helm::values::merge;
use crate::installer::context::{Context, Definition, Trigger, is_true, values_in};
use crate::installer::plan::{Job, Plan};
use crate::tool::RenderError;
use crate::unread::Obstacle;

pub(in crate::installer) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("argoproj.io", "ApplicationSet"),
    // An Application may bring the Secret of a cluster.
    rank: 1,
    tally: |extent| &mut extent.applications,
    plan,
};

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    let (spec, mut text) = (context.spec(), String::new());
    for generator in spec["generators"].items() {
        let template = under(&spec["template"], &kind_of(generator).1["template"]);
        let template = map! { "body" => template, "patch" => &spec["templatePatch"] };
        for filled in fill(context, &template, &generate(context, generator)?)? {
            let patch = values_in(filled["patch"].str())
                .ok_or_else(|| Obstacle::values("its `templatePatch` gives no YAML map"))?;
            let body = under(&filled["body"], &patch);
            let mut metadata = body["metadata"].with("namespace", &context.id.namespace);
            if metadata["finalizers"].items().is_empty()
                && !is_true(&spec["syncPolicy"]["preserveResourcesOnDeletion"])
            {
                metadata = metadata.with("finalizers", list![sync_policy::FINALIZER]);
            }
            if metadata["name"].str().contains("{{") {
                return Err(Obstacle::values(
                    "its template reads a parameter that its generators do not give",
                )
                .into());
            }
            let application = map! { "apiVersion" => "argoproj.io/v1alpha1", "kind" => "Application", "metadata" => metadata, "spec" => &body["spec"] };
            text += &format!("---\n{}", to_yaml(&application));
        }
    }
    let job = Job::Text {
        text,
        namespace: context.id.namespace.to_string(),
        template: Some(Path::of("spec.template")),
    };
    Ok(Plan { jobs: vec![job], order: sync_policy::of_application_set(context), ..Plan::default() })
}

/// `base`, with all that `over` sets. The schema makes a generator's template give some fields, if only empty ones.
fn under(base: &Value, over: &Value) -> Value {
    fn filled(value: &Value) -> Value {
        match value {
            Value::Map(entries) => Value::map(entries.iter().map(|(key, it)| (key.clone(), filled(it)))),
            Value::Text(text) if text.is_empty() => Value::Null,
            other => other.clone(),
        }
    }
    let mut body = base.to_json();
    merge(&mut body, filled(&over.or(map! {})).to_json());
    (&body).into()
}
