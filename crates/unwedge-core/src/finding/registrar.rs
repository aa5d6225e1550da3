//! `unknown-registrar`: a program may write webhooks at run time, and no profile says which.

use super::{Finding, catalog};
use crate::model::{Object, Site};
use crate::value::Path;
use crate::words::shell_word;

/// `evidence` is a rule that lets `workload` create configurations, or a configuration that has no webhooks.
pub(crate) fn finding(workload: &Object, evidence: Site) -> Finding {
    let id = &workload.id;
    let (reason, label) = match evidence.object.kind.as_str() {
        "ClusterRole" => {
            ("may create webhook configurations, ships none".to_owned(), "this lets it create them")
        }
        _ => (format!("ships {:#} without webhooks", evidence.object), "empty until a program fills it"),
    };
    let message = format!("{id:#} {reason}, and has no profile, so what it registers was not checked");
    let advice = format!(
        "check the live cluster (--cluster); or describe the program in a profile (--profile), which \
             `unwedge profile {}` drafts where it runs; or, if it registers nothing, accept this finding",
        shell_word(&id.to_string())
    );
    Finding::warning(catalog::UNKNOWN_REGISTRAR, message)
        .at(workload.site(Path::of("metadata.name")), "may register webhooks once it runs")
        .at(evidence, label)
        .advise(advice)
        .leaving_unknown()
}

/// Whether one of `findings` is about such a program, and nobody has accepted it.
pub(crate) fn is_open(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.kind == catalog::UNKNOWN_REGISTRAR && finding.accepted.is_none())
}
