//! What happens to one request, for a terminal.

use unwedge_core::admission::{Decision, Explanation, Fate};

use crate::one_line;

/// Those that the request meets come first.
pub fn render(explanation: &Explanation) -> String {
    let webhooks = explanation.webhooks.iter().map(|decision| ("webhook", decision));
    let mut all: Vec<(&str, &Decision)> =
        webhooks.chain(explanation.policies.iter().map(|decision| ("binding", decision))).collect();
    all.extend(explanation.rules.iter().map(|decision| ("rule", decision)));
    all.sort_by_key(|(_, decision)| decision.outcome == "skipped");
    let lines = all.iter().map(|(what, it)| {
        format!("  {:<8} {what} {} ({}): {}", it.outcome, it.name, it.configuration, it.reason)
    });
    let decision = match explanation.decision {
        Fate::Allowed => "allowed",
        Fate::Unknown => "unknown",
        Fate::Denied => "denied",
    };
    let none = all.is_empty().then(|| "  there is no webhook and no policy".to_owned());
    [format!("{}: {decision}", explanation.request)]
        .into_iter()
        .chain(lines)
        .chain(none)
        .map(|it| one_line(&it) + "\n")
        .chain(explanation.pod.as_deref().map(render))
        .collect()
}
