//! Which tool renders a source: <https://argo-cd.readthedocs.io/en/stable/user-guide/tool_detection/>

use std::path::Path as FilePath;

use unwedge_core::value::{Text, Value};

use super::application::refusal;
use super::fields::is_empty;
use super::settings::Settings;
use crate::helm::chart::CHART_FILE;
use crate::kustomize::file::FILE_NAMES;
use crate::unread::Obstacle;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tool {
    Helm,
    Kustomize,
    Directory,
    Plugin,
}

const BY_FIELD: [(&str, Tool); 4] = [
    ("helm", Tool::Helm),
    ("kustomize", Tool::Kustomize),
    ("directory", Tool::Directory),
    ("plugin", Tool::Plugin),
];

/// The controller takes these out of `source`, so `directory: {recurse: false}` names no tool. It leaves them in
/// `sources`. See `NormalizeApplicationSpec` in <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/argo/argo.go>.
pub(super) fn without_empty_options(source: &Value) -> Value {
    let says_nothing = |(key, value): &(Text, Value)| match key.as_str() {
        "valuesObject" => value.is_null(),
        "jsonnet" => value.entries().iter().all(|(_, inner)| is_empty(inner)),
        _ => is_empty(value),
    };
    let mut kept = source.clone();
    for field in ["helm", "kustomize", "directory"] {
        if matches!(&source[field], Value::Map(options) if options.iter().all(says_nothing)) {
            kept = kept.with(field, Value::Null);
        }
    }
    kept
}

/// The tool that a source has options for. In place of one that is turned off, the plain files are read.
pub(super) fn named(source: &Value, settings: &Settings<'_>) -> Result<Option<Tool>, Obstacle> {
    let mut named = BY_FIELD.iter().filter(|(field, _)| !source[*field].is_null());
    match (named.next(), named.next()) {
        (Some((one, _)), Some((other, _))) => {
            Err(refusal(format_args!("one source has both `{one}` and `{other}`")))
        }
        (Some((_, tool)), None) if settings.enables(*tool) => Ok(Some(*tool)),
        (Some(_), None) => Ok(Some(Tool::Directory)),
        (None, _) => Ok(None),
    }
}

/// Of the files that tell of a tool, the last by name decides, so a kustomization wins over the chart beside it:
/// <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/app/discovery/discovery.go>
pub(super) fn detected(folder: &FilePath, settings: &Settings<'_>) -> std::io::Result<Tool> {
    let mut signs = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let tool = match name.as_str() {
            name if name.ends_with(CHART_FILE) => Tool::Helm,
            name if FILE_NAMES.contains(&name) => Tool::Kustomize,
            _ => continue,
        };
        if settings.enables(tool) && !entry.file_type()?.is_dir() {
            signs.push((name, tool));
        }
    }
    let last = signs.into_iter().max_by(|(one, _), (other, _)| one.cmp(other));
    Ok(last.map_or(Tool::Directory, |(_, tool)| tool))
}
