//! Notices overlays that are different clusters, and must not be merged into one.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path as FilePath, PathBuf};

use unwedge_core::value::Value;

use super::Loader;
use super::paths::Unit;
use crate::gitops;

/// By convention, each folder in one of these is another cluster.
const FOLDERS_OF_CLUSTERS: [&str; 4] = ["overlays", "clusters", "environments", "envs"];

struct Candidate<'a> {
    unit: &'a Unit,
    /// The kind, namespace and name of each object that [`is_landmark`].
    landmarks: BTreeSet<[&'a str; 3]>,
}

impl Loader {
    /// Of the units that pass `is_candidate`, those that are alternatives to one another.
    pub(super) fn rivals(&self, is_candidate: impl Fn(&Unit) -> bool) -> Vec<PathBuf> {
        let candidate = |unit| {
            let landmarks = self.objects_of(unit).filter(|body| is_landmark(body)).map(identity).collect();
            Candidate { unit, landmarks }
        };
        let all: Vec<_> = self.units.iter().filter(|unit| is_candidate(unit)).map(candidate).collect();
        let has_rival = |one: &&Candidate<'_>| all.iter().any(|other| self.are_rivals(one, other));
        all.iter().filter(has_rival).map(|rival| rival.unit.path.clone()).collect()
    }

    fn are_rivals(&self, one: &Candidate<'_>, other: &Candidate<'_>) -> bool {
        let (a, b) = (one.unit, other.unit);
        let are_files = a.parts.is_none() && b.parts.is_none();
        let are_vouched_for = a.is_named && b.is_named && (self.rendering.is_one_cluster || are_files);
        if a.path == b.path || are_vouched_for {
            return false;
        }
        let parts = a.parts.as_ref().zip(b.parts.as_ref());
        let share_a_base = parts.is_some_and(|(a, b)| !a.resources.is_disjoint(&b.resources));
        share_a_base || !one.landmarks.is_disjoint(&other.landmarks) || in_other_clusters(&a.path, &b.path)
    }
}

/// Unrelated kustomizations often repeat a Namespace or a definition, but none of these.
fn is_landmark(body: &Value) -> bool {
    let kind = body["kind"].str();
    gitops::is_steering(body) || kind.ends_with("Deployment") || kind.ends_with("WebhookConfiguration")
}

fn identity(body: &Value) -> [&str; 3] {
    [&body["kind"], &body["metadata"]["namespace"], &body["metadata"]["name"]].map(Value::str)
}

/// Whether two paths part ways directly under a folder such as `overlays`.
fn in_other_clusters(a: &FilePath, b: &FilePath) -> bool {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let is_folder = |path: &FilePath| path.iter().take(shared + 1).collect::<PathBuf>().is_dir();
    let parent = a.iter().take(shared).last().and_then(OsStr::to_str);
    parent.is_some_and(|name| FOLDERS_OF_CLUSTERS.contains(&name)) && is_folder(a) && is_folder(b)
}
