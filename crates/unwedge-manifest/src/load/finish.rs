//! Renders what had to wait until all paths were read, and sums up what was left out.

use std::collections::BTreeSet;
use std::path::{Path as FilePath, PathBuf};

use unwedge_core::finding::{Reason, Tally, Unread};
use unwedge_core::model::{Object, ObjectId};

use super::loader::Loader;
use super::manifests::Manifests;
use super::records::Outcome;
use crate::bounds::resolved;
use crate::emit::to_yaml;
use crate::helm::chart as helm;
use crate::installer::context::Trigger;
use crate::installer::is_steering;
use crate::kustomize::file::file_in;
use crate::problem::Problem;
use crate::source::Rendering;
use crate::tool::RenderError;
use crate::unread::{Obstacle, documents};

/// Charts that ask for kinds may define more, for which others ask in turn.
const MAX_PASSES: usize = 3;

impl Loader {
    /// All that was read.
    pub fn finish(mut self) -> Manifests {
        self.render_the_rest();
        self.finish_flux();
        self.found.secret_words = self.secret_words();
        self.sum_up();
        self.name_revisions();
        self.found.claimed = self.claimed.into_iter().collect();
        // What had to wait for all paths takes the place of its own again, so that a later path replaces it.
        let Manifests { sources, documents, .. } = &mut self.found;
        documents.sort_by_key(|it| sources.of(&it.origin).map(|it| (it.batch.argument, it.batch.number)));
        self.found
    }

    /// A GitOps object may say how a chart is used, so the charts in folders come after those.
    fn render_the_rest(&mut self) {
        self.found.alternative_overlays =
            self.alternative_overlays(|unit| self.objects_of(unit).any(is_steering));
        if !self.found.alternative_overlays.is_empty() {
            return;
        }
        self.render_gitops();
        self.settle_retired();
        self.render_gitops();
        if self.render_bootstrap() {
            self.render_gitops();
        }
        let mut charts = std::mem::take(&mut self.waiting_charts);
        charts.retain(|(chart, ..)| !self.claimed.contains(&resolved(chart)));
        self.add_charts(
            charts.into_iter().map(|(chart, folder, argument)| (chart, Some(folder), argument)).collect(),
        );
        self.render_gitops();
        self.forget_claimed();
        self.forget_neighbours();
        self.found.alternative_overlays =
            self.alternative_overlays(|unit| unit.parts.is_some() && unit.failure.is_none());
        self.found.alternative_overlays.extend(self.copies_for_other_clusters());
        for _ in 0..MAX_PASSES {
            if !self.show_charts_later_kinds() {
                break;
            }
            self.render_gitops();
        }
        self.settle_bootstrap();
        self.add_namespaces();
    }

    /// Argo CD also labels a Namespace that is there, unless a manifest of it says otherwise.
    fn add_namespaces(&mut self) {
        let documents = self.found.documents.iter().filter(|it| it.body["kind"].str() == "Namespace");
        let mut known: BTreeSet<String> =
            documents.map(|it| it.body["metadata"]["name"].str().to_owned()).collect();
        known.extend(["default", "kube-system", "kube-public", "kube-node-lease"].map(String::from));
        let mut namespaces = std::mem::take(&mut self.namespaces);
        namespaces.sort_by_key(|(_, it)| std::cmp::Reverse(it["metadata"]["labels"].entries().len()));
        for (subject, namespace) in namespaces {
            if known.insert(namespace["metadata"]["name"].str().to_owned()) {
                self.begin(subject.batch.argument);
                self.owner = Some(subject.document);
                let rendering = Rendering::Implied { anchor: subject.anchor, template: None };
                self.add_rendered(format!("{:#} (rendered)", subject.id), to_yaml(&namespace), "", rendering);
            }
        }
    }

    /// Records why a chart or a kustomization that no GitOps object names gave no manifests.
    fn report(&mut self, path: &FilePath, error: RenderError) {
        match error {
            RenderError::Unread(obstacle) => {
                self.found.coverage.unread.push(obstacle.in_file(path.display()))
            }
            RenderError::Unreadable(problem) => self.found.problems.push(problem),
            error => self.found.problems.push(Problem::with(path.display(), error)),
        }
    }

    fn sum_up(&mut self) {
        self.found.coverage.extent.hosts = self.workshop().downloads.hosts();
        let not_included = &mut self.found.not_included;
        not_included.retain(|path| !self.claimed.contains(path) && !self.attempted.contains(path));
        let home = self.outcomes.values().next().map(|it| it.subject.home.clone());
        self.count_units();
        self.count_charts();
        self.count_applications();
        let unread: Vec<Unread> = self.in_sources.drain(..).map(|(_, unread)| unread).collect();
        let unread = [unread, self.still_passed_over(), self.other_installers()].concat();
        let mut seen = BTreeSet::new();
        let is_new = |it: &Unread| seen.insert((resolved(it.file.as_ref()), it.reason, it.object.clone()));
        let coverage = &mut self.found.coverage;
        coverage.unread.extend(unread);
        coverage.unread.retain(is_new);
        if let Some(home) = home {
            self.note_what_may_be_seeded(&home);
        }
        let extent = &mut self.found.coverage.extent;
        for exclusion in &self.exclusions {
            extent.excluded.entry(exclusion.text.clone()).or_default();
        }
        for list in extent.excluded.values_mut().chain([&mut extent.hosts]) {
            list.sort();
            list.dedup();
        }
    }

    /// From here on, a file that was read at a revision goes by that, and not by its temporary place.
    fn name_revisions(&mut self) {
        let Manifests { sources, coverage, problems, missing_revisions, .. } = &mut self.found;
        sources.downloads = self.downloads.take();
        missing_revisions.extend(sources.downloads.iter().flat_map(|it| it.missing_revisions()));
        let of_unread = coverage.unread.iter_mut().flat_map(|it| [&mut it.file, &mut it.detail]);
        let of_problems = problems.iter_mut().flat_map(|Problem { file, location, message }| {
            [file, message].into_iter().chain(location.as_mut().map(|it| &mut it.file))
        });
        for text in of_unread.chain(of_problems) {
            *text = sources.as_shown(std::mem::take(text));
        }
    }

    fn count_units(&mut self) {
        let units =
            self.units.iter_mut().map(|unit| (unit.path.clone(), unit.parts.is_some(), unit.failure.take()));
        for (path, is_kustomization, failure) in units.collect::<Vec<_>>() {
            let extent = &mut self.found.coverage.extent;
            if is_kustomization {
                count(&mut extent.kustomizations, failure.as_ref());
            } else {
                extent.releases.total += usize::from(failure.is_some());
            }
            if let Some(error) = failure {
                self.report(&file_in(&path).filter(|_| is_kustomization).unwrap_or(path), error);
            }
        }
    }

    fn count_charts(&mut self) {
        for chart in std::mem::take(&mut self.chart_uses) {
            let tally = &mut self.found.coverage.extent.releases;
            tally.total += usize::from(chart.owner.is_none());
            match (chart.owner, chart.failure) {
                (Some(owner), Some(error)) => {
                    _ = self.outcomes.entry(owner.id).and_modify(|it| it.failure = Some(error))
                }
                (None, Some(error)) => self
                    .report(chart.release.release.local_chart().map_or("".as_ref(), PathBuf::as_path), error),
                (owner, None) => tally.rendered += usize::from(owner.is_none()),
            }
        }
    }

    fn count_applications(&mut self) {
        // An object may have been read again since, and have got another name.
        let steering = self.found.documents.iter().filter(|it| is_steering(&it.body));
        let present: BTreeSet<ObjectId> =
            steering.filter_map(|it| Some(Object::new(it.clone()).ok()?.id)).collect();
        for (id, outcome) in std::mem::take(&mut self.outcomes) {
            let Outcome { subject, is_final, counts, failure, problems, .. } = outcome;
            self.found.problems.extend(problems);
            let is_file = matches!(subject.definition.trigger, Trigger::File(_));
            if !counts || !(is_final || is_file || present.contains(&id)) {
                continue;
            }
            count((subject.definition.tally)(&mut self.found.coverage.extent), failure.as_ref());
            let obstacle = match failure {
                None => continue,
                Some(RenderError::Unread(obstacle)) => obstacle,
                Some(error) => {
                    let name = if is_file { String::new() } else { format!("{id:#}: ") };
                    self.found
                        .problems
                        .push(Problem::at(subject.anchor.clone(), format_args!("{name}{error}")));
                    Obstacle::new(Reason::Failed, "rendering it failed")
                }
            };
            let (line, object) = (subject.anchor.line, (!is_file).then_some(id));
            self.found.coverage.unread.push(Unread {
                line,
                object,
                ..obstacle.in_file(&subject.anchor.file)
            });
        }
    }

    /// Of the files that a walk passed over, those that no PATH, kustomization or GitOps object has read since.
    fn still_passed_over(&mut self) -> Vec<Unread> {
        if self.passed_over.is_empty() {
            return Vec::new();
        }
        let listed = self.units.iter().filter_map(|unit| unit.parts.as_ref()).flat_map(|it| it.files.clone());
        let named = self.units.iter().filter(|unit| unit.found_in.is_none()).map(|unit| resolved(&unit.path));
        let read: BTreeSet<PathBuf> =
            listed.chain(named).chain(self.claimed.iter().chain(&self.named_charts).cloned()).collect();
        let charts: Vec<PathBuf> = read.iter().filter(|it| helm::is_chart(it)).cloned().collect();
        let was_read = |path: &FilePath| read.contains(path) || charts.iter().any(|it| path.starts_with(it));
        let left = self.passed_over.drain(..).filter(|(path, _)| !was_read(&resolved(path)));
        left.map(|(path, obstacle)| obstacle.in_file(path.display())).collect()
    }

    fn other_installers(&self) -> Vec<Unread> {
        let installers = self.found.documents.iter().filter_map(|document| {
            let obstacle = documents::other_installer(&document.body)?;
            let object = Object::new(document.clone()).ok().map(|object| object.id);
            Some(Unread { object, ..self.found.unread_at(&document.origin, obstacle) })
        });
        installers.collect()
    }
}

fn count(tally: &mut Tally, failure: Option<&RenderError>) {
    let is_in_part = matches!(failure, Some(RenderError::Unread(obstacle)) if obstacle.is_of_a_part);
    tally.total += 1;
    tally.rendered += usize::from(failure.is_none() || is_in_part);
    tally.in_part += usize::from(is_in_part);
}
