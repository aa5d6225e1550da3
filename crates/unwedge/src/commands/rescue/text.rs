//! What a rescue prints.

use std::collections::BTreeSet;
use std::time::Duration;

use unwedge_cluster::View;
use unwedge_cluster::journal::{self, Holder};
use unwedge_cluster::rescue::{
    Assessment, Commands, Ending, Exemption, Missing, Outcome, Permission, Progress,
};
use unwedge_core::Analysis;
use unwedge_core::live::{Serving, WebhookHealth};
use unwedge_core::model::ObjectId;
use unwedge_core::remedy::Goal;
use unwedge_core::scenario::Selection;
use unwedge_core::words::shell_word;

/// More objects than this are counted, not listed.
const LISTED: usize = 50;

/// An indented line for each of the first items, and one that counts the rest.
fn listed(items: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = (items.len() > LISTED).then(|| format!("and {} more", items.len() - LISTED));
    items.take(LISTED).chain(more).map(|line| format!("  {line}"))
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

pub fn missing(missing: &Missing) -> Vec<String> {
    let listed =
        |all: &BTreeSet<Permission>| all.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let kinds = [
        ("error", &missing.needed, "which the plan needs"),
        ("warning", &missing.useful, "without which the rescue may take minutes longer, or leave no Event"),
    ];
    let present = kinds.into_iter().filter(|(_, all, _)| !all.is_empty());
    present
        .map(|(level, all, effect)| {
            format!("{level}: RBAC does not grant {}, {effect}; deploy/rbac has the roles", listed(all))
        })
        .collect()
}

fn held(id: &ObjectId, holder: &Holder) -> String {
    format!("  {id:#} is held by {} (unwedge {}) until {}", holder.user, holder.by.command(), holder.until)
}

pub fn holders(view: &View) -> String {
    lines(journal::holders(&view.input.objects).map(|(id, holder)| held(id, &holder)))
}

pub fn leftover(view: &View, flags: &str) -> String {
    format!(
        "Another rescue's temporary exemption is in place. To end it: unwedge restore{flags}\n{}\n",
        holders(view)
    )
}

pub fn wedged(assessment: &Assessment, server: &str) -> String {
    let chains = assessment.wedges.iter().map(|chain| format!("  {}\n", chain.join(",\n    ")));
    let lost =
        assessment.lost.iter().map(|id| format!("{id:#} is lost. Apply it again while the rescue runs.\n"));
    let unsolved = assessment.unsolved.iter().map(|reason| format!("Not freed by this plan: {reason}\n"));
    let head = format!("The cluster at {server} is wedged:\n");
    lines(
        [head]
            .into_iter()
            .chain(chains)
            .chain(lost)
            .chain(unsolved)
            .chain(other_causes(assessment))
            .chain(bystanders(assessment)),
    )
}

fn other_causes(assessment: &Assessment) -> impl Iterator<Item = String> {
    assessment.other_causes.iter().map(|cause| {
        format!("\nNo exemption frees this:\n  {}\n  Next: {}.", cause.chain.join(",\n    "), cause.next_step)
    })
}

fn bystanders(assessment: &Assessment) -> Option<String> {
    let all = &assessment.bystanders;
    let listed = listed(all.iter().map(|(workload, gate)| format!("{workload:#}, by {gate}")));
    let head = "\nRefused, but not needed for recovery, and so not exempted:".to_owned();
    (!all.is_empty()).then(|| lines([head].into_iter().chain(listed)))
}

pub fn not_wedged(
    assessment: &Assessment,
    webhooks: &[WebhookHealth],
    is_whole: bool,
    flags: &str,
) -> String {
    if !is_whole {
        let head = "Whether the cluster is wedged cannot be told without what could not be read.".to_owned();
        return lines([head].into_iter().chain(failing(webhooks, flags)));
    }
    let closed = || webhooks.iter().filter(|webhook| webhook.fails_closed);
    let mut text = vec![
        match () {
            () if !assessment.other_causes.is_empty() => {
                "The cluster is stuck, but admission is not the cause."
            }
            () if closed().any(|it| it.serving == Serving::No) => {
                "The cluster is not wedged, but writes are refused."
            }
            () if closed().any(|it| it.serving == Serving::Unknown) => {
                "The cluster is not wedged, but calls may be failing."
            }
            () => "The cluster is not wedged, so there is nothing to exempt.",
        }
        .to_owned(),
    ];
    text.extend(other_causes(assessment).chain(bystanders(assessment)).chain(failing(webhooks, flags)));
    for down in &assessment.down {
        if !closed().any(|webhook| webhook.service.as_ref() == Some(&down.service)) {
            text.push(format!("\n{:#} does not serve: {}.", down.service, down.reason));
        }
        text.extend(down.orphans.iter().map(|id| {
            format!(
                "  If {:#} is gone for good: unwedge rescue{flags} --remove-orphan {}",
                down.service,
                shell_word(&id.to_string())
            )
        }));
    }
    if closed().any(|it| matches!(it.serving, Serving::Presumably | Serving::Unknown)) {
        text.push(format!(
            "\nNo call could be made to some webhooks. If writes fail, `unwedge explain --error -` reads the message,\n\
             and `unwedge rescue{flags} --open WEBHOOK --for 30m` lets them through meanwhile."
        ));
    }
    lines(text)
}

/// Each backend for whose sake writes are refused, and the way around it.
fn failing(webhooks: &[WebhookHealth], flags: &str) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let each = webhooks.iter().filter(|it| it.refuses_writes()).filter_map(|webhook| {
        let (subject, name) = match &webhook.service {
            Some(service) => (format!("{service:#}"), format!("{}/{}", service.namespace, service.name)),
            None => (format!("Webhook {}", webhook.name), webhook.name.to_string()),
        };
        let advice = webhook.advice.as_ref().map(|advice| format!("\n  Next: {advice}.")).unwrap_or_default();
        let opening = format!(
            "To let writes through meanwhile: unwedge rescue{flags} --open {} --for 30m",
            shell_word(&name)
        );
        seen.insert(name)
            .then(|| format!("\n{subject} does not serve: {}.{advice}\n  {opening}", webhook.reason))
    });
    each.collect()
}

pub fn plan(exemptions: &[Exemption], until: &str, limit: Duration) -> String {
    let each = exemptions
        .iter()
        .map(|it| format!("  {:#}: {}\n    meanwhile, {}", it.object.id, it.summary, it.gives_up));
    let head = format!(
        "The temporary exemption, which stays {until}, and for {} at most:\n",
        humantime::format_duration(limit)
    );
    lines([head].into_iter().chain(each))
}

pub fn by_hand(commands: &[Commands], flags: &str) -> String {
    lines(commands.iter().map(|it| {
        format!("\nBy hand:\n  kubectl{flags} {}\nAnd to undo that:\n  kubectl{flags} {}", it.exempt, it.undo)
    }))
}

pub fn progress(progress: &Progress) -> String {
    match progress {
        Progress::Recorded(file) => {
            format!("the originals are in {} until they are restored", file.display())
        }
        Progress::Exempted(summary) => format!("exempted: {summary}"),
        Progress::Reverted(id, None) => {
            format!(
                "something undid the exemption on {id:#}, so it was made again; its managedFields may say what"
            )
        }
        Progress::Reverted(id, Some(owner)) => format!(
            "{} undid the exemption on {id:#}, so it was made again\n  pause it:   {}\n  afterwards: {}",
            owner.name, owner.pause, owner.resume
        ),
        Progress::Lost(id) => format!("waiting for you to apply {id:#} again"),
        Progress::Waiting(reason) => format!("waiting: {reason}"),
        Progress::Restored(id) => format!("restored {id:#}"),
        Progress::Freed => "the deadlock is over".into(),
        Progress::Forbidden(permission) => {
            format!("warning: RBAC does not grant {permission}; going on without it")
        }
        Progress::Trouble(trouble) => format!("warning: {trouble}"),
    }
}

/// Says that the cluster has recovered only as far as calls show it.
fn recovery(outcome: &Outcome, webhooks: &[WebhookHealth]) -> &'static str {
    let is_rescued = |it: &&WebhookHealth| {
        it.fails_closed && it.service.as_ref().is_some_and(|id| outcome.backends.contains(id))
    };
    match () {
        () if webhooks.iter().any(WebhookHealth::refuses_writes) => {
            "The deadlock is over, but writes are still refused."
        }
        () if outcome.ending == Ending::NotNeeded => "The deadlock ended by itself. Nothing was changed.",
        () if outcome.backends.is_empty() => "The cluster has recovered.",
        () if webhooks.iter().filter(is_rescued).any(|it| it.serving == Serving::Yes) => {
            "The cluster has recovered, and a call has been answered."
        }
        () => "The cluster has recovered as far as its objects show: no call could be made to confirm it.",
    }
}

pub fn outcome(outcome: &Outcome, webhooks: &[WebhookHealth], is_open: bool, flags: &str) -> String {
    let is_over =
        !is_open && matches!(outcome.ending, Ending::NotNeeded | Ending::Recovered | Ending::Unblocked);
    let ending = match &outcome.ending {
        _ if is_over => recovery(outcome, webhooks),
        Ending::Failed(_) if outcome.exemptions.is_empty() => return String::new(),
        _ if is_open && outcome.exemptions.is_empty() => return String::new(),
        Ending::Failed(_) => "The rescue failed.",
        Ending::Restored => "`unwedge restore` has ended the temporary exemption.",
        _ if is_open => "The temporary exemption is over.",
        Ending::TimedOut => "The time is up, and the cluster has not recovered.",
        _ => "Interrupted before the cluster had recovered.",
    };
    let restoration = &outcome.restoration;
    let is_as_before =
        restoration.failures.is_empty() && restoration.adopted.is_empty() && restoration.held.is_empty();
    let restored =
        if is_as_before && outcome.ending != Ending::NotNeeded { " Everything is as it was." } else { "" };
    let mut text = vec![format!("\n{ending}{restored}")];
    text.extend(restoration.adopted.iter().map(|sentence| format!("  {sentence}")));
    text.extend(restoration.held.iter().map(|(id, holder)| held(id, holder)));
    if is_over {
        text.push(format!("\n{}", unwedge_report::health::table(webhooks).trim_end()));
        text.extend(failing(webhooks, flags));
    }
    if !outcome.exemptions.is_empty() {
        text.push(format!("\nNot enforced for {:.1} s:", outcome.open_for.as_secs_f64()));
        text.extend(outcome.exemptions.iter().map(|exemption| format!("  {}", exemption.summary)));
    }
    if !outcome.unchecked.is_empty() {
        text.push("\nMade meanwhile, and so perhaps admitted unchecked:".into());
        text.extend(listed(outcome.unchecked.iter().map(|id| format!("{id:#}"))));
    }
    let repair = Analysis::new(&outcome.view.input).plan(&Goal::repair(Selection::default()));
    if !repair.edits.is_empty() {
        text.push(
            "\nA deadlock can happen again. The lasting fix, which `unwedge fix` makes in the manifests:"
                .into(),
        );
        text.extend(repair.edits.iter().map(|edit| format!("  {}", edit.summary)));
    }
    lines(text)
}
