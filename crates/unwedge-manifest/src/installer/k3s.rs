//! A HelmChart of k3s and RKE2: <https://docs.k3s.io/add-ons/helm>

use std::sync::Arc;

use unwedge_core::cluster::Installer;
use unwedge_core::value::{Path, Value};

use super::context::{Context, Definition, Lent, Trigger, decoded, is_true, namespace_by_helm, values_in};
use super::plan::Plan;
use crate::download::RemoteChart;
use crate::helm::chart::Chart;
use crate::helm::release::ChartSource;
use crate::helm::values::{Home, Layer};
use crate::options::Assignment;
use crate::tool::RenderError;
use crate::unread::Obstacle;

pub(super) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("helm.cattle.io", "HelmChart"),
    rank: 2,
    tally: |extent| &mut extent.releases,
    plan,
};

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    let (spec, id) = (context.spec(), context.id);
    let target = spec["targetNamespace"].as_str().unwrap_or(&id.namespace);
    let mut release = context.release(chart(spec)?, &id.name, target);
    let config = context.find("HelmChartConfig", &Value::Null, &id.name).map(|it| &it.body["spec"]);
    // A config is optional, so nothing waits for it.
    context.needs.take();
    for (own, field) in
        [(spec, "spec.valuesContent")].into_iter().chain(config.map(|it| (it, "metadata.name")))
    {
        let values = values_in(own["valuesContent"].str())
            .ok_or_else(|| Obstacle::values("its `valuesContent` is not a YAML map"))?;
        release.layers.push(Layer { home: Home::Reference(Path::of(field)), values });
        let home =
            if own == spec { Home::Field(Path::of("spec.values")) } else { Home::Reference(Path::of(field)) };
        release.layers.push(Layer { home, values: own["values"].clone() });
        for secret in own["valuesSecrets"].items() {
            for key in secret["keys"].items().iter().map(Value::str) {
                let (name, field) = (secret["name"].str(), Path::of("spec.valuesSecrets"));
                let lent =
                    Lent { kind: "Secret", name, key, is_optional: is_true(&secret["ignoreUpdates"]), field };
                let layer = context.borrow(lent, &mut release)?;
                release.layers.extend(layer);
            }
        }
    }
    release.set.extend(spec["set"].entries().iter().map(|(key, value)| match value.as_str() {
        Some(text) if !matches!(text, "true" | "false" | "null") => {
            Assignment::SetString(format!("{key}={}", text.replace(',', "\\,")))
        }
        text => Assignment::Set(format!("{key}={}", text.map_or(value.to_json().to_string(), str::to_owned))),
    }));
    let mut plan = Plan::new(Installer::Helm, vec![release.into()]);
    plan.namespace = is_true(&spec["createNamespace"]).then(|| namespace_by_helm(target));
    match spec["failurePolicy"].str() {
        "abort" => plan.order.install.retries = Some(0),
        "retry" => {}
        _ => plan.order.install.uninstalls_to_retry = true,
    }
    Ok(plan)
}

fn chart(spec: &Value) -> Result<ChartSource, RenderError> {
    if let Some(content) = spec["chartContent"].as_str() {
        return Ok(ChartSource::Given(Arc::new(Chart::from_archive(&decoded(content))?)));
    }
    let (name, version) = (spec["chart"].str(), spec["version"].str());
    let chart = match spec["repo"].as_str() {
        _ if name.contains("%{") => {
            return Err(Obstacle::source("its chart is one that the server itself holds").into());
        }
        _ if name.contains("://") => RemoteChart::new(name, "", version),
        Some(repository) => RemoteChart::new(repository, name.rsplit('/').next().unwrap_or(name), version),
        None => return Err(Obstacle::source("it names no repository").into()),
    };
    Ok(ChartSource::Remote(RemoteChart { is_insecure: is_true(&spec["plainHTTP"]), ..chart }))
}
