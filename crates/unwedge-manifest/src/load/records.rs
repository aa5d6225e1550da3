//! What the loader keeps of each thing that it has met.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use unwedge_core::model::{Document, ObjectId};

use crate::folder::Contents;
use crate::helm::release::Prepared;
use crate::installer::context::Definition;
use crate::installer::plan::Step;
use crate::installer::references::Lookup;
use crate::kustomize::parts::Parts;
use crate::position::Location;
use crate::problem::Problem;
use crate::source::Batch;
use crate::tool::RenderError;

/// An object or a file that tells an installer what to do.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub id: ObjectId,
    pub definition: &'static Definition,
    pub document: Arc<Document>,
    pub anchor: Location,
    /// The file that says which checkout it belongs to. A chart that makes it may lie elsewhere.
    pub home: PathBuf,
    pub batch: Batch,
}

#[derive(Debug)]
pub(super) struct Outcome {
    pub subject: Subject,
    /// Until it has a plan, a later round may still bring what it lacks.
    pub is_final: bool,
    /// Whether it is part of the question.
    pub counts: bool,
    pub failure: Option<RenderError>,
    /// Where its output uses a variable that is not set, as a clause.
    pub unset: Option<String>,
    /// What could not be read in its output.
    pub problems: Vec<Problem>,
    /// The references that its plan has followed.
    pub lookups: Vec<Lookup>,
    /// The numbers of the batches that it has added.
    pub batches: Range<usize>,
}

impl Outcome {
    /// That of a subject which got no plan.
    pub fn failed(subject: Subject, error: RenderError, is_final: bool) -> Self {
        let (unset, problems, lookups, batches) = Default::default();
        Self { subject, is_final, counts: true, failure: Some(error), unset, problems, lookups, batches }
    }
}

/// One release of a chart, and how its last rendering went.
#[derive(Debug)]
pub(super) struct ChartUse {
    pub release: Arc<Prepared>,
    /// Stands in for a template that is in no file.
    pub anchor: Location,
    /// What asks for it, unless a PATH does.
    pub owner: Option<Subject>,
    pub failure: Option<RenderError>,
    pub batch: Batch,
    /// Whether it may read `.Capabilities.APIVersions`.
    pub asks_for_kinds: bool,
}

/// A file, chart or kustomization that was read for its own sake, and that a GitOps object may yet claim.
#[derive(Debug)]
pub(super) struct Unit {
    pub path: PathBuf,
    /// Set for a kustomization.
    pub parts: Option<Parts>,
    /// The folder that was given as a path, unless the unit itself was.
    pub found_in: Option<PathBuf>,
    pub sources: Range<usize>,
    pub batch: usize,
    /// Why it could not be built or fetched.
    pub failure: Option<RenderError>,
}

/// One step of a bootstrap.
#[derive(Debug)]
pub(super) struct BootstrapRelease {
    pub step: Step,
    /// The file that has it.
    pub subject: Subject,
    /// Set once it has been rendered for its own sake, or could not be.
    pub batch: Option<usize>,
}

/// What a folder holds in its hidden and retired folders.
#[derive(Debug)]
pub(super) struct Retired {
    pub contents: Contents,
    /// Those folders.
    pub folders: BTreeSet<PathBuf>,
    /// The PATH, and its number.
    pub found_in: PathBuf,
    pub argument: usize,
}
