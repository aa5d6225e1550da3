//! `helm template` and `helm pull`.

use std::path::{Path as FilePath, PathBuf};
use std::process::Command;
use std::rc::Rc;

use serde_json::Value as Json;
use tempfile::TempDir;
use unwedge_core::model::KubeVersion;

use super::{RenderError, Rendering, tool};
use crate::load::Loader;
use crate::problem::Problem;
use crate::read::{first_document, read_documents};
use crate::source::{Location, position};

const CHART_FILE: &str = "Chart.yaml";
const SOURCE_MARK: &str = "# Source: ";

/// One `key=value`, as Helm's flag of the same name reads it.
#[derive(Clone, Debug)]
pub enum Assignment {
    /// `--set`.
    Set(String),
    /// `--set-string`.
    SetString(String),
    /// `--set-json`.
    SetJson(String),
}

/// A chart with all that decides its output.
#[derive(Clone, Debug)]
pub(crate) struct Release {
    /// A folder or an archive.
    pub chart: PathBuf,
    pub name: String,
    pub namespace: String,
    pub values: Json,
    pub set: Vec<Assignment>,
    pub kube_version: Option<KubeVersion>,
    pub with_crds: bool,
}

/// A chart in a repository or a registry.
#[derive(Clone, Debug)]
pub(crate) struct RemoteChart {
    pub repository: String,
    /// Empty if `repository` is the chart's own address.
    pub name: String,
    pub version: String,
}

pub(crate) fn is_chart(path: &FilePath) -> bool {
    path.join(CHART_FILE).is_file() || (path.extension().is_some_and(|it| it == "tgz") && path.is_file())
}

pub(crate) fn is_library(chart: &FilePath) -> bool {
    first_document(&chart.join(CHART_FILE))["type"].str() == "library"
}

/// The chart's own name, as a release may be called; Helm's default for an archive.
fn release_name(chart: &FilePath) -> String {
    let description = first_document(&chart.join(CHART_FILE));
    description["name"].as_str().unwrap_or("release-name").to_lowercase().replace('_', "-")
}

/// Lays `over` on `values` as Helm does with its files: maps merge, and all else replaces, null too.
pub(crate) fn merge(values: &mut Json, over: Json) {
    match (values, over) {
        (Json::Object(values), Json::Object(over)) => {
            over.into_iter().for_each(|(key, over)| merge(values.entry(key).or_insert(Json::Null), over));
        }
        (value, over) => *value = over,
    }
}

/// Helm would split a file's name at commas and take each part for an address, so the files are read here.
pub(crate) fn merge_file(values: &mut Json, file: &FilePath) -> Result<(), Problem> {
    let (_, documents) = read_documents(file)?;
    for (body, _) in documents {
        match body.to_json() {
            over @ Json::Object(_) => merge(values, over),
            _ => return Err(Problem::with(file.display(), "a file of values must hold a map")),
        }
    }
    Ok(())
}

impl Release {
    pub fn template(&self) -> Result<String, RenderError> {
        let mut helm = Command::new("helm");
        helm.args(["template", "--skip-tests", "--values=-"]);
        helm.args(self.with_crds.then_some("--include-crds"));
        helm.arg(format!("--namespace={}", self.namespace));
        helm.arg(format!("--kube-version={}.0", self.kube_version.unwrap_or(KubeVersion::NEWEST)));
        helm.args(self.set.iter().map(|assignment| match assignment {
            Assignment::Set(text) => format!("--set={text}"),
            Assignment::SetString(text) => format!("--set-string={text}"),
            Assignment::SetJson(text) => format!("--set-json={text}"),
        }));
        helm.arg("--").arg(&self.name).arg(std::path::absolute(&self.chart)?);
        tool::run(helm, self.values.to_string(), "helm")
    }
}

impl RemoteChart {
    /// Downloads the chart's archive, which lasts as long as the folder.
    pub fn pull(&self) -> Result<(TempDir, PathBuf), RenderError> {
        let Self { repository, name, version } = self;
        let folder = tempfile::tempdir()?;
        let mut helm = Command::new("helm");
        helm.arg("pull").current_dir(folder.path());
        helm.args((!version.is_empty()).then(|| format!("--version={version}")));
        match repository.split_once("://") {
            Some(("oci", _)) => helm
                .arg("--")
                .arg(format!("{}/{name}", repository.trim_end_matches('/')).trim_end_matches('/')),
            Some(("http" | "https", _)) => helm.arg(format!("--repo={repository}")).arg("--").arg(name),
            // Any other scheme selects a downloader plugin.
            _ => return Err(RenderError::Refused("only http, https and oci repositories are read".into())),
        };
        tool::run(helm, String::new(), "helm")?;
        let archive = std::fs::read_dir(folder.path())?.flatten().map(|it| it.path()).find(|it| is_chart(it));
        Ok((folder, archive.ok_or_else(|| RenderError::Refused("`helm pull` gave no chart".into()))?))
    }
}

/// Each document of Helm's output, with its template as `chart/templates/file.yaml`.
pub(super) fn by_template(output: &str) -> Vec<(&str, &str)> {
    let separator = format!("---\n{SOURCE_MARK}");
    let is_on_own_line = |at: &usize| *at == 0 || output[..*at].ends_with('\n');
    let starts: Vec<usize> =
        output.match_indices(&separator).map(|(at, _)| at).filter(is_on_own_line).collect();
    let ends = starts.iter().copied().skip(1).chain([output.len()]);
    let texts = starts.iter().zip(ends).map(|(start, end)| &output[*start..end]);
    texts.map(|text| (text[separator.len()..].lines().next().unwrap_or_default(), text)).collect()
}

impl Loader {
    /// Renders a chart with the release name and values of the [`RenderOptions`](super::RenderOptions).
    pub(crate) fn add_chart(&mut self, chart: &FilePath) {
        self.found.charts += 1;
        let file = if chart.is_dir() { chart.join(CHART_FILE) } else { chart.to_owned() };
        let anchor = position(&file.display().to_string(), "", 0);
        if let Err(error) = self.release_of(chart).and_then(|release| self.add_release(release, &anchor)) {
            self.found.problems.push(Problem::with(chart.display(), error));
        }
    }

    fn release_of(&self, chart: &FilePath) -> Result<Release, RenderError> {
        let options = &self.rendering;
        let mut values = Json::Object(Default::default());
        options.values.iter().try_for_each(|file| merge_file(&mut values, file))?;
        Ok(Release {
            chart: chart.to_owned(),
            name: options.release.clone().unwrap_or_else(|| release_name(chart)),
            namespace: self.namespace.to_string(),
            values,
            set: options.set.clone(),
            kube_version: options.kube_version,
            with_crds: true,
        })
    }

    /// Each document becomes a source of its own. `anchor` stands in for a template that is in no file.
    pub(crate) fn add_release(&mut self, release: Release, anchor: &Location) -> Result<(), RenderError> {
        let output = release.template()?;
        let documents = by_template(&output);
        if documents.is_empty() && output.contains("apiVersion") {
            return Err(RenderError::Refused("`helm template` did not name its templates".into()));
        }
        let release = Rc::new(release);
        for (template, text) in documents {
            let file =
                template.split_once('/').map(|(_, rest)| release.chart.join(rest)).filter(|it| it.is_file());
            let name = file.as_ref().map_or(template.to_owned(), |file| file.display().to_string());
            let rendering = Rendering::Template {
                name: template.into(),
                file,
                anchor: anchor.clone(),
                release: release.clone(),
            };
            self.add_rendered(format!("{name} (rendered)"), text.to_owned(), &release.namespace, rendering);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_merge_and_all_else_replaces() {
        let mut values = json!({"a": {"b": 1, "c": [1]}, "d": 1});
        merge(&mut values, json!({"a": {"c": [2]}, "d": null}));
        assert_eq!(values, json!({"a": {"b": 1, "c": [2]}, "d": null}));
    }

    #[test]
    fn output_is_cut_at_each_template() {
        let output =
            "Pulled: x\n---\n# Source: c/templates/a.yaml\nk: |\n  ---\n---\n# Source: c/crds/b.yaml\nk: 2\n";
        let names: Vec<&str> = by_template(output).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["c/templates/a.yaml", "c/crds/b.yaml"]);
    }
}
