//! The parts of an input that an installer applies together, and what it is told about each.

use serde::{Deserialize, Serialize};

use crate::model::{ObjectId, Site};
use crate::value::Text;

/// A tool that applies manifests, each in an order of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Installer {
    /// In the order written.
    #[default]
    Kubectl,
    /// By hook and kind.
    Helm,
    /// By phase, wave and kind, waiting for each wave to be healthy.
    Argocd,
    /// By stage and kind.
    Flux,
    /// A restore from a backup: by resource, and with no second try.
    Velero,
}

/// A chart or a GitOps application within a larger input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Release {
    /// The tool that applies it.
    pub installer: Installer,
    /// Its objects, as they were rendered.
    pub objects: Vec<ObjectId>,
    /// Whether a chart has rendered any of them, whichever tool applies them.
    pub is_rendered_by_helm: bool,
    /// The object for which a controller installs it. With none, a person does, into a cluster that has the rest.
    pub owner: Option<ObjectId>,
    /// What is applied ahead of all else: a chart's `crds`, and a Namespace that the installer creates.
    pub first: Vec<ObjectId>,
    /// What the controller reads before it starts, such as a source or values.
    pub needs: Vec<ObjectId>,
    /// The owners of the releases that have to be ready before it starts.
    pub depends_on: Vec<ObjectId>,
    /// The same where an expression decides, whose value the input does not settle.
    pub may_depend_on: Vec<ObjectId>,
    /// The other objects that have to be stored before it starts.
    pub awaits: Vec<ObjectId>,
    /// How it goes about its first install.
    pub install: Conduct,
    /// How it goes about each later one.
    pub upgrade: Conduct,
    /// The objects that it waits for, unless it waits for all of its own.
    pub health_checks: Vec<ObjectId>,
    /// The kinds whose readiness an expression decides, as `group/Kind` with `*` for any part.
    pub own_health_checks: Vec<Text>,
    /// The API groups whose objects its chart leaves out while the server lacks them.
    pub optional_groups: Vec<Text>,
    /// An Application's `syncOptions`.
    pub sync_options: Vec<Text>,
    /// Whether it deletes what a new version drops, if it says. Otherwise only Helm and Flux do.
    pub prunes: Option<bool>,
    /// Whether its objects stay when its owner is deleted.
    pub outlives_owner: bool,
    /// Whether it deletes and creates an object that it cannot change.
    pub forces: bool,
    /// Whether Helm takes over an object that is there, and is no part of the release.
    pub takes_ownership: bool,
    /// Where Helm keeps its record, if that is not beside the objects.
    pub record_namespace: Option<Text>,
    /// What keeps it from being judged.
    pub caveats: Vec<Caveat>,
    /// Set if it is a step of the bootstrap, which a person runs before any controller does. A release with an
    /// owner may hold the same objects: the controller takes them over.
    pub bootstrap: Option<BootstrapStep>,
}

/// What an installer is told to do in an install, or in an upgrade.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conduct {
    /// Whether the release is ready only once all of its objects are.
    pub waits: bool,
    /// Whether its Jobs then have to complete.
    pub waits_for_jobs: bool,
    /// Whether it judges that as Helm 3 does, which looks at no custom resource and at a load balancer's address.
    pub waits_as_helm_3: bool,
    /// Whether Helm leaves out its hooks.
    pub skips_hooks: bool,
    /// Whether an upgrade applies the chart's `crds`, as every install does.
    pub upgrades_crds: bool,
    /// How often it is tried again after a failure, if there is an end to that.
    pub retries: Option<u32>,
    /// Whether a failed install is undone before it is tried again.
    pub uninstalls_to_retry: bool,
}

/// A field that leaves it open whether a release is ever installed as the analysis has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Caveat {
    /// What it is.
    pub kind: CaveatKind,
    /// Its name, as the user wrote it.
    pub field: Text,
    /// Where that is.
    pub site: Site,
}

/// The kinds of [`Caveat`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CaveatKind {
    /// Nothing happens until a person changes it.
    Halts,
    /// It may bear on order or waiting, and is not followed.
    NotFollowed,
    /// The same, but only in an upgrade.
    NotFollowedInUpgrade,
}

impl Release {
    /// Makes it wait for all of its objects, in an install and in an upgrade.
    pub fn wait_if(&mut self, waits: bool) {
        (self.install.waits, self.upgrade.waits) = (waits, waits);
    }
}

/// The place of a release in a bootstrap.
#[derive(Clone, Debug, PartialEq)]
pub struct BootstrapStep {
    /// Its `namespace/name`.
    pub name: Text,
    /// The names of the steps that come before it.
    pub needs: Vec<Text>,
    /// Where it is written.
    pub site: Site,
}
