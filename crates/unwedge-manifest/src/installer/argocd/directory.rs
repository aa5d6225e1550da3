//! A source that is a plain directory, of manifests and of Jsonnet.

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::{Value, yaml};
use walkdir::WalkDir;

use crate::bounds::Bounds;
use crate::emit::to_yaml;
use crate::installer::checkout::Checkout;
use crate::installer::context::is_true;
use crate::installer::plan::Job;
use crate::jsonnet::{Program, Variable};
use crate::tool::RenderError;
use crate::unread::Obstacle;
use crate::unread::files::is_manifest;

pub(super) fn jobs(
    options: &Value,
    checkout: &Checkout,
    folder: PathBuf,
    namespace: &str,
) -> Result<Vec<Job>, RenderError> {
    let depth = if is_true(&options["recurse"]) { usize::MAX } else { 1 };
    let (mut files, mut jobs) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(&folder)
        .max_depth(depth)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| it.file_name() != ".git")
    {
        let path = entry.map_err(Obstacle::source)?.into_path();
        let name = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy();
        let matches =
            |field: &str| options[field].as_str().filter(|it| !it.is_empty()).map(|it| glob(it, &name));
        // A link that leads nowhere is kept, so that it is reported.
        let is_file = path.is_file() || !path.exists();
        if !is_file || matches("include") == Some(false) || matches("exclude") == Some(true) {
            continue;
        }
        if name.ends_with(".jsonnet") {
            let text = evaluate(&path, &options["jsonnet"], checkout)?;
            jobs.push(Job::Text { text, namespace: namespace.into(), template: None });
        }
        files.extend((is_manifest(&path) || name.ends_with(".jsonnet")).then_some(path));
    }
    jobs.push(Job::Files { folder, files, namespace: namespace.into() });
    Ok(jobs)
}

fn evaluate(file: &FilePath, options: &Value, checkout: &Checkout) -> Result<String, RenderError> {
    let libraries =
        options["libs"].items().iter().map(|it| checkout.path(it.str())).collect::<Result<Vec<_>, _>>()?;
    let variables_in = |field: &'static str| {
        options[field].items().iter().map(move |variable| Variable {
            name: variable["name"].str(),
            value: variable["value"].str(),
            is_argument: field == "tlas",
            is_code: is_true(&variable["code"]),
        })
    };
    let variables = variables_in("extVars").chain(variables_in("tlas")).collect();
    let printed = Program { file, libraries, variables, bounds: Bounds::only(&checkout.0) }.evaluate()?;
    let value = yaml::parse(&printed).map_err(|error| RenderError::Refused(error.message))?;
    let objects = if matches!(value, Value::List(_)) { value.items() } else { std::slice::from_ref(&value) };
    Ok(objects.iter().map(|object| format!("---\n{}", to_yaml(object))).collect())
}

/// Argo CD's patterns, in which `*` also crosses slashes.
fn glob(pattern: &str, name: &str) -> bool {
    let translate = |letter: char| match letter {
        '*' => ".*".to_owned(),
        '?' => ".".to_owned(),
        '{' => "(?:".to_owned(),
        '}' => ")".to_owned(),
        ',' => "|".to_owned(),
        '[' | ']' | '-' => letter.to_string(),
        _ => regex::escape(&letter.to_string()),
    };
    let expression = format!("^(?:{})$", pattern.chars().map(translate).collect::<String>());
    regex::Regex::new(&expression).is_ok_and(|expression| expression.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_argo_cd() {
        assert!(glob("{*.yml,config.json}", "deep/a.yml"));
        assert!(!glob("{*.yml,config.json}", "configxjson"));
    }
}
