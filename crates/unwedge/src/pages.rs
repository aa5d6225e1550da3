//! The page about each kind of finding, for `unwedge explain ID` and for SARIF.

use anstyle::Style;
use anyhow::Context;
use unwedge_core::finding::catalog::{self, Kind};

use crate::output::{self, Status};

macro_rules! pages {
    ($($id:literal)*) => {
        const PAGES: &[(&str, &str)] = &[$(($id, include_str!(concat!("../findings/", $id, ".md")))),*];
    };
}

pages! {
    "self-deadlock" "webhook-cycle" "control-plane-deadlock" "system-deadlock" "slow-deadlock" "lost-object"
    "install-deadlock" "uninstall-stuck" "certificate-deadlock" "condition-error" "policy-refuses" "bare-pod"
    "needs-retry" "unknown" "missing-backend" "no-rules" "system-namespace" "platform-skips" "api-server-start"
    "drain-blocked" "unused-webhook" "missing-webhook" "not-rendered" "not-read" "differing-copies"
    "no-such-resource" "deleted-hook" "backend-denies" "job-never-ends" "unknown-registrar" "unknown-version"
    "profile-failed" "wedged"
    "orphaned-configuration" "no-endpoints" "expired-ca-bundle" "leftover-cut" "forbidden" "guard-stuck"
    "unpredicted" "upgrade-deadlock" "startup-cycle"
    "pod-refused" "unschedulable" "name-unresolved" "webhook-unreachable" "calls-fail" "certificate-expiring"
    "cannot-start" "peers-wait" "rollout-stuck" "rollout-at-risk" "nowhere-to-go" "untrusted-backend"
}

/// The page, in Markdown.
pub fn of(kind: &Kind) -> Option<&'static str> {
    PAGES.iter().find(|(id, _)| *id == kind.id).map(|(_, page)| *page)
}

/// Prints the page of one id, or with none, a line for each.
pub fn explain(id: Option<&str>, as_json: bool) -> anyhow::Result<Status> {
    let Some(id) = id else {
        let lines = catalog::ALL.iter().map(|kind| match as_json {
            true => format!("{}\n", serde_json::json!({"id": kind.id, "summary": kind.summary})),
            false => format!("{:<23} {}\n", kind.id, kind.summary),
        });
        output::raw(&lines.collect::<String>())?;
        return Ok(Status::Clean);
    };
    let (kind, page) = catalog::find(id).and_then(|kind| Some((kind, of(kind)?))).with_context(|| {
        format!(
            "no finding has the id {id:?}, and `unwedge explain` lists those there are; with a PATH, give \
             --request FILE or --error FILE"
        )
    })?;
    if as_json {
        output::json(&serde_json::json!({"id": kind.id, "summary": kind.summary, "page": page}))?;
    } else {
        let bold = Style::new().bold();
        let line = |line: &str| {
            if line.starts_with('#') { format!("{bold}{line}{bold:#}\n") } else { format!("{line}\n") }
        };
        output::styled(&page.lines().map(line).collect::<String>())?;
    }
    Ok(Status::Clean)
}
