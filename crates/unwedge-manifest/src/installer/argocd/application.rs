//! An Application: <https://argo-cd.readthedocs.io/en/stable/user-guide/application-specification/>

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt::Display;

use unwedge_core::cluster::Installer;
use unwedge_core::finding::Reason;
use unwedge_core::value::{Path, Value};

use super::amendment::Amendment;
use super::settings::Settings;
use super::source::Source;
use super::{destination, sync_policy, tool};
use crate::installer::context::{Context, Definition, Trigger};
use crate::installer::plan::Plan;
use crate::tool::RenderError;
use crate::unread::Obstacle;

pub(in crate::installer) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("argoproj.io", "Application"),
    rank: 0,
    tally: |extent| &mut extent.applications,
    plan,
};

/// What the sources of one Application share.
pub(super) struct Application<'a> {
    pub context: &'a Context<'a>,
    pub settings: Settings<'a>,
    /// Where objects go that name no namespace.
    pub namespace: &'a str,
    /// The first thing that it asks for and that is not followed.
    gap: OnceCell<Obstacle>,
}

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    if let Some(plan) = destination::plan_if_elsewhere(context)? {
        return Ok(plan);
    }
    let target = filled(&context.spec()["destination"]["namespace"]).unwrap_or("default");
    let application =
        Application { context, settings: Settings::of(context), namespace: target, gap: OnceCell::new() };
    let mut plan = Plan::new(Installer::Argocd, Vec::new());
    for source in application.sources()? {
        plan.jobs.extend(source.jobs()?);
    }
    Ok(Plan {
        order: sync_policy::order(context),
        namespace: sync_policy::namespace_to_create(context, target),
        amendment: Some(Amendment::of(&application)),
        gap: application.gap.into_inner(),
        ..plan
    })
}

/// To Argo CD, an empty text is one that is not set.
pub(super) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Why Argo CD itself renders nothing.
pub(super) fn refusal(why: impl Display) -> Obstacle {
    Obstacle::new(Reason::Failed, format_args!("Argo CD refuses it, as {why}"))
}

impl Application<'_> {
    /// Notes what is not followed. The rest is still rendered and checked, but the run does not pass.
    pub fn note_gap(&self, detail: impl Display) {
        self.gap.get_or_init(|| Obstacle::unsupported(detail));
    }

    /// Its name, after its namespace if that is not Argo CD's own:
    /// <https://argo-cd.readthedocs.io/en/stable/operator-manual/app-any-namespace/#application-names>
    pub fn instance_name(&self) -> String {
        let name = &self.context.id.name;
        match (filled(&self.context.body["metadata"]["namespace"]), self.settings.namespace()) {
            (Some(own), Some(home)) if own != home => format!("{own}_{name}"),
            _ => name.to_string(),
        }
    }

    /// Whether its manifests are rendered into another branch, from which they are then synced.
    pub fn is_hydrated(&self) -> bool {
        !self.context.spec()["sourceHydrator"].is_null()
    }

    /// The entries of `sources`, unless a hydrator takes their place.
    pub fn listed_sources(&self) -> &[Value] {
        if self.is_hydrated() { &[] } else { self.context.spec()["sources"].items() }
    }

    fn sources(&self) -> Result<Vec<Source<'_>>, Obstacle> {
        let (spec, listed) = (self.context.spec(), self.listed_sources());
        let source = |field: Path, body: Value| Source { application: self, field, body };
        if self.is_hydrated() {
            // The branch that is synced comes to hold what the dry source renders to.
            let dry = spec["sourceHydrator"]["drySource"].clone();
            return Ok(vec![source(Path::of("spec.sourceHydrator.drySource"), dry)]);
        }
        if listed.is_empty() {
            return Ok(vec![source(Path::of("spec.source"), tool::without_empty_options(&spec["source"]))]);
        }
        check_refs(listed)?;
        let rendered = listed.iter().enumerate().filter(|(_, body)| !only_lends_files(body));
        Ok(rendered.map(|(at, body)| source(Path::of("spec.sources").index(at), body.clone())).collect())
    }
}

fn only_lends_files(source: &Value) -> bool {
    filled(&source["ref"]).is_some() && filled(&source["path"]).or(filled(&source["chart"])).is_none()
}

/// `GetRefSources` in <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/argo/argo.go>
fn check_refs(sources: &[Value]) -> Result<(), Obstacle> {
    if sources.len() == 1 {
        return Ok(());
    }
    let mut seen = BTreeSet::new();
    for name in sources.iter().filter_map(|source| filled(&source["ref"])) {
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter)) {
            return Err(refusal(format_args!("the ref {name:?} has other signs than `_` and `-`")));
        }
        if !seen.insert(name) {
            return Err(refusal(format_args!("two sources have the ref {name:?}")));
        }
    }
    Ok(())
}
