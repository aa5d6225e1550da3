//! An edit as a unified diff that shows no line of a Secret.

use std::collections::BTreeSet;

use similar::{DiffOp, DiffTag, TextDiff};
use unwedge_core::value::yaml::Detail;
use unwedge_core::words::{is_command_for_ci, one_line, steers};

use super::pieces::Edited;
use crate::load::Loader;

const MAX_CONTEXT: usize = 3;

impl Edited<'_> {
    /// A unified diff, with as many lines of context as show nothing of a Secret, and nothing that a terminal
    /// or a CI runner would obey. If the changed lines themselves would, a comment says so instead.
    pub fn diff(&self) -> String {
        let (source, name) = (self.source, &one_line(&self.source.name));
        let [old, new] =
            [&source.text, &self.text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
        let (old_secrets, new_secrets) = match source.secrets.as_slice() {
            [] => Default::default(),
            _ => (secret_lines(&source.text), secret_lines(&self.text)),
        };
        let is_harmless = |operation: &DiffOp| {
            let (tag, old_lines, new_lines) = operation.as_tag_tuple();
            let sign = if tag == DiffTag::Equal { " " } else { "+" };
            let mut shown = old[old_lines.clone()].iter().chain(&new[new_lines.clone()]);
            let shows_old_lines = tag != DiffTag::Insert && !old_lines.is_empty();
            !(source.is_from_secret() && shows_old_lines)
                && old_secrets.range(old_lines).next().is_none()
                && new_secrets.range(new_lines).next().is_none()
                && !shown.any(|line| would_be_obeyed(&format!("{sign}{line}")))
        };
        let is_safe = |context: &usize| diff.grouped_ops(*context).iter().flatten().all(is_harmless);
        match (0..=MAX_CONTEXT).rev().find(is_safe) {
            Some(context) => diff.unified_diff().context_radius(context).header(name, name).to_string(),
            None => format!(
                "# {name}: no diff is shown, as its lines could hold a Secret's values or a command\n"
            ),
        }
    }
}

/// Whether a CI runner or a terminal would act on `line`.
fn would_be_obeyed(line: &str) -> bool {
    line.split('\r').any(is_command_for_ci) || line.contains(|it| steers(it) && !matches!(it, '\t' | '\r'))
}

/// The lines, from 0, that hold part of a Secret.
fn secret_lines(text: &str) -> BTreeSet<usize> {
    let mut loader = Loader::new("", Detail::Relevant);
    loader.add_text("", text.to_owned());
    let sources = loader.finish().sources;
    let spans = sources.all.iter().flat_map(|source| sources.secrets_in(source, &(0..text.len())));
    let lines: Vec<&str> = text.split('\n').collect();
    let breaks: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |offset: usize| breaks.partition_point(|at| *at < offset);
    let covered = spans.flat_map(|span| line_of(span.start)..=line_of(span.end.saturating_sub(1)));
    covered.filter(|number| !matches!(lines[*number].trim(), "" | "---")).collect()
}
