//! `fix` in a GitOps repository. The edit goes into what the team owns, and is proved in a copy of the checkout.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use unwedge_core::check::Options;
use unwedge_core::remedy::{self, Change, Goal, Remedy, Strategy};
use unwedge_core::value::yaml::Detail;
use unwedge_core::wording::Plan;
use unwedge_core::{Analysis, Scope};
use unwedge_manifest::{Means, OwnFiles};
use unwedge_report::plan::label_command;

use super::fix_rendered::{changes_of, hints_of, name_values};
use crate::input::twin::{Twin, root_of};
use crate::input::{InputArgs, Loaded};
use crate::output::Status;

/// What to try where the edit that gives up least has no place in the team's files. Failing open is left to them.
const FALLBACKS: [Strategy; 2] = [Strategy::MatchCondition, Strategy::SkipNamespace];

/// Whether `plan` touches, or adds to, what a GitOps object renders.
pub fn applies(loaded: &Loaded, plan: &Plan) -> bool {
    let sources = &loaded.manifests.sources;
    let is_owned = |source: &unwedge_manifest::Source| source.is_rendered() && source.has_owner();
    changes_of(plan).into_iter().filter(|change| label_command(change).is_none()).any(|change| {
        match loaded.input.objects.iter().rfind(|object| object.id == *change.object()) {
            Some(object) => sources.of(&object.origin).is_some_and(is_owned),
            None => sources.all.iter().any(is_owned),
        }
    })
}

/// Says whether a file is the team's: in the checkout, and behind no link that leaves the PATHs.
pub fn ownership(args: &InputArgs, loaded: &Loaded) -> impl Fn(&Path) -> bool {
    let root = root_of(args).ok();
    let named: Vec<_> = args.paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    move |file| {
        let is_behind_link = loaded.manifests.behind_links.iter().any(|target| file.starts_with(target));
        let is_hidden =
            |rest: &Path| rest.iter().any(|name| unwedge_manifest::TOOLS_OWN.iter().any(|it| name == *it));
        root.as_ref().and_then(|root| file.strip_prefix(root).ok()).is_some_and(|rest| !is_hidden(rest))
            && (!is_behind_link || named.iter().any(|path| file.starts_with(path)))
    }
}

/// The first plan that the team's files can hold, and that holds once they are rendered again.
pub fn repair<'a>(
    args: &InputArgs,
    loaded: &'a Loaded,
    scope: Scope<'_>,
    preferred: Option<Strategy>,
    is_own: &'a dyn Fn(&Path) -> bool,
) -> anyhow::Result<(Plan, OwnFiles<'a>)> {
    let analysis = Analysis::new(&loaded.input);
    let goal = |preferred| {
        let goal = Goal { preferred, ..Goal::repair(loaded.options.selection.clone()) };
        goal.allowing(|remedy| remedy.strategy().is_a_patch())
    };
    let fallbacks = match preferred {
        None => FALLBACKS.map(|strategy| goal(Some(strategy))).into(),
        // Charts have a value for the failure policy, and none for a second webhook.
        Some(Strategy::FailOpen) => {
            vec![goal(preferred).allowing(|it| !matches!(it, Remedy::FailOpenInPart { .. }))]
        }
        Some(_) => Vec::new(),
    };
    let named = |mut plan: Plan, files: OwnFiles<'a>| {
        name_values(&mut plan, &files.values);
        Ok((plan, files))
    };
    // A value outlasts a new version of its chart, which a patch may not. So any plan by value comes first.
    let mut plans: Vec<Plan> = Vec::new();
    for goal in [goal(preferred)].into_iter().chain(fallbacks) {
        let plan = analysis.repair(&goal, scope);
        if plans.iter().any(|tried| tried.edits == plan.edits) {
            continue;
        }
        match attempt(args, loaded, &plan, is_own, Means::AtSource) {
            Ok(files) if plans.is_empty() || !files.values.is_empty() => return named(plan, files),
            _ => plans.push(plan),
        }
    }
    let mut failure = None;
    for (at, means) in (0..plans.len()).flat_map(|at| [(at, Means::Either), (at, Means::Patch)]) {
        match attempt(args, loaded, &plans[at], is_own, means) {
            Ok(files) => return named(plans.swap_remove(at), files),
            Err(error) => _ = failure.get_or_insert(error),
        }
    }
    let cause = failure.context("there is no plan")?;
    bail!("no edit was made in this repository: {cause:#}; {}", way_out(loaded, &plans[0], preferred))
}

/// What is left to do when the team's files cannot hold `plan`.
fn way_out(loaded: &Loaded, plan: &Plan, preferred: Option<Strategy>) -> &'static str {
    let is_from_chart = |change: &&Change| {
        let object = loaded.input.objects.iter().rfind(|object| object.id == *change.object());
        object.and_then(|it| loaded.manifests.sources.of(&it.origin)).is_some_and(|it| it.is_from_chart())
    };
    match (changes_of(plan).iter().any(is_from_chart), preferred) {
        (false, _) => "`-o kustomize` prints a patch",
        (true, Some(Strategy::FailOpen)) => "the chart itself has to change",
        (true, _) => "`--strategy fail-open` may find a value; otherwise the chart itself has to change",
    }
}

fn attempt<'a>(
    args: &InputArgs,
    loaded: &'a Loaded,
    plan: &Plan,
    is_own: &'a dyn Fn(&Path) -> bool,
    means: Means,
) -> anyhow::Result<OwnFiles<'a>> {
    let (commands, changes): (Vec<&Change>, Vec<&Change>) =
        changes_of(plan).into_iter().partition(|it| label_command(it).is_some());
    let mut files = OwnFiles::new(&loaded.manifests.sources, &loaded.input.objects, is_own);
    files.apply(&changes, &hints_of(plan), means)?;

    let twin = Twin::as_it_is(root_of(args)?)?;
    for edited in files.edited() {
        twin.write(
            &edited.source.path.as_deref().context("it is no file")?.canonicalize()?,
            edited.text.as_bytes(),
        )?;
    }
    let detail = if loaded.input.previous.is_some() { Detail::Whole } else { Detail::Relevant };
    let again = twin.within(args, |args| args.load_alone(detail))?;
    let is_whole = again.status == Status::Clean
        && again.options.coverage.unread.len() <= loaded.options.coverage.unread.len();
    ensure!(is_whole, "the edited files would not render");
    let mut input = remedy::apply(&again.input, commands).context("a Namespace could not be labelled")?;
    input.previous = loaded.input.previous.clone();
    input.settings.before = loaded.input.settings.before.clone();

    // What is unread would make every verdict unknown, and so hide a difference.
    let options = Options { without_advice: true, coverage: Default::default(), ..loaded.options.clone() };
    let [planned, found] =
        [&plan.input, &input].map(|input| Analysis::new(input).check(&options).map_err(anyhow::Error::msg));
    let (planned, found) = (planned?, found?);
    let is_worse = found
        .scenarios
        .iter()
        .any(|it| planned.scenarios.iter().any(|own| own.name == it.name && it.verdict > own.verdict));
    ensure!(
        !is_worse && found.findings.len() <= planned.findings.len(),
        "rendered again, the edited files do not give the repair"
    );
    Ok(files)
}
