//! What happens to one request, for a terminal.

use unwedge_core::admission::{Decision, Explanation};

use crate::plain;

/// Those that the request meets come first.
pub fn render(explanation: &Explanation) -> String {
    let webhooks = explanation.webhooks.iter().map(|decision| ("webhook", decision));
    let mut all: Vec<(&str, &Decision)> =
        webhooks.chain(explanation.policies.iter().map(|decision| ("binding", decision))).collect();
    all.sort_by_key(|(_, decision)| decision.outcome == "skipped");
    let lines = all.iter().map(|(what, it)| {
        format!("  {:<8} {what} {} ({}): {}\n", it.outcome, it.name, it.configuration, it.reason)
    });
    let none = if all.is_empty() { "  the input has no webhook and no policy\n" } else { "" };
    plain(&format!("{}\n{}{none}", explanation.request, lines.collect::<String>()))
}
