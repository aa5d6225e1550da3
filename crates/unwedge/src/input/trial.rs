//! The flags of the commands that try scenarios and give a verdict.

use std::path::PathBuf;

use unwedge_core::model::ObjectId;
use unwedge_core::scenario::{Scenario, Selection};

use super::choices::one_of;
use crate::output::FailOn;

/// The group of the flags that say what runs now, of which only one may be given.
pub(super) const RUNNING: &str = "running";

#[derive(Clone, Default, clap::Args)]
pub struct TrialArgs {
    /// Try only this scenario; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = one_of(Scenario::ALL))]
    pub scenario: Vec<Scenario>,
    /// The one workload or object to lose, as Kind/namespace/name; or Node/name to drain, or Namespace/name to delete
    #[arg(long, value_name = "OBJECT")]
    pub lose: Option<ObjectId>,
    /// What runs now, for the scenario `upgrade`; may be repeated
    #[arg(long, value_name = "PATH", group = RUNNING)]
    pub from: Vec<PathBuf>,
    /// The Git revision that a change starts from: `upgrade` judges the rollout from it, and `check` fails only on new findings
    #[arg(long, value_name = "REF", group = RUNNING)]
    pub base: Option<String>,
    /// The least that gives exit status 1; `unknown` is an error, or a restart whose outcome is not known
    #[arg(long, value_enum, default_value_t, value_name = "LEVEL")]
    pub fail_on: FailOn,
}

impl TrialArgs {
    pub fn selection(&self) -> Selection {
        Selection { named: self.scenario.clone(), lose: self.lose.clone() }
    }
}
