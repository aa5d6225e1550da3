//! Turns files, folders and streams into objects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use unwedge_core::model::{Document, Object, ObjectId, Origin, Place, read_objects};
use unwedge_core::value::yaml::{self, Detail, SyntaxError};
use unwedge_core::value::{Path, Text, Value};

use crate::render::{RenderOptions, Rendering};
use crate::source::{Location, Source, Sources, line_end, line_start, position};
use crate::walk::Unit;

/// The most that one file or stream may hold.
pub const MAX_BYTES: u64 = 256 << 20;

const TEMPLATE: &str = "this is a template that has not been rendered; give unwedge the chart's folder, or pipe `helm template` into `unwedge check -`";

/// Something that could not be loaded.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The file.
    pub file: String,
    /// The place in it, if one is at fault.
    pub location: Option<Box<Location>>,
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.location.as_deref().map_or(self.file.clone(), Location::to_string);
        write!(formatter, "{place}: {}", self.message)
    }
}

impl std::error::Error for Problem {}

impl Problem {
    /// A problem with a file as a whole.
    pub fn with(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self { file: file.to_string(), location: None, message: message.to_string() }
    }
}

/// What a [`Loader`] found.
#[derive(Debug, Default)]
pub struct Manifests {
    /// The text.
    pub sources: Sources,
    /// Each object as it was written, in order.
    pub documents: Vec<Document>,
    /// What had to be left out.
    pub problems: Vec<Problem>,
    /// How many charts were rendered with the values of the [`RenderOptions`].
    pub charts: usize,
    /// The Argo CD and Flux objects whose manifests are among the documents.
    pub rendered: Vec<ObjectId>,
    /// Those whose manifests are not, and why.
    pub not_rendered: BTreeMap<ObjectId, String>,
    /// Overlays that look like different clusters. If there are any, the documents make no one cluster.
    pub rival_overlays: Vec<PathBuf>,
}

/// Gathers manifests.
#[derive(Debug, Default)]
pub struct Loader {
    /// The namespace of objects that name none; it may be changed between sources.
    pub namespace: Text,
    /// How to render; it may be changed between sources.
    pub rendering: RenderOptions,
    detail: Detail,
    pub(crate) found: Manifests,
    pub(crate) units: Vec<Unit>,
    /// Charts that were found in a folder.
    pub(crate) waiting_charts: Vec<PathBuf>,
    /// The files and folders that GitOps objects have rendered.
    pub(crate) claimed: BTreeSet<PathBuf>,
    /// The GitOps objects for which tools have been run.
    pub(crate) tried: BTreeSet<ObjectId>,
}

/// Reads a file, or standard input for `-`, as UTF-8 or, by its byte-order mark, UTF-16.
pub fn read_text(path: &FilePath) -> io::Result<String> {
    let too_large = || io::Error::other(format!("the input passes the limit of {} MiB", MAX_BYTES >> 20));
    let mut bytes = Vec::new();
    if path == "-" {
        io::stdin().lock().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        match file.metadata()?.len() {
            size if size > MAX_BYTES => return Err(too_large()),
            size => bytes.reserve(size as usize),
        }
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > MAX_BYTES {
        return Err(too_large());
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

impl Loader {
    /// A loader that has read nothing yet.
    pub fn new(namespace: &str, detail: Detail) -> Self {
        Self { namespace: namespace.into(), detail, ..Self::default() }
    }

    pub(crate) fn add_file(&mut self, path: &FilePath, is_named: bool) {
        let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
        match read_text(path) {
            Ok(text) => self.add(name, (path != "-").then(|| path.to_owned()), text, is_named),
            Err(error) => self.found.problems.push(Problem::with(name, error)),
        }
    }

    /// Reads text that no file holds.
    pub fn add_text(&mut self, name: &str, text: String) {
        self.add(name.to_owned(), None, text, true);
    }

    /// Reads a tool's output, in which objects that name no namespace go to `namespace`.
    pub(crate) fn add_rendered(&mut self, name: String, text: String, namespace: &str, rendering: Rendering) {
        let (own, at) =
            (std::mem::replace(&mut self.namespace, namespace.into()), self.found.sources.all.len());
        self.add(name, None, text, true);
        self.namespace = own;
        if let Some(source) = self.found.sources.all.get_mut(at) {
            source.rendering = Some(rendering);
        }
    }

    /// A file that nobody named may be anything else that a repository holds.
    fn add(&mut self, name: String, path: Option<PathBuf>, text: String, is_named: bool) {
        let problem = |offset, message| Problem {
            file: name.clone(),
            location: Some(position(&name, &text, offset).into()),
            message,
        };
        let (parsed, is_json) = match parse(&text, self.detail) {
            Ok(parsed) => parsed,
            Err(error) => {
                let is_unrelated = !is_named
                    && !text.contains("apiVersion")
                    && (text.contains("{{") || name.ends_with(".json"));
                let SyntaxError { offset, message } = explained(error, &text);
                return self.found.problems.extend((!is_unrelated).then(|| problem(offset, message)));
            }
        };
        let (source, before) = (self.found.sources.all.len(), self.found.documents.len());
        let mut sensitive = Vec::new();
        for (root, range) in &parsed {
            let mut objects = Vec::new();
            flatten(root, Path::default(), &mut objects);
            sensitive.extend(
                objects.iter().any(|(body, _)| body["kind"].str() == "Secret").then(|| range.clone()),
            );
            for (body, within) in objects {
                let content =
                    range.start + text[range.clone()].find(|it: char| !"- \r\n".contains(it)).unwrap_or(0);
                match is_object(&body, is_named) {
                    Ok(true) => {
                        let origin = Origin::File(Place { source, document: range.clone(), within });
                        self.found.documents.push(Document {
                            body,
                            origin,
                            default_namespace: self.namespace.clone(),
                        });
                    }
                    Ok(false) => {}
                    Err(message) => self.found.problems.push(problem(content, message.to_owned())),
                }
            }
        }
        if is_named || self.found.documents.len() > before {
            let documents = parsed.into_iter().map(|(_, range)| range).collect();
            self.found.sources.all.push(Source {
                name,
                path,
                text,
                is_json,
                documents,
                sensitive,
                rendering: None,
            });
        }
    }

    /// All that was read.
    pub fn finish(mut self) -> Manifests {
        self.render_the_rest();
        self.found
    }
}

impl Manifests {
    /// Whether all came from one chart, so that Helm decides the order of an install.
    pub fn is_one_chart(&self) -> bool {
        self.charts == 1 && self.rendered.is_empty() && self.sources.all.iter().all(Source::is_from_chart)
    }

    /// Understands the documents, or says where they are invalid.
    pub fn objects(&self) -> Result<Vec<Arc<Object>>, Vec<Problem>> {
        read_objects(self.documents.clone()).map_err(|all| {
            let problem = |invalid: unwedge_core::model::Invalid| {
                let location = self.sources.locate(&invalid.origin, &invalid.error.path);
                Problem {
                    file: location.as_ref().map(|it| it.file.clone()).unwrap_or_default(),
                    location: location.map(Box::new),
                    message: invalid.to_string(),
                }
            };
            all.into_iter().map(problem).collect()
        })
    }
}

type Parsed = Vec<(Value, Range<usize>)>;

/// Like kubectl, takes text that starts with a brace for JSON first, and then for YAML in flow style.
pub(crate) fn parse(text: &str, detail: Detail) -> Result<(Parsed, bool), SyntaxError> {
    let as_yaml = || yaml::documents(text, detail).map(|parsed| (parsed, false));
    let Some(rest) = text.trim_start().strip_prefix('{') else { return as_yaml() };
    match json_stream(text) {
        Ok(parsed) => Ok((parsed, true)),
        Err(error) if rest.trim_start().starts_with('"') => as_yaml().map_err(|_| error),
        Err(_) => as_yaml(),
    }
}

fn json_stream(text: &str) -> Result<Parsed, SyntaxError> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut parsed, mut end) = (Vec::new(), 0);
    while let Some(next) = stream.next() {
        let value = next.map_err(|error| {
            let line: usize =
                text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let message = error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
            SyntaxError {
                offset: line + error.column().saturating_sub(1),
                message: format!("broken JSON: {message}"),
            }
        })?;
        let start = text.len() - text[end..].trim_start().len();
        end = stream.byte_offset();
        parsed.push((value, start..end));
    }
    Ok(parsed)
}

/// Names the usual reasons why a manifest is not YAML.
fn explained(error: SyntaxError, text: &str) -> SyntaxError {
    if let Some(offset) =
        text.find("\n<<<<<<< ").map(|at| at + 1).or(text.starts_with("<<<<<<< ").then_some(0))
    {
        return SyntaxError { offset, message: "this file has an unresolved merge conflict".into() };
    }
    // A parser stumbles on a template's action, or a few lines after it.
    let stop = text.floor_char_boundary(error.offset);
    let near = (0..3).fold(line_start(text, stop), |start, _| line_start(text, start.saturating_sub(1)));
    let is_action = |at: &usize| !text[line_start(text, *at)..*at].contains(['"', '\'', '#']);
    match text[near..line_end(text, stop)].match_indices("{{").map(|(at, _)| near + at).find(is_action) {
        Some(offset) => SyntaxError { offset, message: TEMPLATE.into() },
        None if error.message.starts_with("broken") || error.message.contains("limit") => error,
        None => SyntaxError { message: format!("broken YAML: {}", error.message), ..error },
    }
}

/// The objects in a document: itself, or the items of a List.
pub(crate) fn flatten(root: &Value, path: Path, objects: &mut Vec<(Value, Path)>) {
    let Some(item_kind) = root["kind"].str().strip_suffix("List").filter(|_| root.get("items").is_some())
    else {
        return objects.extend((!root.is_null()).then(|| (root.clone(), path)));
    };
    for (at, item) in root["items"].items().iter().enumerate() {
        // The API's own lists say the kind once, on the list.
        let is_bare = item["kind"].is_null() && !item_kind.is_empty();
        let item = if is_bare {
            item.with("apiVersion", &root["apiVersion"]).with("kind", item_kind)
        } else {
            item.clone()
        };
        flatten(&item, path.key("items").index(at), objects);
    }
}

/// Whether a document is an object, or what keeps it from being one.
fn is_object(body: &Value, must_be_object: bool) -> Result<bool, &'static str> {
    let (has_version, has_kind) = (body["apiVersion"].as_str().is_some(), body["kind"].as_str().is_some());
    let is_meant_as_object =
        must_be_object || ((has_version || has_kind) && !body["metadata"]["name"].is_null());
    match (has_version, has_kind) {
        (true, true)
            if ["name", "namespace"].iter().any(|field| body["metadata"][*field].str().contains("{{")) =>
        {
            Err(TEMPLATE)
        }
        (true, true) => Ok(true),
        _ if !is_meant_as_object || *body == unwedge_core::map! {} => Ok(false),
        (false, true) => Err("this object has no apiVersion"),
        (true, false) => Err("this object has no kind"),
        (false, false) => Err("this is not a Kubernetes object: it has no apiVersion and no kind"),
    }
}

/// Reads a YAML or JSON file whose documents need not be Kubernetes objects.
pub fn read_documents(path: &FilePath) -> Result<(Sources, Parsed), Problem> {
    let name = if path == "-" { "<stdin>".to_owned() } else { path.display().to_string() };
    let text = read_text(path).map_err(|error| Problem::with(&name, error))?;
    let (mut parsed, is_json) = parse(&text, Detail::Whole).map_err(|error| {
        let SyntaxError { offset, message } = explained(error, &text);
        Problem { file: name.clone(), location: Some(position(&name, &text, offset).into()), message }
    })?;
    parsed.retain(|(body, _)| !body.is_null());
    let mut sources = Sources::default();
    sources.all.push(Source {
        name,
        path: None,
        text,
        is_json,
        documents: Vec::new(),
        sensitive: Vec::new(),
        rendering: None,
    });
    Ok((sources, parsed))
}
