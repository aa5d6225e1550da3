//! The releases of a helmfile and their order, as far as they are written out.
//!
//! <https://helmfile.readthedocs.io/en/latest/#configuration>

use std::path::{Path as FilePath, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use unwedge_core::finding::Reason;
use unwedge_core::map;
use unwedge_core::value::yaml::{self, Detail};
use unwedge_core::value::{Path, Value};

use super::release::{self, is_templated};
use crate::bounds::resolved;
use crate::installer::context::{Context, is_true};
use crate::installer::plan::{Content, Step};
use crate::read::read_text;
use crate::stand_in;
use crate::unread::Obstacle;

/// How many helmfiles and bases one may read in all.
const MAX_FILES: usize = 200;

/// Why a helmfile cannot be taken as it is written.
pub(super) fn not_plain(why: impl std::fmt::Display) -> Obstacle {
    Obstacle::new(Reason::OtherInstaller, format_args!("it is a helmfile that {why}; --helmfile lets it run"))
}

struct Reader<'a, 'c> {
    context: &'a Context<'c>,
    files: usize,
}

pub(super) fn steps(context: &Context<'_>) -> Result<Vec<Step>, Obstacle> {
    Reader { context, files: 0 }.steps(context.file)
}

impl Reader<'_, '_> {
    fn steps(&mut self, file: &FilePath) -> Result<Vec<Step>, Obstacle> {
        let (state, folder) = (self.state(file)?, file.with_file_name(""));
        let mut steps = Vec::new();
        for entry in list(&state, "helmfiles")? {
            for inner in self.files_at(&folder, entry.as_str().unwrap_or(entry["path"].str()))? {
                steps.extend(
                    self.steps(&inner)?.into_iter().map(|step| Step { field: Path::of("helmfiles"), ..step }),
                );
            }
        }
        let common = applied_by_hooks(&state, &folder)?;
        for (at, written) in list(&state, "releases")?.iter().enumerate() {
            let release = with_inherited(&state, written);
            if release["installed"] != Value::Bool(false) {
                let content = release::read(self.context, &state, &release, &folder)
                    .map(|it| Content::Chart(Box::new(it)));
                let step = step(&state, &release, content)?;
                steps.push(Step {
                    applied_by_hooks: [common.clone(), applied_by_hooks(&release, &folder)?].concat(),
                    file: resolved(file),
                    field: Path::of("releases").index(at),
                    stores_only_definitions: is_for_definitions(file, &state),
                    ..step
                });
            }
        }
        Ok(steps)
    }

    /// The documents of `file`, each laid over its bases and over those before it.
    fn state(&mut self, file: &FilePath) -> Result<Value, Obstacle> {
        self.files += 1;
        if self.files > MAX_FILES {
            return Err(not_plain(format_args!("reads more than {MAX_FILES} files")));
        }
        let text = without_actions(&read_text(file).map_err(Obstacle::source)?)?;
        let documents = yaml::documents(&text, Detail::Whole)
            .map_err(|_| not_plain("is no YAML until its templates are run"))?;
        let mut state = map! {};
        for (document, _) in documents.iter().filter(|(document, _)| !document.is_null()) {
            let mut own = map! {};
            for name in list(document, "bases")? {
                for base in self.files_at(&file.with_file_name(""), name.str())? {
                    own = layered(&own, &self.state(&base)?);
                }
            }
            state = followed_by(&state, &layered(&own, document));
        }
        Ok(state)
    }

    fn files_at(&self, folder: &FilePath, pattern: &str) -> Result<Vec<PathBuf>, Obstacle> {
        let whole = FilePath::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
        let found = glob::glob(&whole.to_string_lossy()).into_iter().flatten().flatten();
        let files: Vec<PathBuf> = found
            .take(MAX_FILES)
            .filter(|file| file.is_file() && self.context.workshop.bounds.holds(file))
            .collect();
        if files.is_empty() {
            return Err(not_plain("includes a file that is not in the input"));
        }
        Ok(files)
    }
}

/// `text` with a stand-in for what each action prints. One that only sets a variable prints nothing.
fn without_actions(text: &str) -> Result<String, Obstacle> {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)\{\{-?\s*(?:(?<steers>(?:if|range|with|define|block)\b)|(?<silent>/\*|\$\w+\s*:?=))?.*?\}\}")
            .expect("the pattern is valid")
    });
    if ACTION.captures_iter(text).any(|found| found.name("steers").is_some()) {
        return Err(not_plain("has a condition or a loop"));
    }
    let printed = |found: &Captures<'_>| {
        if found.name("silent").is_some() { String::new() } else { stand_in::of("template") }
    };
    Ok(ACTION.replace_all(text, printed).into_owned())
}

/// The items under `key`. A template may print the whole list.
fn list<'a>(parent: &'a Value, key: &str) -> Result<&'a [Value], Obstacle> {
    match &parent[key] {
        Value::Null | Value::List(_) => Ok(parent[key].items()),
        _ => Err(not_plain(format_args!("computes its `{key}`"))),
    }
}

/// A list of a later document takes the place of an earlier one's, unless it is empty.
fn followed_by(earlier: &Value, later: &Value) -> Value {
    let replaced = later.entries().iter().filter(|(_, value)| !value.items().is_empty());
    layered(&replaced.fold(earlier.clone(), |state, (key, _)| state.with(key, Value::Null)), later)
}

/// Lists are joined. helmfile does that for what a release inherits, and for the bases that a document names.
fn layered(under: &Value, over: &Value) -> Value {
    over.entries().iter().fold(under.clone(), |state, (key, value)| match (&under[key.as_str()], value) {
        (own @ Value::List(_), Value::List(more)) => state.with(key, own.extended(more.iter().cloned())),
        (own @ Value::Map(_), Value::Map(_)) => state.with(key, own.merged(value)),
        _ => state.with(key, value),
    })
}

fn with_inherited(state: &Value, release: &Value) -> Value {
    let by_default = state["defaultInherit"].items().iter().chain([&state["defaultInherit"]]);
    let entries =
        by_default.map(|name| map! { "template" => name }).chain(release["inherit"].items().iter().cloned());
    let inherited = entries.fold(map! {}, |all, entry| {
        let template = state["templates"][entry["template"].str()].clone();
        layered(
            &all,
            &entry["except"]
                .items()
                .iter()
                .fold(template, |template, key| template.with(key.str(), Value::Null)),
        )
    });
    layered(&inherited, release)
}

/// The files and folders that the hooks of `parent` apply. Fails if one applies a URL, unless that has `crd` in it.
fn applied_by_hooks(parent: &Value, folder: &FilePath) -> Result<Vec<PathBuf>, Obstacle> {
    let mut paths = Vec::new();
    for hook in parent["hooks"].items() {
        let words =
            hook["args"].items().iter().flat_map(|it| it.str().split([' ', '\n', '=', '"', '\'', ';']));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        if !words.iter().any(|word| ["apply", "create", "install"].contains(word)) {
            continue;
        }
        if words.iter().any(|word| word.contains("://") && !word.to_lowercase().contains("crd")) {
            let detail = "it is a helmfile with a hook that installs from an address";
            return Err(Obstacle::new(Reason::OtherInstaller, detail));
        }
        let given = words.windows(2).filter(|it| ["-f", "-k", "--filename", "--kustomize"].contains(&it[0]));
        paths.extend(
            given.map(|it| folder.join(it[1])).filter(|path| path.exists()).map(|path| resolved(&path)),
        );
    }
    Ok(paths)
}

fn step(state: &Value, release: &Value, content: Result<Content, Obstacle>) -> Result<Step, Obstacle> {
    let (name, namespace) = (release["name"].str(), release::namespace(state, release));
    if name.is_empty() || is_templated(name) || is_templated(namespace) {
        return Err(not_plain("computes the name or the namespace of a release"));
    }
    // A need is written `name`, `namespace/name` or `context/namespace/name`.
    let need = |written: &Value| {
        let mut parts = written.str().rsplit('/');
        let own = parts.next().unwrap_or_default();
        format!("{}/{own}", parts.next().unwrap_or(namespace))
    };
    Ok(Step {
        needs: release["needs"].items().iter().map(need).collect(),
        waits: is_true(&release["wait"].or(&state["helmDefaults"]["wait"])),
        ..Step::new(name, namespace, content)
    })
}

/// Many bootstraps pipe `helmfile template` through a filter for definitions. `helm upgrade` has no
/// `--include-crds`, so a helmfile with that flag is never synced.
fn is_for_definitions(file: &FilePath, state: &Value) -> bool {
    let (name, defaults) = (file.file_name().unwrap_or_default().to_string_lossy(), &state["helmDefaults"]);
    let is_filtered = defaults["postRendererArgs"].to_json().to_string().contains("CustomResourceDefinition");
    is_filtered
        || (name.contains("crd") && defaults["args"].items().iter().any(|it| it.str() == "--include-crds"))
}
