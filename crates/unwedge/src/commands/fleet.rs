//! `unwedge check --all-contexts`.

use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

use anyhow::ensure;
use serde::Serialize;
use unwedge_core::scenario::Verdict;
use unwedge_report::{SCHEMA_VERSION, View, count, plain};

use super::check;
use crate::input::InputArgs;
use crate::output::{self, Status};

/// Each check holds one cluster in memory.
const AT_ONCE: usize = 32;

#[derive(Serialize)]
struct Checked {
    context: String,
    /// Why the cluster could not be checked.
    error: Option<String>,
    report: Option<serde_json::Value>,
    #[serde(skip)]
    summary: String,
    #[serde(skip)]
    status: Status,
}

pub fn run(input: &InputArgs, as_json: bool) -> anyhow::Result<Status> {
    ensure!(
        input.paths.iter().all(|path| path != "-"),
        "standard input cannot be read once for each context; give a file"
    );
    let contexts = input.live.target().contexts()?;
    ensure!(!contexts.is_empty(), "the kubeconfig has no context");
    let width = contexts.iter().map(String::len).max().unwrap_or_default();
    let queue = Mutex::new(contexts.iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let (sender, results) = mpsc::channel();
    let mut all = Vec::new();
    thread::scope(|threads| {
        for sender in vec![sender; contexts.len().min(AT_ONCE)] {
            let work = move || {
                std::iter::from_fn(next)
                    .try_for_each(|context| sender.send(check_one(input, context)).map_err(drop))
            };
            thread::Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(threads, work)?;
        }
        // Each line is printed as its cluster is done, so that a slow one holds up nothing.
        for checked in results {
            if !as_json {
                output::raw(
                    &(plain(&format!("{:width$}  {}", checked.context, checked.summary).replace('\n', " "))
                        + "\n"),
                )?;
            }
            all.push(checked);
        }
        anyhow::Ok(())
    })?;
    all.sort_by(|a, b| a.context.cmp(&b.context));
    if as_json {
        output::json(&serde_json::json!({"schemaVersion": SCHEMA_VERSION, "contexts": all}))?;
    }
    Ok(all.iter().map(|checked| checked.status).max().unwrap_or(Status::Incomplete))
}

fn check_one(input: &InputArgs, context: &str) -> Checked {
    let mut input = InputArgs { cluster: true, ..input.clone() };
    input.live.context = Some(context.into());
    let attempt = || {
        let loaded = input.load()?;
        let report = check::report(&loaded)?;
        let view = View::new(&report, &loaded.input, &loaded.manifests.sources);
        let worst = report.scenarios.iter().map(|it| it.verdict).max().unwrap_or(Verdict::Recovers);
        let scenarios =
            report.scenarios.iter().filter(|it| it.verdict == worst && worst != Verdict::Recovers);
        let scenarios: Vec<String> = scenarios.map(|it| it.name.to_string()).collect();
        let occasions =
            if scenarios.is_empty() { String::new() } else { format!(" ({})", scenarios.join(", ")) };
        let first = view.findings.first().map(|it| format!(": {}", it.message)).unwrap_or_default();
        anyhow::Ok(Checked {
            context: context.into(),
            error: None,
            summary: format!("{worst}{occasions}, {}{first}", count(view.findings.len(), "finding")),
            report: Some(serde_json::to_value(&view)?),
            status: loaded.status.max(input.fail_on.status(report.worst())),
        })
    };
    attempt().unwrap_or_else(|error| Checked {
        context: context.into(),
        error: Some(format!("{error:#}")),
        report: None,
        summary: format!("not checked: {error:#}"),
        status: Status::Incomplete,
    })
}
