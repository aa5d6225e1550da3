//! `unwedge snapshot`.

use crate::input::live::{self, LiveArgs, ProbeArgs};
use crate::output::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    probe: ProbeArgs,
    #[command(flatten)]
    live: LiveArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let input = args.live.cluster.read(args.live.resolve()?.0, args.probe)?;
    let documents: Vec<String> =
        unwedge_cluster::snapshot::documents(&input).iter().map(unwedge_manifest::to_yaml).collect();
    output::raw(&documents.join("---\n"))?;
    Ok(live::completeness(&input))
}
