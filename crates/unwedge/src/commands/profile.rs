//! `unwedge profile`.

use std::path::PathBuf;

use unwedge_core::Analysis;
use unwedge_core::model::ObjectId;

use crate::input::live::LiveArgs;
use crate::output::{self, Status};

const HEADING: &str = "\
# A draft: what the program had registered at one moment, with the settings that it had then.
# Add what it needs in order to start, and the settings that change its webhooks.
";

#[derive(clap::Args)]
pub struct Args {
    /// The workload that runs the program, as Kind/namespace/name
    #[arg(value_name = "WORKLOAD")]
    workload: ObjectId,
    /// A snapshot, or - for standard input [default: the live cluster]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Let the snapshot and the config file lead to this folder, outside their checkout; may be repeated
    #[arg(long, value_name = "DIR")]
    allow: Vec<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let mut input = args.live.or_snapshot(&args.paths);
    input.render.allow = args.allow.clone();
    let loaded = input.load()?;
    let draft = Analysis::new(&loaded.input).draft_profile(&args.workload).map_err(anyhow::Error::msg)?;
    output::raw(&format!("{HEADING}{}", unwedge_manifest::to_yaml(&draft)))?;
    Ok(loaded.status)
}
