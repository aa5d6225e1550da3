//! The dependencies that a user declares.

use crate::model::{ObjectId, Site};

/// The annotation by which a workload says what it needs: `Kind/namespace/name`, or several with commas.
pub const NEEDS_ANNOTATION: &str = "unwedge/needs";

/// One entry of the config's `dependencies`.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// Its position in that list.
    pub position: usize,
    /// Whose it is.
    pub workload: ObjectId,
    /// The Service, workload or object that it is about.
    pub target: ObjectId,
    /// Whether the workload needs that, or does without it.
    pub stance: Stance,
}

/// What a declaration says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stance {
    /// The workload does not start without the target.
    Needs,
    /// It does, whatever its manifest or its profile suggests.
    DoesNotNeed,
}

/// A declaration that names what is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct Misnomer {
    /// Where the name stands.
    pub place: DeclaredAt,
    /// What is wrong with it.
    pub message: String,
}

/// Where a name stands.
#[derive(Clone, Debug, PartialEq)]
pub enum DeclaredAt {
    /// In this field of the config's entry with this position.
    Config(usize, &'static str),
    /// In an annotation.
    Annotation(Box<Site>),
}
