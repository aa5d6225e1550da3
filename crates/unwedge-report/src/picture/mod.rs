//! A finding's chain as a picture: each box needs the next, and in a cycle the last needs the first.

pub mod dot;
pub mod mermaid;
pub(crate) mod svg;

use unwedge_core::scenario::Verdict;

use crate::{FindingView, View};

/// How the subject of a link starts if that is a gate.
const GATES: [&str; 4] = ["webhook ", "policy ", "the conversion webhook ", "APIService "];

/// One chain.
pub(crate) struct Picture<'a> {
    title: String,
    steps: Vec<Step<'a>>,
    is_cycle: bool,
}

struct Step<'a> {
    subject: &'a str,
    /// Whether this is a webhook or a policy, and not something that waits for one.
    is_gate: bool,
}

impl<'a> Picture<'a> {
    /// None if the finding has no chain.
    pub fn of(finding: &FindingView<'a>) -> Option<Self> {
        let is_gate = |subject: &str| GATES.iter().any(|start| subject.starts_with(start));
        let steps =
            finding.links.iter().map(|link| Step { subject: &link.subject, is_gate: is_gate(&link.subject) });
        let cluster = finding.cluster.map(|name| format!("{name}: ")).unwrap_or_default();
        (!finding.links.is_empty()).then(|| Self {
            title: format!("{cluster}{}", finding.id),
            steps: steps.collect(),
            is_cycle: finding.is_cycle,
        })
    }

    /// The pictures of all findings, or what to say in their place.
    fn all(views: &[View<'a>]) -> Result<Vec<Self>, &'static str> {
        let pictures: Vec<Self> = views.iter().flat_map(|view| &view.findings).filter_map(Self::of).collect();
        let mut verdicts = views.iter().flat_map(|view| view.scenarios).map(|scenario| scenario.verdict);
        if !pictures.is_empty() {
            Ok(pictures)
        } else if verdicts.any(|verdict| verdict == Verdict::Unknown) {
            Err("no deadlock found, but some verdicts are unknown")
        } else if views.iter().any(|view| !view.accepted.is_empty()) {
            Err("no deadlock found but accepted ones")
        } else {
            Err("no deadlock found")
        }
    }

    /// Each arrow, by the positions of its ends.
    fn arrows(&self) -> impl Iterator<Item = (usize, usize)> {
        let count = self.steps.len();
        (0..count - usize::from(!self.is_cycle)).map(move |from| (from, (from + 1) % count))
    }
}
