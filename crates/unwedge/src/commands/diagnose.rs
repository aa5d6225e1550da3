//! `unwedge explain --error`.

use std::path::Path;

use anyhow::{Context, ensure};
use unwedge_core::Analysis;
use unwedge_core::diagnosis::Diagnosis;
use unwedge_report::one_line;

use crate::input::InputArgs;
use crate::output::{self, Status};

pub fn run(input: &InputArgs, file: &Path, as_json: bool) -> anyhow::Result<Status> {
    let text =
        unwedge_manifest::read_text(file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(!text.trim().is_empty(), "{} holds no message", file.display());
    let (mut diagnosis, mut status) = (Diagnosis::of_message(&text), Status::Clean);
    if input.overlay.cluster || !input.paths.is_empty() {
        let loaded = input.load()?;
        (diagnosis, status) = (Analysis::new(&loaded.input).explain_error(diagnosis), loaded.status);
    }
    if as_json {
        output::json(&diagnosis)?;
    } else {
        output::styled(&unwedge_report::plain(&render(&diagnosis)))?;
    }
    Ok(status)
}

fn render(diagnosis: &Diagnosis) -> String {
    let retry =
        diagnosis.retry_helps.map(|helps| if helps { "should help" } else { "will not help" }.to_owned());
    let chain =
        Some(diagnosis.chain.iter().map(|step| one_line(step)).collect::<Vec<_>>().join(",\n           "))
            .filter(|chain| !chain.is_empty());
    let named = [
        ("webhook", &diagnosis.webhook),
        ("service", &diagnosis.service),
        ("policy", &diagnosis.policy),
        ("binding", &diagnosis.binding),
        ("CEL", &diagnosis.expression),
        ("chain", &chain),
        ("retrying", &retry),
    ];
    let named = named.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let notes = diagnosis.notes.iter().map(|note| ("note", note));
    let rows = named.chain(notes).chain([("next", &diagnosis.next_step)]);
    let rows: String = rows
        .map(|(name, value)| {
            format!("  {name:<8} {}\n", if name == "chain" { value.clone() } else { one_line(value) })
        })
        .collect();
    format!("{}: {}\n{rows}", diagnosis.cause, diagnosis.meaning)
}
