//! `unwedge explain`.

use std::path::{Path as FilePath, PathBuf};

use anyhow::{Context, ensure};
use unwedge_core::admission::{self, Request};
use unwedge_core::cluster::Cluster;
use unwedge_core::value::{FieldError, Path};

use crate::input::{InputArgs, each_document};
use crate::output::{self, Format, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,
    /// AdmissionReviews, or any JSON objects with a `request` key, one on each line; - for standard input
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// A pasted error message, event or log line; - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "request")]
    error: Option<PathBuf>,
    /// The format of the answer
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let file = args.request.as_deref().or(args.error.as_deref());
    if let (None, [] | [_]) = (file, args.input.paths.as_slice()) {
        let id = args.input.paths.first().map(|id| id.to_string_lossy());
        return crate::pages::explain(id.as_deref(), matches!(args.output, Format::Json));
    }
    let file = file.context("say what to explain: --request FILE or --error FILE")?;
    ensure!(
        file != "-" || args.input.paths.iter().all(|path| path != "-"),
        "standard input can hold the manifests or what to explain, but not both"
    );
    if args.error.is_some() {
        return super::diagnose::run(&args.input, file, matches!(args.output, Format::Json));
    }
    requests(args, file)
}

fn requests(args: &Args, file: &FilePath) -> anyhow::Result<Status> {
    let loaded = args.input.load()?;
    loaded.note_what_is_not_rendered();
    let mut requests = Vec::new();
    each_document(file, |document| {
        let request = document
            .get("request")
            .ok_or_else(|| FieldError::new(Path::default(), "expected an object with a `request` key"))?;
        requests.push(Request::from_review(request).map_err(|error| error.under(&Path::of("request")))?);
        Ok(())
    })?;
    ensure!(!requests.is_empty(), "{} holds no request", file.display());
    let cluster = Cluster::new(&loaded.input);
    for request in &requests {
        let explanation = admission::explain(&cluster, request);
        match args.output {
            Format::Text => output::styled(&unwedge_report::explanation::render(&explanation))?,
            Format::Json => output::raw(&(serde_json::to_string(&explanation)? + "\n"))?,
        }
    }
    Ok(loaded.status)
}
