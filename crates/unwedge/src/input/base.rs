//! `--base`: the same PATHs at another Git revision, as what runs now and as the baseline.

use anyhow::ensure;
use unwedge_core::check::Options;
use unwedge_core::scenario::Scenario;
use unwedge_core::value::yaml::Detail;
use unwedge_report::View;

use super::blame::{ValuesByRelease, values_by_release};
use super::twin::{Twin, root_of};
use super::{InputArgs, Loaded};
use crate::output::Status;

/// What is known of the base.
#[derive(Default)]
pub struct Base {
    /// Its report, as `check -o json` prints it.
    pub report: Option<String>,
    /// Why the rollout from it cannot be judged, or only in part.
    pub gap: Option<String>,
    pub values: ValuesByRelease,
}

impl InputArgs {
    /// A base that cannot be checked excuses nothing: the change may be what mends it.
    pub(super) fn with_base(&self, mut loaded: Loaded) -> anyhow::Result<Loaded> {
        let Some(revision) = &self.trial.base else { return Ok(loaded) };
        let root = root_of(self)?;
        let is_inside = |path: &std::path::PathBuf| path.canonicalize().is_ok_and(|it| it.starts_with(&root));
        ensure!(
            root.join(".git").exists() && self.paths.iter().all(is_inside),
            "--base needs every PATH to be in one Git checkout"
        );
        let twin = Twin::at_revision(root, revision)?;
        let checked = twin.within(self, |mut args| {
            args.paths.retain(|path| path.exists());
            args.trial.scenario.retain(|scenario| *scenario != Scenario::Upgrade);
            args.trial.lose = None;
            if args.paths.is_empty() {
                return Ok(None);
            }
            let base = args.load_alone(Detail::Whole)?;
            let report = base.check(&base.input, Options { without_advice: true, ..base.options.clone() })?;
            let view = View::new(&report, &base.input, &base.manifests.sources)
                .in_cluster(self.render.cluster_name.as_deref());
            Ok(Some((twin.as_original(&serde_json::to_string(&view)?), base)))
        });
        loaded.base = match checked {
            Ok(Some((report, base))) => {
                let is_whole = base.status == Status::Clean
                    && base.options.coverage.unread.len() <= loaded.options.coverage.unread.len();
                loaded.input.replace(base.input);
                Base {
                    report: Some(report),
                    values: values_by_release(&base.manifests.sources),
                    gap: (!is_whole).then(|| format!("part of {revision} could not be read")),
                }
            }
            Ok(None) => {
                loaded.input.previous = Some([].into());
                Base::default()
            }
            Err(error) => {
                let why = twin.as_original(&format!("{error:#}"));
                Base {
                    gap: Some(format!("{revision} could not be checked, so every finding is new ({why})")),
                    ..Base::default()
                }
            }
        };
        Ok(loaded)
    }
}
