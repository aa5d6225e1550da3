//! The loader's state, and how a text becomes documents.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use unwedge_core::finding::{Reason, Unread};
use unwedge_core::model::{Document, Object, ObjectId, Origin, Place};
use unwedge_core::value::yaml::Detail;
use unwedge_core::value::{Text, Value};

use super::manifests::Manifests;
use super::records::{BootstrapRelease, ChartUse, Outcome, Retired, Subject, Unit};
use crate::bounds::{Bounds, resolved};
use crate::download::Downloads;
use crate::exclude::{Exclusion, excluding};
use crate::folder::LeftOut;
use crate::helm::workshop::{Charts, Workshop};
use crate::installer::{Amendment, is_steering};
use crate::kustomize::parts::Parts;
use crate::limits::{Usage, allow_objects};
use crate::options::RenderOptions;
use crate::parse::{Parsed, is_object, objects_in, parse_file};
use crate::position::position;
use crate::problem::Problem;
use crate::read::{name_of, read_text};
use crate::source::{Batch, Rendering, Source};
use crate::stand_in;
use crate::tool::parallel::Memo;
use crate::unread::clues::Clues;
use crate::unread::{Obstacle, documents, files, templates};

/// Gathers manifests.
#[derive(Debug, Default)]
pub struct Loader {
    /// The namespace of objects that name none; it may be changed between sources.
    pub namespace: Text,
    /// How to render.
    pub rendering: RenderOptions,
    /// What may be read besides the checkout of each path that is added.
    pub bounds: Bounds,
    /// What is not to be read.
    pub exclusions: Vec<Exclusion>,
    detail: Detail,
    arguments: usize,
    batches: usize,
    usage: Usage,
    pub(super) downloads: OnceCell<Downloads>,
    charts: Charts,
    pub(super) plugins_in_files: Memo<Vec<Value>>,
    /// The batch that new sources belong to, and what asks for them.
    pub(super) batch: Batch,
    pub(super) owner: Option<Arc<Document>>,
    /// What a controller does to the objects of a batch, by that batch's number.
    pub(super) amendments: BTreeMap<usize, Amendment>,
    pub(super) found: Manifests,
    pub(super) units: Vec<Unit>,
    /// Each chart that was found in a folder, that folder, and which PATH it is.
    pub(super) waiting_charts: Vec<(PathBuf, PathBuf, usize)>,
    pub(super) named_charts: Vec<PathBuf>,
    pub(super) chart_uses: Vec<ChartUse>,
    /// Files that stand for manifests, and that a walk did not take.
    pub(super) passed_over: Vec<(PathBuf, Obstacle)>,
    /// What could not be read in the text of a batch, by that batch's number.
    pub(super) in_sources: Vec<(usize, Unread)>,
    /// The files that tell an installer what to do.
    pub(super) bundles: Vec<Subject>,
    /// The releases that a person installs first.
    pub(super) bootstrap: Vec<BootstrapRelease>,
    /// What is in hidden and retired folders. It is read only if no entry point says what is installed.
    pub(super) retired: Vec<Retired>,
    /// What the parts that could not be read speak of.
    pub(super) clues: Clues,
    /// Each subject that has been looked at.
    pub(super) outcomes: BTreeMap<ObjectId, Outcome>,
    /// The Namespaces that installers create unless they are there.
    pub(super) namespaces: Vec<(Subject, Value)>,
    /// The files and folders that GitOps objects have rendered.
    pub(super) claimed: BTreeSet<PathBuf>,
    /// The kustomizations that they have tried to, and whose failure they report.
    pub(super) attempted: BTreeSet<PathBuf>,
    /// The folders that they build, and so decide what is installed of.
    pub(super) governed: BTreeSet<PathBuf>,
    /// The values of Secrets that they have taken.
    pub(super) secret_values: BTreeSet<String>,
    /// The parts of each kustomization whose output may hold a Secret's values on any line.
    pub(super) parts_with_secrets: Vec<Parts>,
}

/// How much of a text has to be Kubernetes objects.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Expect {
    /// All of it, since someone named it or a tool made it.
    Manifests,
    /// None: it was found in a folder, and may be anything else that a repository holds.
    Anything,
}

impl Loader {
    /// A loader that has read nothing yet.
    pub fn new(namespace: &str, detail: Detail) -> Self {
        Self { namespace: namespace.into(), detail, ..Self::default() }
    }

    /// Reads text that no file holds.
    pub fn add_text(&mut self, name: &str, text: String) {
        let argument = self.next_argument();
        self.begin(argument);
        self.add(name.to_owned(), text, self.namespace.clone(), Expect::Manifests, None);
    }

    pub(super) fn next_argument(&mut self) -> usize {
        self.arguments += 1;
        self.arguments
    }

    /// Starts a batch.
    pub(super) fn begin(&mut self, argument: usize) {
        self.batches += 1;
        (self.batch, self.owner) = (Batch { argument, number: self.batches, is_from_secret: false }, None);
    }

    /// Reads a file, in which objects that name no namespace go to `namespace`. One that was `found_in` a
    /// folder may be anything.
    pub(super) fn add_file(&mut self, path: &FilePath, namespace: Text, found_in: Option<&FilePath>) {
        let name = name_of(path);
        let text = match read_text(path) {
            Ok(text) => text,
            Err(error) => return self.found.problems.push(Problem::with(name, error)),
        };
        let expect = if found_in.is_some() { Expect::Anything } else { Expect::Manifests };
        if let Some(source) = self.add(name, text, namespace, expect, None) {
            let real = |path: &FilePath| path.canonicalize().unwrap_or_default();
            source.path = (path != "-").then(|| path.to_owned());
            source.is_behind_link = found_in.is_some_and(|folder| !real(path).starts_with(real(folder)));
        }
    }

    /// The same for a tool's output.
    pub(super) fn add_rendered(&mut self, name: String, text: String, namespace: &str, rendering: Rendering) {
        self.add(name, text, namespace.into(), Expect::Manifests, Some(rendering));
    }

    /// Gives the new source, unless the text is broken or no manifest.
    fn add(
        &mut self,
        name: String,
        text: String,
        namespace: Text,
        expect: Expect,
        rendering: Option<Rendering>,
    ) -> Option<&mut Source> {
        let usage = self.within_limit(&name, self.usage.with(&text))?;
        let parsed = self.parse(&name, &text, expect)?;
        let objects = parsed
            .documents
            .iter()
            .map(|(root, _)| root["items"].items().len().max(usize::from(!root.is_null())));
        self.within_limit(&name, allow_objects(self.found.documents.len() + objects.sum::<usize>()))?;
        let mut source = Source {
            batch: self.batch,
            owner: self.owner.clone(),
            rendering,
            ..Source::new(name, text, &parsed)
        };
        let has_encrypted_values = source.text.contains(documents::SOPS_VALUE);
        let has_stand_ins = source.is_rendered() && source.text.contains(stand_in::MARK);
        let Manifests { sources, documents, problems, .. } = &mut self.found;
        let (count_before, mut faults, mut unread) = (documents.len(), Vec::new(), Vec::new());
        for (root, range) in parsed.documents {
            for (body, within) in objects_in(&root) {
                let place = Place { source: sources.all.len(), document: range.clone(), within };
                if body["kind"].str() == "Secret" {
                    source.secrets.push(place.clone());
                }
                let encrypted =
                    has_encrypted_values.then(|| documents::encrypted(&body, is_steering(&body))).flatten();
                let encrypted = encrypted.or_else(|| has_stand_ins.then(|| undecided(&body)).flatten());
                let origin = Origin::File(place);
                match (encrypted, is_object(&body, expect == Expect::Manifests)) {
                    (Some(obstacle), _) => unread.push((origin, obstacle)),
                    (None, Err(message)) => faults.push((range.clone(), message)),
                    (None, Ok(is_object)) => match lost_in(&body, is_object, &source) {
                        Some(obstacle) => unread.push((origin, obstacle)),
                        None if !is_object => {}
                        None => {
                            let document = Document { body, origin, default_namespace: namespace.clone() };
                            match self.amendments.get(&self.batch.number) {
                                Some(amendment) => documents.extend(amendment.apply(document)),
                                None => documents.push(document),
                            }
                        }
                    },
                }
            }
        }
        problems.extend(Problem::list(&faults, |(range, message)| {
            let content = source.text[range.clone()].trim_start_matches(['-', ' ', '\r', '\n']);
            Problem::at(position(&source.name, &source.text, range.end - content.len()), message)
        }));
        let is_unrelated = expect == Expect::Anything && documents.len() == count_before;
        sources.all.push(source);
        // Each place costs a pass over the text, and one says enough.
        unread.dedup_by_key(|(_, obstacle)| obstacle.reason);
        for (origin, obstacle) in unread {
            self.in_sources.push((self.batch.number, self.found.unread_at(&origin, obstacle)));
        }
        if is_unrelated {
            self.found.sources.pop();
            return None;
        }
        self.usage = usage;
        self.found.sources.all.last_mut()
    }

    fn within_limit<T>(&mut self, name: &str, result: Result<T, String>) -> Option<T> {
        result.map_err(|limit| self.found.problems.push(Problem::with(name, limit))).ok()
    }

    fn parse(&mut self, name: &str, text: &str, expect: Expect) -> Option<Parsed> {
        if let Some(obstacle) = files::stand_in(text) {
            self.in_sources.push((self.batch.number, obstacle.in_file(name)));
            return None;
        }
        let parsed = parse_file(name, text, self.detail);
        if parsed.is_err()
            && expect == Expect::Anything
            && text.contains("{% ")
            && text.contains("apiVersion")
        {
            let obstacle = Obstacle {
                kinds: templates::kinds_in(text),
                ..Obstacle::new(Reason::Skipped, "it is a Jinja template")
            };
            self.in_sources.push((self.batch.number, obstacle.in_file(name)));
            return None;
        }
        let matters = |_: &&Problem| expect == Expect::Manifests || !is_unrelated(name, text);
        self.found.problems.extend(parsed.as_ref().err().filter(matters).cloned());
        parsed.ok()
    }

    /// Whether a pattern takes `path` out of the question, which the coverage then says.
    pub(super) fn is_excluded(&mut self, path: &FilePath) -> bool {
        let Some(pattern) = excluding(&self.exclusions, path) else { return false };
        let matches = self.found.coverage.extent.excluded.entry(pattern.to_owned()).or_default();
        matches.push(resolved(path).display().to_string());
        true
    }

    pub(super) fn leave_out(&mut self, LeftOut { unread, excluded }: LeftOut) {
        for path in excluded {
            self.is_excluded(&path);
        }
        self.passed_over.extend(unread);
    }

    /// What has been downloaded, and the cache.
    pub(super) fn workshop(&self) -> Workshop<'_> {
        let downloads = self.downloads.get_or_init(|| Downloads::new(&self.rendering));
        Workshop { options: &self.rendering, bounds: &self.bounds, downloads, charts: &self.charts }
    }

    /// Empties these sources, which are in order. A place counts sources by position, so each keeps its own.
    pub(super) fn forget(&mut self, stale: &[usize]) {
        self.found.documents.retain(|document| stale.binary_search(&source_of(document)).is_err());
        for at in stale {
            let source = &mut self.found.sources.all[*at];
            (source.text, source.documents, source.secrets) = Default::default();
        }
    }
}

pub(super) fn source_of(document: &Document) -> usize {
    if let Origin::File(place) = &document.origin { place.source } else { 0 }
}

/// What would be lost in silence with a document of `source`.
fn lost_in(body: &Value, is_object: bool, source: &Source) -> Option<Obstacle> {
    let is_bare_text = body.as_str().is_some() && source.documents.len() == 1;
    documents::misread(body, is_steering(body)).or_else(|| match is_object {
        true => None,
        false if is_bare_text => Some(Obstacle::new(Reason::Skipped, "it holds only a piece of text")),
        false => documents::other_tool(body),
    })
}

/// Set for an object that a stand-in leaves invalid, or that could then invent a deadlock as well as hide one.
fn undecided(body: &Value) -> Option<Obstacle> {
    let (field, _) = stand_in::fields(body).into_iter().find(|(path, _)| !stand_in::is_remark(path))?;
    let document = Document { body: body.clone(), origin: Origin::Edit, default_namespace: "default".into() };
    let (kind, name) = (body["kind"].str(), body["metadata"]["name"].str());
    (stand_in::is_gate(body) || Object::new(document).is_err())
        .then(|| Obstacle::values(format!("the field {field} of {kind} {name} depends on a secret value")))
}

/// Whether text that does not parse is some other tool's template, or JSON with comments.
fn is_unrelated(name: &str, text: &str) -> bool {
    let is_json = name.ends_with(".json") && text.trim_start().starts_with(['{', '[', '/']);
    !text.to_ascii_lowercase().contains("apiversion") && (text.contains("{{") || is_json)
}
