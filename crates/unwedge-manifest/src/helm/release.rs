//! A chart with all that decides its output, and `helm template`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value as Json;
use unwedge_core::model::{KubeVersion, resources};
use unwedge_core::value::Value;

use super::chart::{Chart, VALUES_FILE};
use super::values::{Layer, merged};
use crate::download::RemoteChart;
use crate::exclude::Ignored;
use crate::kustomize::post_render;
use crate::options::{Assignment, RenderOptions};
use crate::tool::cache::{Cache, key};
use crate::tool::complaint::Words;
use crate::tool::{RenderError, Sandbox};

/// A schema's `$ref` would have Helm read any file or address. Helm has the flag from 3.16.
const SKIP_SCHEMA: &str = "--skip-schema-validation";
const SOURCE_MARK: &str = "# Source: ";

/// Each document of a release, after its template as `chart/templates/file.yaml`.
pub(crate) type Output = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub(crate) enum ChartSource {
    /// A folder or an archive.
    Local(PathBuf),
    Remote(RemoteChart),
    Given(Arc<Chart>),
}

/// What a chart is told of the cluster, whatever that runs and serves.
#[derive(Clone, Debug, Default)]
pub(crate) struct Capabilities {
    pub kube_version: Option<String>,
    pub api_versions: Option<Vec<String>>,
}

/// What is asked of a chart.
#[derive(Clone, Debug)]
pub(crate) struct Release {
    pub source: ChartSource,
    /// The files that a chart in a folder is packed without.
    pub ignored: Ignored,
    pub name: String,
    pub namespace: String,
    /// If there are any, they take the place of the chart's `values.yaml`.
    pub defaults: Vec<Layer>,
    pub layers: Vec<Layer>,
    pub set: Vec<Assignment>,
    /// Whether a Secret is among the values.
    pub has_secrets: bool,
    /// Whether its output may be kept. Values from the command line may be anything.
    pub is_cached: bool,
    /// What gives it values of which not even the keys are known.
    pub hidden_values: Option<String>,
    pub kube_version: KubeVersion,
    /// What is served besides the built-in kinds.
    pub api_versions: BTreeSet<String>,
    pub stated: Capabilities,
    pub with_crds: bool,
    pub with_hooks: bool,
    pub is_upgrade: bool,
    /// The `patches` and `images` of each kustomization that the output goes through.
    pub post_renderers: Vec<Value>,
    pub post_renders_hooks: bool,
}

impl Release {
    pub fn new(source: ChartSource, name: &str, namespace: &str, options: &RenderOptions) -> Self {
        Self {
            source,
            ignored: Ignored::default(),
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            defaults: Vec::new(),
            layers: Vec::new(),
            set: Vec::new(),
            has_secrets: false,
            is_cached: true,
            hidden_values: None,
            kube_version: options.kube_version.unwrap_or(KubeVersion::NEWEST),
            api_versions: options.api_versions.iter().cloned().collect(),
            stated: Capabilities::default(),
            with_crds: true,
            with_hooks: true,
            is_upgrade: false,
            post_renderers: Vec::new(),
            post_renders_hooks: true,
        }
    }

    /// The chart's folder or archive, if it is part of the input.
    pub fn local_chart(&self) -> Option<&PathBuf> {
        if let ChartSource::Local(path) = &self.source { Some(path) } else { None }
    }
}

/// A release with its chart at hand.
#[derive(Clone, Debug)]
pub(crate) struct Prepared {
    pub release: Release,
    pub chart: Arc<Chart>,
}

impl Prepared {
    pub fn render(&self, cache: &Cache) -> Result<Output, RenderError> {
        self.render_with(&merged(&self.release.layers), cache)
    }

    pub fn render_with(&self, values: &Json, cache: &Cache) -> Result<Output, RenderError> {
        let release = &self.release;
        let (flags, text) = (self.flags(), values.to_string());
        let name = (release.is_cached && !release.has_secrets).then(|| {
            let files = self.chart.files.iter().flat_map(|(name, content)| [name.as_bytes(), content]);
            key(flags.iter().chain([&text]).map(String::as_bytes).chain(files))
        });
        let printed = cache.output("helm", name, || self.template(&flags, &text));
        let output = printed.and_then(|printed| by_template(&printed)).and_then(|output| {
            let post_render = |output, fields| post_render::apply(output, fields, release.post_renders_hooks);
            release.post_renderers.iter().try_fold(output, post_render)
        });
        output.map_err(|error| match release.has_secrets {
            true => error.without_quotation(),
            false => error.reworded(|said| self.words(values).hidden_in(said)),
        })
    }

    fn flags(&self) -> Vec<String> {
        let Release { namespace, kube_version, api_versions, set, name, with_crds, with_hooks, .. } =
            &self.release;
        let switches = [
            ("--skip-tests", true),
            ("--values=-", true),
            ("--include-crds", *with_crds),
            ("--no-hooks", !with_hooks),
            ("--is-upgrade", self.release.is_upgrade),
        ];
        let mut flags: Vec<String> =
            switches.iter().filter(|(_, is_on)| *is_on).map(|(it, _)| it.to_string()).collect();
        let stated = self.release.stated.clone();
        let version = stated.kube_version.unwrap_or(format!("{kube_version}.0"));
        flags.extend([format!("--namespace={namespace}"), format!("--kube-version={version}")]);
        // Helm reads each as a line of CSV.
        let is_plain =
            |name: &&String| name.chars().all(|it| it.is_ascii_alphanumeric() || "./-".contains(it));
        let of_cluster =
            || resources::served(*kube_version).into_iter().chain(api_versions.clone()).collect();
        let served = stated.api_versions.unwrap_or_else(of_cluster);
        flags.extend(served.iter().filter(is_plain).map(|it| format!("--api-versions={it}")));
        flags.extend(set.iter().map(|assignment| match assignment {
            Assignment::Set(text) => format!("--set={text}"),
            Assignment::SetString(text) => format!("--set-string={text}"),
            Assignment::SetJson(text) => format!("--set-json={text}"),
        }));
        flags.extend(["--".to_owned(), name.clone()]);
        flags
    }

    fn template(&self, flags: &[String], values: &str) -> Result<String, RenderError> {
        let sandbox = Sandbox::new()?;
        let chart = self.chart.copy_into(&sandbox)?;
        let run = |more: &[&str]| {
            let words = ["template"].iter().chain(more).copied().chain(flags.iter().map(String::as_str));
            let arguments: Vec<OsString> = words.map(OsString::from).chain([chart.clone().into()]).collect();
            sandbox.run("helm", &arguments, values, "helm")
        };
        match run(&[SKIP_SCHEMA]) {
            // An older Helm always validates, so it gets no chart whose schemas could point elsewhere.
            Err(RenderError::Failed { said, .. }) if said == format!("unknown flag: {SKIP_SCHEMA}") => {
                match self.chart.files.keys().any(|name| name.ends_with("values.schema.json")) {
                    true => Err(RenderError::MissingTool("helm 3.16 or later")),
                    false => run(&[]),
                }
            }
            output => output,
        }
    }

    fn words(&self, values: &Json) -> Words {
        let mut words = Words::default();
        words.add_values(values);
        words.add_values(&self.chart.document(VALUES_FILE).to_json());
        for Assignment::Set(text) | Assignment::SetString(text) | Assignment::SetJson(text) in
            &self.release.set
        {
            words.add_text(text.split_once('=').map_or(text, |(_, value)| value));
        }
        words
    }
}

fn by_template(printed: &str) -> Result<Output, RenderError> {
    let separator = format!("---\n{SOURCE_MARK}");
    let is_on_own_line = |at: &usize| *at == 0 || printed[..*at].ends_with('\n');
    let starts: Vec<usize> =
        printed.match_indices(&separator).map(|(at, _)| at).filter(is_on_own_line).collect();
    if starts.is_empty() && printed.contains("apiVersion") {
        return Err(RenderError::Refused("`helm template` did not name its templates".into()));
    }
    let ends = starts.iter().copied().skip(1).chain([printed.len()]);
    let texts = starts.iter().zip(ends).map(|(start, end)| &printed[*start..end]);
    Ok(texts
        .map(|text| (text[separator.len()..].lines().next().unwrap_or_default().into(), text.into()))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_cut_at_each_template() {
        let printed =
            "Pulled: x\n---\n# Source: c/templates/a.yaml\nk: |\n  ---\n---\n# Source: c/crds/b.yaml\nk: 2\n";
        let names: Vec<String> = by_template(printed).unwrap().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["c/templates/a.yaml", "c/crds/b.yaml"]);
    }
}
