//! The kinds whose health Argo CD judges by a script of the user's own.

use std::sync::Arc;

use unwedge_core::model::Object;
use unwedge_core::value::{Text, Value, yaml};

/// Each as `group/Kind`: <https://argo-cd.readthedocs.io/en/stable/operator-manual/health/#custom-health-checks>
pub(crate) fn argo_cd_health_checks(objects: &[Arc<Object>]) -> Vec<Text> {
    let settings = objects.iter().filter(|it| it.id.is_core("ConfigMap") && it.id.name == "argocd-cm");
    settings.flat_map(|it| kinds_in(&it.body["data"])).collect()
}

fn kinds_in(data: &Value) -> Vec<Text> {
    let by_key =
        data.entries().iter().filter_map(|(key, _)| key.strip_prefix("resource.customizations.health."));
    let by_key = by_key.map(|kind| if kind == "all" { "*/*".into() } else { kind.replace('_', "/").into() });
    let listed = yaml::parse(data["resource.customizations"].str()).unwrap_or_default();
    let listed = listed.entries().iter().filter(|(_, customization)| !customization["health.lua"].is_null());
    by_key.chain(listed.map(|(kind, _)| kind.clone())).collect()
}
