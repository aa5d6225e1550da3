//! A source that is a plain directory, of manifests and of Jsonnet.
//!
//! `findManifests` in <https://github.com/argoproj/argo-cd/blob/v3.4.3/reposerver/repository/repository.go>

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::yaml::Detail;
use unwedge_core::value::{Value, yaml};
use walkdir::WalkDir;

use super::application::{filled, refusal};
use super::pattern::Pattern;
use super::source::Source;
use super::tool::Tool;
use crate::bounds::Bounds;
use crate::emit::to_yaml;
use crate::exclude::excluding;
use crate::installer::checkout::Checkout;
use crate::installer::context::is_true;
use crate::installer::plan::Job;
use crate::jsonnet::{Program, Variable};
use crate::parse::{objects_in_text, parse};
use crate::read::read_text;
use crate::tool::RenderError;
use crate::unread::Obstacle;
use crate::unread::files::stand_in;

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

/// What Argo CD does with a file.
#[derive(Debug, PartialEq)]
enum Fate {
    Read,
    Skipped,
    /// The whole source fails.
    Refused,
}

pub(super) fn jobs(
    source: &Source<'_>,
    checkout: &Checkout,
    folder: PathBuf,
) -> Result<Vec<Job>, RenderError> {
    let (context, options) = (source.application.context, &source.body["directory"]);
    let pattern = |field: &str| filled(&options[field]).map(Pattern::new);
    let (include, exclude, bounds) = (pattern("include"), pattern("exclude"), Bounds::only(&checkout.0));
    let mut files = Vec::new();
    for path in files_in(&folder, if is_true(&options["recurse"]) { usize::MAX } else { 1 })? {
        let name = path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy();
        let matches = |pattern: &Option<Pattern>| pattern.as_ref().map(|it| it.matches(&name));
        if matches(&include) == Some(false) || matches(&exclude) == Some(true) {
            continue;
        }
        // The loader reports a file that is excluded, leads elsewhere or cannot be read.
        let may_be_read = bounds.holds(&path) && excluding(context.exclusions, &path).is_none();
        let text = if may_be_read { read_text(&path).ok() } else { None };
        if text.as_deref().is_some_and(hides_items) {
            source
                .application
                .note_gap(format_args!("the `items` in {name:?} are in a kind that is no list"));
        }
        match text.map_or(Fate::Read, |text| fate(&name, &text)) {
            Fate::Read => files.push(path),
            Fate::Skipped => context.left_out.borrow_mut().push(path),
            Fate::Refused => {
                return Err(
                    refusal(format_args!("its file {name:?} holds something that is no object")).into()
                );
            }
        }
    }
    if !source.application.settings.enables(Tool::Directory) {
        files.retain(|file| !is_jsonnet(file));
    }
    jobs_of_files(source, checkout, &folder, &files)
}

/// All that is in the folder and below. What else a plugin would skip or refuse is not known.
pub(super) fn jobs_of_plugin(
    source: &Source<'_>,
    checkout: &Checkout,
    folder: PathBuf,
) -> Result<Vec<Job>, RenderError> {
    jobs_of_files(source, checkout, &folder, &files_in(&folder, usize::MAX)?)
}

fn files_in(folder: &FilePath, depth: usize) -> Result<Vec<PathBuf>, Obstacle> {
    let walk = WalkDir::new(folder).max_depth(depth).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|it| it.file_name() != ".git") {
        let path = entry.map_err(Obstacle::source)?.into_path();
        let has_extension = EXTENSIONS.iter().any(|it| path.to_string_lossy().ends_with(it));
        // A link that leads nowhere is kept, so that it is reported.
        if has_extension && (path.is_file() || !path.exists()) {
            files.push(path);
        }
    }
    Ok(files)
}

fn is_jsonnet(file: &FilePath) -> bool {
    file.to_string_lossy().ends_with(".jsonnet")
}

/// The jobs keep the order of the files, since the last copy of an object is the one that is applied.
fn jobs_of_files(
    source: &Source<'_>,
    checkout: &Checkout,
    folder: &FilePath,
    files: &[PathBuf],
) -> Result<Vec<Job>, RenderError> {
    let namespace = source.application.namespace;
    let reading =
        |files: Vec<PathBuf>| Job::Files { folder: folder.to_owned(), files, namespace: namespace.into() };
    let (mut jobs, mut pending) = (Vec::new(), Vec::new());
    for file in files {
        pending.push(file.clone());
        if is_jsonnet(file) {
            jobs.push(reading(std::mem::take(&mut pending)));
            let text = evaluate(source, checkout, folder, file)?;
            jobs.push(Job::Text { text, namespace: namespace.into(), template: None });
        }
    }
    jobs.push(reading(pending));
    Ok(jobs)
}

fn fate(name: &str, text: &str) -> Fate {
    if text.contains(SKIP_MARKER) {
        return Fate::Skipped;
    }
    let is_json = name.ends_with(".json");
    // Most files plainly hold only objects, and need not be parsed twice.
    let names_a_kind = |part: &str| part.lines().any(|line| line.starts_with("kind: "));
    let is_plain = !is_json && text.split("\n---").all(|part| part.trim().is_empty() || names_a_kind(part));
    if is_plain || name.ends_with(".jsonnet") || stand_in(text).is_some() {
        return Fate::Read;
    }
    let Ok(parsed) = parse(text, Detail::Relevant) else {
        return match (text.contains("apiVersion"), is_json) {
            // The loader says where it is broken.
            (true, _) => Fate::Read,
            (false, true) => Fate::Refused,
            (false, false) => Fate::Skipped,
        };
    };
    let documents: Vec<&Value> =
        parsed.documents.iter().map(|(body, _)| body).filter(|it| !it.is_null()).collect();
    let looks_like_manifest = ["apiVersion:", "kind:", "metadata:"].iter().all(|word| text.contains(word));
    match documents.iter().position(|body| filled(&body["kind"]).is_none()) {
        None if is_json && documents.len() != 1 => Fate::Refused,
        None => Fate::Read,
        // Such a file gives no object, but the loader may know it for another tool's input.
        Some(0) if !is_json && !looks_like_manifest => Fate::Read,
        Some(_) => Fate::Refused,
    }
}

/// Argo CD applies the `items` of any kind, and the loader only those of a kind that ends in `List`.
fn hides_items(text: &str) -> bool {
    let may_have_items = text.contains("\nitems:") || (text.starts_with('{') && text.contains("items"));
    let hides = |body: &Value| !body["kind"].is_null() && !body["items"].items().is_empty();
    may_have_items && !text.contains(SKIP_MARKER) && objects_in_text(text, Detail::Relevant).iter().any(hides)
}

fn evaluate(
    source: &Source<'_>,
    checkout: &Checkout,
    folder: &FilePath,
    file: &FilePath,
) -> Result<String, RenderError> {
    let options = &source.body["directory"]["jsonnet"];
    // A library that is not there matters only to an import, which then fails.
    let listed = options["libs"].items().iter().filter_map(|it| checkout.path(it.str()).ok());
    let libraries = [folder.to_owned()].into_iter().chain(listed).collect();
    let variables_in = |field: &'static str| {
        options[field].items().iter().map(move |variable| Variable {
            name: variable["name"].str(),
            value: source.with_environment(variable["value"].str()),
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
