//! The commands. Each one's flags are defined beside its code.

use clap::{Parser, Subcommand};

use crate::commands::{check, drill, explain, fix};
use crate::output::Status;

/// Finds admission webhooks that would keep a Kubernetes cluster from coming back, and mends them.
///
/// Exit status: 0 clean, 1 findings, 2 the job could not be done whole.
#[derive(Parser)]
#[command(name = "unwedge", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Predict whether a cluster comes back by itself
    Check(check::Args),
    /// Say which webhooks a request meets
    Explain(explain::Args),
    /// Repair manifests with the edit that gives up least
    Fix(fix::Args),
    /// Stage an outage on a throwaway real control plane
    Drill(drill::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Status> {
        match self {
            Self::Check(args) => check::run(&args),
            Self::Explain(args) => explain::run(&args),
            Self::Fix(args) => fix::run(&args),
            Self::Drill(args) => drill::run(&args),
        }
    }
}
