//! `unwedge check`.

use clap::ValueEnum;
use unwedge_core::finding::{self, Report};
use unwedge_core::scenario::Verdict;
use unwedge_report::View;

use crate::input::{InputArgs, Loaded};
use crate::output::{self, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// The format of the report
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let loaded = args.input.load()?;
    let report = report(&loaded)?;
    let view = View::new(&report, &loaded.input, &loaded.manifests.sources);
    match args.output {
        Format::Text => output::styled(&unwedge_report::text::render(&view))?,
        Format::Json => output::json(&view)?,
    }
    let status = loaded.status.max(args.input.fail_on.status(report.worst()));
    // The process is about to end, and freeing a large input object by object takes a while.
    std::mem::forget(loaded);
    Ok(status)
}

/// Checks what was loaded. What could not be may hold the webhook, so then nothing is said to recover.
pub fn report(loaded: &Loaded) -> anyhow::Result<Report> {
    let mut report = finding::check(&loaded.input, &loaded.options).map_err(anyhow::Error::msg)?;
    if loaded.status == Status::Incomplete {
        report
            .scenarios
            .iter_mut()
            .for_each(|scenario| scenario.verdict = scenario.verdict.max(Verdict::Unknown));
        report.notes.push("part of the input could not be read, so no scenario is known to recover".into());
    }
    Ok(report)
}
