//! `--from`: the manifests that run now, which the input replaces.

use anyhow::{Context, ensure};
use unwedge_core::value::yaml::Detail;

use super::config::Config;
use super::{InputArgs, Loaded};
use crate::output;

impl InputArgs {
    /// `loaded`, with what `--from` names. What could not be read there leaves the upgrade as unknown.
    pub(super) fn with_previous(&self, mut loaded: Loaded, config: &Config) -> anyhow::Result<Loaded> {
        if self.trial.from.is_empty() {
            return Ok(loaded);
        }
        let is_stdin = |path: &&std::path::PathBuf| path.as_os_str() == "-";
        ensure!(
            self.trial.from.iter().chain(&self.paths).filter(is_stdin).count() < 2,
            "standard input can hold the old manifests or the new ones, but not both"
        );
        let mut args = Self { paths: self.trial.from.clone(), ..self.clone() };
        // What runs may be given as it was rendered, which takes no values.
        if self.trial.from.iter().all(|path| !path.is_dir() && path.extension().is_none_or(|it| it != "tgz"))
        {
            args.render.chart.forget_values();
        }
        let previous = args.load_as(config, Detail::Whole).context("cannot read what --from names")?;
        previous.manifests.problems.iter().for_each(output::error);
        loaded.input.replace(previous.input);
        loaded.options.coverage.unread.extend(previous.options.coverage.unread);
        Ok(Loaded { status: loaded.status.max(previous.status), ..loaded })
    }
}
