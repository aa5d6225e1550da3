//! Carries out the plans of GitOps objects side by side, and then those of the objects that they produce.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use unwedge_core::model::{Object, ObjectId};
use unwedge_core::value::Path;

use super::charts::{Rendered, render};
use super::entry_points::governs;
use super::loader::Loader;
use super::records::{BootstrapRelease, Outcome, Subject};
use crate::bounds::{Bounds, resolved};
use crate::folder::LeftOut;
use crate::helm::release::Release;
use crate::helm::workshop::Workshop;
use crate::installer;
use crate::installer::context::{Context, Trigger};
use crate::installer::plan::{Job, Plan};
use crate::installer::references::{Lookup, References};
use crate::installer::substitute::{self, Faults};
use crate::kustomize::parts::Parts;
use crate::options::GitOps;
use crate::overlay::Built;
use crate::position::Location;
use crate::source::Rendering;
use crate::tool::{RenderError, parallel};
use crate::unread::Obstacle;
use crate::unread::files::is_manifest;

/// A chart could go on for ever making Applications of itself under new names.
const MAX_ROUNDS: usize = 12;
/// Two stages could go on for ever changing each other's variables.
const MAX_REPEATS: usize = 24;

/// A subject's plan, and the parts of each job that builds a kustomization.
struct Planned {
    subject: Subject,
    plan: Plan,
    parts: Vec<Option<Parts>>,
    has_secrets: bool,
    lookups: Vec<Lookup>,
}

/// What a job's tool gave.
enum Product {
    Chart(Rendered),
    Built(Built, Faults),
    Nothing,
}

impl Loader {
    pub(super) fn render_gitops(&mut self) {
        let Some(options) = self.rendering.gitops.clone() else { return };
        let (mut rounds, mut repeats) = (0, 0);
        while rounds < MAX_ROUNDS {
            let stale = self.stale_subjects();
            if !stale.is_empty() {
                (rounds, repeats) = (0, repeats + 1);
                self.repeat(&stale, repeats, &options);
                continue;
            }
            // What comes later in rank waits until the others have nothing left to do.
            let untried = self.untried();
            let ranks: BTreeSet<u8> = untried.iter().map(|it| it.definition.rank).collect();
            let of_rank = |rank| untried.iter().filter(|it| it.definition.rank == rank).cloned().collect();
            if !ranks.into_iter().any(|rank| self.round(of_rank(rank), &options)) {
                return;
            }
            rounds += 1;
        }
        for subject in self.untried() {
            let detail =
                format!("GitOps objects still produce others after the limit of {MAX_ROUNDS} rounds");
            let outcome = Outcome::failed(subject, Obstacle::unsupported(detail).into(), true);
            self.outcomes.entry(outcome.subject.id.clone()).or_insert(outcome).is_final = true;
        }
    }

    /// Renders `stale` again. They are planned first, since one may itself apply what it refers to.
    fn repeat(&mut self, stale: &[Subject], repeats: usize, options: &GitOps) {
        let plans = self.plans(stale, options);
        self.take_back(stale);
        if repeats <= MAX_REPEATS {
            let planned = self.record_failures(stale, plans);
            return self.carry_out(planned);
        }
        for subject in stale {
            let detail =
                format!("what it refers to still changes after the limit of {MAX_REPEATS} renderings");
            let outcome = Outcome::failed(subject.clone(), Obstacle::values(detail).into(), true);
            self.outcomes.insert(subject.id.clone(), outcome);
        }
    }

    /// The last of each identity, in order.
    fn untried(&self) -> Vec<Subject> {
        let mut seen = BTreeSet::new();
        let mut is_due =
            |id: &ObjectId| !self.outcomes.get(id).is_some_and(|it| it.is_final) && seen.insert(id.clone());
        let mut subjects: Vec<Subject> =
            self.bundles.iter().rev().filter(|it| is_due(&it.id)).cloned().collect();
        subjects.extend(self.found.documents.iter().rev().filter_map(|document| {
            let definition = installer::of_object(&document.body)?;
            let id = Some(Object::new(document.clone()).ok()?.id).filter(&mut is_due)?;
            let anchor = self.found.sources.locate(&document.origin, &Path::of("metadata.name"))?;
            let source = self.found.sources.of(&document.origin)?;
            let (batch, home) = match &source.rendering {
                Some(Rendering::Template { anchor, .. } | Rendering::Implied { anchor, .. }) => {
                    (source.batch, self.home_of(anchor))
                }
                _ => (source.batch, self.in_checkout(anchor.file.as_str().into())),
            };
            Some(Subject { id, definition, document: Arc::new(document.clone()), anchor, home, batch })
        }));
        subjects.reverse();
        subjects
    }

    /// An object that was read at a revision belongs to the checkout that has that revision.
    fn in_checkout(&self, file: PathBuf) -> PathBuf {
        let revision =
            self.workshop().downloads.revisions().into_iter().find(|it| file.starts_with(&it.place));
        revision.map_or(file, |revision| revision.checkout.join(".git"))
    }

    /// That of the subject at `anchor`, or else the file there, which is a chart's.
    fn home_of(&self, anchor: &Location) -> PathBuf {
        let owner = self.outcomes.values().map(|it| &it.subject).find(|it| it.anchor == *anchor);
        owner.map_or(anchor.file.as_str().into(), |it| it.home.clone())
    }

    /// Says whether any of `subjects` got a plan, and has been rendered.
    fn round(&mut self, subjects: Vec<Subject>, options: &GitOps) -> bool {
        let plans = self.plans(&subjects, options);
        let mut planned = self.record_failures(&subjects, plans);
        let waits: Vec<bool> = planned.iter().map(|own| self.waits(own, &planned)).collect();
        let (is_stuck, mut waits) = (!waits.contains(&false), waits.into_iter());
        planned.retain(|_| waits.next() == Some(false) || is_stuck);
        let has_any = !planned.is_empty();
        self.carry_out(planned);
        has_any
    }

    /// Gives the plans that could be made.
    fn record_failures(
        &mut self,
        subjects: &[Subject],
        plans: Vec<Result<Planned, RenderError>>,
    ) -> Vec<Planned> {
        let mut planned = Vec::new();
        for (subject, result) in subjects.iter().zip(plans) {
            match result {
                Ok(plan) => planned.push(plan),
                Err(error) => {
                    let is_final = matches!(subject.definition.trigger, Trigger::File(_))
                        && !matches!(error, RenderError::Unread(_));
                    self.outcomes
                        .insert(subject.id.clone(), Outcome::failed(subject.clone(), error, is_final));
                }
            }
        }
        planned
    }

    fn carry_out(&mut self, mut planned: Vec<Planned>) {
        planned.iter_mut().for_each(|it| self.drop_excluded(it));
        let (workshop, kinds) = (self.workshop(), self.defined_kinds(|_| true));
        let products = parallel::map(&planned, self.rendering.progress, |it| {
            let run = |(job, parts): (&Job, &Option<Parts>)| {
                run(job, parts.as_ref(), it.has_secrets, workshop, &kinds)
            };
            it.plan.jobs.iter().zip(&it.parts).map(run).collect::<Vec<_>>()
        });
        planned.into_iter().zip(products).for_each(|(planned, products)| self.add_planned(planned, products));
        self.forget_claimed();
    }

    fn plans(&mut self, subjects: &[Subject], options: &GitOps) -> Vec<Result<Planned, RenderError>> {
        let sources = self.found.sources.all.iter().enumerate();
        let secret_sources = &sources.filter(|(_, it)| it.is_from_secret()).map(|(at, _)| at).collect();
        let (documents, exclusions, workshop) = (&self.found.documents, &self.exclusions, self.workshop());
        let (references, plugins_in_files) = (&References::among(documents), &self.plugins_in_files);
        let results = parallel::map(subjects, None, |subject| {
            let context = Context {
                id: &subject.id,
                body: &subject.document.body,
                origin: &subject.document.origin,
                file: &subject.home,
                documents,
                references,
                secret_sources,
                options,
                workshop,
                exclusions,
                plugins_in_files,
                has_secrets: Cell::new(subject.batch.is_from_secret),
                secret_values: Default::default(),
                lookups: Default::default(),
                needs: Default::default(),
                left_out: Default::default(),
            };
            (plan(subject, &context), context.secret_values.take())
        });
        let (plans, secret_values): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        self.secret_values.extend(secret_values.into_iter().flatten());
        plans
    }

    /// An object waits for one that will read its file again, as that may give it another namespace or patches,
    /// and for one that may turn out not to include it.
    fn waits(&self, own: &Planned, all: &[Planned]) -> bool {
        let Some(unit) = self.unit_of(&own.subject.document.origin) else { return false };
        let path = resolved(&unit.path);
        let reads = |(job, parts): (&Job, &Option<Parts>)| match (job, parts) {
            (Job::Kustomize { overlay, .. }, Some(parts)) => {
                parts.folders.contains(&path)
                    || parts.files.contains(&path)
                    || (unit.found_in.is_some() && governs(&overlay.folder, &path))
            }
            (Job::Files { folder, files, .. }, _) => {
                files.contains(&path) || (unit.found_in.is_some() && governs(&resolved(folder), &path))
            }
            (Job::Chart(release), _) => release.local_chart() == Some(&path),
            _ => false,
        };
        let others = all.iter().filter(|other| other.subject.id != own.subject.id);
        others.flat_map(|other| other.plan.jobs.iter().zip(&other.parts)).any(reads)
    }

    fn drop_excluded(&mut self, planned: &mut Planned) {
        let jobs = std::mem::take(&mut planned.plan.jobs).into_iter().zip(std::mem::take(&mut planned.parts));
        let is_kept = |(job, _): &(Job, _)| match job {
            Job::Chart(release) => !release.local_chart().is_some_and(|path| self.is_excluded(path)),
            Job::Files { folder, .. } => !self.is_excluded(folder),
            Job::Kustomize { overlay, .. } => !self.is_excluded(&overlay.folder),
            Job::Text { .. } | Job::Bootstrap(_) | Job::LeaveOut(_) => true,
        };
        (planned.plan.jobs, planned.parts) = jobs.filter(is_kept).unzip();
    }

    fn add_planned(&mut self, planned: Planned, products: Vec<Result<Product, RenderError>>) {
        let Planned { subject, plan, parts, has_secrets, lookups } = planned;
        let Plan { jobs, mut order, namespace, folders, amendment, gap } = plan;
        self.governed.extend(folders);
        self.begin(subject.batch.argument);
        (self.batch.is_from_secret, self.owner) = (has_secrets, Some(subject.document.clone()));
        let counts = jobs.iter().any(|job| !matches!(job, Job::LeaveOut(_)));
        if let Some(namespace) = namespace.filter(|_| counts) {
            order.first.push(ObjectId::namespace(namespace["metadata"]["name"].str()));
            self.namespaces.push((subject.clone(), namespace));
        }
        order.owner = Some(subject.id.clone());
        self.found.orders.insert(self.batch.number, order);
        self.amendments.extend(amendment.map(|it| (self.batch.number, it)));
        let (first_batch, first_problem, mut failure) = (self.batch.number, self.found.problems.len(), None);
        let mut faults = Faults::default();
        for ((job, parts), mut product) in jobs.into_iter().zip(parts).zip(products) {
            if let Ok(Product::Built(_, own)) = &mut product {
                faults = std::mem::take(own);
            }
            if let Err(error) = self.add_job(job, parts.unwrap_or_default(), product, &subject) {
                failure = Some(if has_secrets { error.without_quotation() } else { error });
            }
        }
        let (problems, batches) =
            (self.found.problems.split_off(first_problem), first_batch..self.batch.number + 1);
        let Faults { unset, refusal } = faults;
        let failure = failure.or(refusal.or(gap.map(Obstacle::of_a_part)).map(RenderError::from));
        let outcome = Outcome { subject, is_final: true, counts, failure, unset, problems, lookups, batches };
        self.outcomes.insert(outcome.subject.id.clone(), outcome);
    }

    fn add_job(
        &mut self,
        job: Job,
        parts: Parts,
        product: Result<Product, RenderError>,
        subject: &Subject,
    ) -> Result<(), RenderError> {
        let (name, anchor) = (format!("{:#} (rendered)", subject.id), subject.anchor.clone());
        match job {
            Job::Chart(release) => {
                self.claimed.extend(release.local_chart().cloned());
                if let Product::Chart(rendered) = product? {
                    self.add_release(rendered, anchor, Some(subject.clone()));
                }
            }
            Job::Kustomize { overlay, namespace, .. } => {
                self.governed.insert(overlay.folder);
                self.attempted.extend(parts.folders.iter().cloned());
                if let Product::Built(built, _) = product? {
                    self.claimed
                        .extend(parts.folders.iter().chain(&parts.files).chain(&built.supplied).cloned());
                    self.add_kustomized(name, built, &namespace, &parts, anchor)?;
                }
            }
            Job::Files { folder, files, namespace } => self.add_files(&folder, files, &namespace),
            Job::Text { text, namespace, template } => {
                self.add_rendered(name, text, &namespace, Rendering::Implied { anchor, template })
            }
            Job::Bootstrap(step) => {
                self.claimed.extend(step.local_chart().map(|chart| resolved(chart)));
                self.bootstrap.push(BootstrapRelease { step: *step, subject: subject.clone(), batch: None });
            }
            Job::LeaveOut(left_out) => self.leave_out(left_out),
        }
        Ok(())
    }

    fn add_files(&mut self, folder: &FilePath, files: Vec<PathBuf>, namespace: &str) {
        self.governed.insert(resolved(folder));
        let is_downloaded = self.workshop().downloads.holds(folder);
        let bounds = if is_downloaded { Bounds::only(folder) } else { self.bounds.with_source(folder) };
        for file in files {
            if self.is_excluded(&file) {
            } else if bounds.holds(&file) {
                if is_manifest(&file) {
                    self.add_file(&file, namespace.into(), Some(folder));
                }
                self.claimed.insert(resolved(&file));
            } else {
                self.leave_out(LeftOut {
                    unread: vec![(file, Obstacle::outside("this link"))],
                    ..LeftOut::default()
                });
            }
        }
    }
}

fn plan(subject: &Subject, context: &Context<'_>) -> Result<Planned, RenderError> {
    let plan = (subject.definition.plan)(context);
    let has_secrets = context.has_secrets.get();
    let mut plan = plan.map_err(|error| if has_secrets { error.without_quotation() } else { error })?;
    plan.order.needs = context.needs.take();
    plan.folders.extend(context.left_out.take());
    let parts =
        |job: &Job| if let Job::Kustomize { overlay, .. } = job { Some(overlay.parts()) } else { None };
    let parts = plan.jobs.iter().map(parts).collect();
    Ok(Planned { subject: subject.clone(), plan, parts, has_secrets, lookups: context.lookups.take() })
}

fn run(
    job: &Job,
    parts: Option<&Parts>,
    has_secrets: bool,
    workshop: Workshop<'_>,
    kinds: &BTreeSet<String>,
) -> Result<Product, RenderError> {
    Ok(match (job, parts) {
        (Job::Chart(release), _) => {
            Product::Chart(render(workshop, Release { has_secrets, ..(**release).clone() }, kinds)?)
        }
        (Job::Kustomize { overlay, variables, .. }, Some(parts)) => {
            let (mut built, mut faults) = (overlay.build(parts, has_secrets, workshop)?, Faults::default());
            if let Some(variables) = variables {
                (built.text, faults) = substitute::stream(&built.text, variables);
            }
            Product::Built(built, faults)
        }
        _ => Product::Nothing,
    })
}
