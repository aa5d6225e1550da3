//! Whether a chart renders otherwise in an upgrade. All that is checked is what it renders for an install.

use unwedge_core::model::HELM_HOOK;
use unwedge_core::value::yaml::{self, Detail};

use super::release::{Output, Prepared};
use super::unknowns::outline;
use crate::tool::cache::Cache;

impl Prepared {
    /// A chart that fails as an upgrade says nothing: many do, since their `lookup` of a password finds none here.
    pub fn renders_otherwise_in_upgrade(&self, installed: &Output, cache: &Cache) -> bool {
        if !self.chart.code().any(|text| text.contains(".IsUpgrade") || text.contains(".IsInstall")) {
            return false;
        }
        let mut upgrade = self.clone();
        upgrade.release.is_upgrade = true;
        let differs =
            |upgraded| outline(&upgraded) != outline(installed) || names(&upgraded) != names(installed);
        upgrade.render(cache).is_ok_and(differs)
    }
}

/// Each object with its occasions, less the hooks that no upgrade runs.
fn names(output: &Output) -> Vec<[String; 3]> {
    let documents =
        output.iter().flat_map(|(_, text)| yaml::documents(text, Detail::Relevant).unwrap_or_default());
    let names = documents.filter_map(|(body, _)| {
        let (metadata, kind) = (&body["metadata"], body["kind"].as_str()?);
        let hook = metadata["annotations"][HELM_HOOK].str();
        (hook.is_empty() || hook.contains("upgrade"))
            .then(|| [kind, metadata["name"].str(), hook].map(String::from))
    });
    names.collect()
}
