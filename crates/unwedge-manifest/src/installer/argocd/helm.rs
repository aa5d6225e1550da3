//! A source's `helm` options: <https://argo-cd.readthedocs.io/en/stable/user-guide/helm/>

use unwedge_core::value::Value;

use super::application::{filled, refusal};
use super::source::Source;
use super::value_files::{self, ChartPlace};
use crate::helm::release::{Capabilities, Release};
use crate::helm::values::{Home, Layer, nested};
use crate::installer::context::{is_true, values_in};
use crate::options::Assignment;
use crate::tool::RenderError;
use crate::unread::Obstacle;

/// A longer name could nest its value past the limit.
const MAX_NAME_BYTES: usize = 200;

pub(super) fn release(source: &Source<'_>, chart: &ChartPlace<'_>) -> Result<Release, RenderError> {
    let (application, options) = (source.application, &source.body["helm"]);
    // Versions after 3.4 take `v4` too.
    if !matches!(options["version"].str(), "" | "v3" | "v4") {
        return Err(refusal("it does not have the Helm that `helm.version` asks for").into());
    }
    let name = filled(&options["releaseName"]).unwrap_or(&application.context.id.name);
    let namespace = filled(&options["namespace"]).unwrap_or(application.namespace);
    let mut release = application.context.release(chart.source(), name, namespace);
    release.stated = capabilities(source, options)?;
    release.with_crds = !is_true(&options["skipCrds"]);
    release.layers = value_files::layers(source, chart)?;
    release.layers.push(inline_values(source)?);
    add_parameters(source, &mut release);
    for parameter in options["fileParameters"].items() {
        let text = value_files::text(source, parameter["path"].str(), chart)?;
        let name = parameter["name"].str();
        if !is_plain_name(name) {
            return Err(Obstacle::unsupported("a file parameter into a list is not read").into());
        }
        let home = Home::Reference(source.field.key("helm").key("fileParameters"));
        release.layers.push(Layer { home, values: nested(name, &format!("'{text}'")) });
    }
    Ok(release)
}

/// What the `kubeVersion` and `apiVersions` among `options` tell a chart, in place of what the cluster would.
pub(super) fn capabilities(source: &Source<'_>, options: &Value) -> Result<Capabilities, Obstacle> {
    let version = |text| numbers_of(text).ok_or_else(|| refusal("its `kubeVersion` is no version"));
    let listed: Vec<String> = options["apiVersions"].items().iter().map(|it| it.str().to_owned()).collect();
    // A hydrator does not ask the cluster what it serves.
    let asks_cluster = listed.is_empty() && !source.application.is_hydrated();
    Ok(Capabilities {
        kube_version: filled(&options["kubeVersion"]).map(version).transpose()?,
        api_versions: if asks_cluster { None } else { Some(listed) },
    })
}

/// `1.30.5` for `v1.30.5-eks`.
fn numbers_of(version: &str) -> Option<String> {
    let version = version.trim().trim_start_matches('v');
    let numbers = version.split(|letter: char| letter != '.' && !letter.is_ascii_digit()).next()?;
    let numbers = numbers.trim_end_matches('.');
    (numbers.contains('.') && !numbers.split('.').any(str::is_empty)).then(|| numbers.to_owned())
}

fn inline_values(source: &Source<'_>) -> Result<Layer, Obstacle> {
    let (options, field) = (&source.body["helm"], source.field.key("helm"));
    Ok(match (&options["valuesObject"], options["values"].as_str()) {
        (Value::Null, Some(text)) => {
            let values = values_in(text).ok_or_else(|| Obstacle::values("its values are not a YAML map"))?;
            Layer { home: Home::Reference(field.key("values")), values }
        }
        (values, _) => Layer { home: Home::Field(field.key("valuesObject")), values: values.clone() },
    })
}

fn add_parameters(source: &Source<'_>, release: &mut Release) {
    let (options, field) = (&source.body["helm"], source.field.key("helm").key("parameters"));
    for (at, parameter) in options["parameters"].items().iter().enumerate() {
        // Helm takes `--set-file` after `--set`.
        if options["fileParameters"].items().iter().any(|it| it["name"] == parameter["name"]) {
            continue;
        }
        let name = parameter["name"].str();
        let value = match &parameter["value"] {
            Value::Null => String::new(),
            Value::Text(text) => source.with_environment(text),
            other => other.to_json().to_string(),
        };
        // Helm is given the assignment; the layer says where it is written, and shows a stand-in.
        if is_plain_name(name) && !value.starts_with('{') {
            release
                .layers
                .push(Layer { home: Home::Reference(field.index(at)), values: nested(name, &value) });
        }
        let text = format!("{name}={}", with_commas_escaped(&value));
        let is_string = is_true(&parameter["forceString"]);
        release.set.push(if is_string { Assignment::SetString(text) } else { Assignment::Set(text) });
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.contains('[') && name.len() < MAX_NAME_BYTES
}

/// A comma would end the value, unless that is a list such as `{a,b}`.
fn with_commas_escaped(value: &str) -> String {
    let is_list = value.starts_with('{') && value.ends_with('}');
    if is_list { value.into() } else { value.replace("\\,", ",").replace(',', "\\,") }
}
