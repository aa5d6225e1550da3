//! One source of an Application: where its files are, and which tool gets them.

use std::path::{Path as FilePath, PathBuf};

use unwedge_core::map;
use unwedge_core::value::{Path, Value};

use super::application::{Application, filled, refusal};
use super::plugin::{self, Plugin};
use super::tool::{self, Tool};
use super::value_files::ChartPlace;
use super::{directory, fields, helm, kustomize};
use crate::download::{Artifact, RemoteChart};
use crate::helm::chart::is_chart;
use crate::installer::checkout::{Checkout, Pin};
use crate::installer::plan::Job;
use crate::kustomize::file::file_in;
use crate::overlay::Overlay;
use crate::read::documents_of;
use crate::tool::RenderError;
use crate::unread::Obstacle;

/// The fields that say where a source is. No file of overrides changes them.
const PLACE: [&str; 4] = ["repoURL", "path", "chart", "targetRevision"];

pub(super) struct Source<'a> {
    pub application: &'a Application<'a>,
    /// Where it is written.
    pub field: Path,
    /// What it says, with the overrides of its folder.
    pub body: Value,
}

impl Source<'_> {
    pub fn jobs(mut self) -> Result<Vec<Job>, RenderError> {
        self.note_unknown_fields();
        if let Some(chart) = self.remote_chart()? {
            return self.jobs_of_remote(chart);
        }
        let checkout = self.checkout()?;
        let folder = checkout.path(self.body["path"].str())?;
        if !folder.is_dir() {
            return Err(refusal("its `path` is no folder").into());
        }
        self.take_overrides(&checkout, &folder)?;
        let (context, settings) = (self.application.context, &self.application.settings);
        let tool = match tool::named(&self.body, settings)? {
            Some(tool) => tool,
            None => match plugin::discovered(self.application, &folder) {
                Some(plugin) => return self.jobs_of_plugin(plugin, &checkout, folder),
                None => tool::detected(&folder, settings)?,
            },
        };
        match tool {
            Tool::Helm if !is_chart(&folder) => {
                Err(refusal("its folder is meant for Helm and has no Chart.yaml").into())
            }
            Tool::Helm => Ok(vec![helm::release(&self, &ChartPlace::Local(&checkout, &folder))?.into()]),
            Tool::Kustomize => Ok(vec![self.job_of(kustomize::overlay(&self, &checkout, folder)?)]),
            Tool::Directory => directory::jobs(&self, &checkout, folder),
            Tool::Plugin => {
                let plugin = plugin::of(context, &self.body["plugin"])?;
                self.jobs_of_plugin(plugin, &checkout, folder)
            }
        }
    }

    fn note_unknown_fields(&self) {
        if let Some(detail) = fields::first_unknown(&self.body) {
            self.application.note_gap(detail);
        }
    }

    fn address(&self) -> Result<&str, Obstacle> {
        filled(&self.body["repoURL"]).ok_or_else(|| Obstacle::source("it has no source"))
    }

    fn remote_chart(&self) -> Result<Option<RemoteChart>, Obstacle> {
        let (address, name, version) =
            (self.address()?, self.body["chart"].str(), self.body["targetRevision"].str());
        let is_chart_artifact = address.starts_with("oci://")
            && (filled(&self.body["path"]).is_none() || !self.body["helm"].is_null());
        if name.is_empty() && !is_chart_artifact {
            return Ok(None);
        }
        if !name.is_empty() && version.is_empty() {
            return Err(refusal("its `chart` has no `targetRevision`, or one that is no text"));
        }
        let repository =
            if address.contains("://") { address.to_owned() } else { format!("oci://{address}") };
        Ok(Some(RemoteChart::new(&repository, name, version)))
    }

    fn checkout(&self) -> Result<Checkout, Obstacle> {
        let (context, address) = (self.application.context, self.address()?);
        let (path, revision) = (self.body["path"].str(), self.body["targetRevision"].str());
        if path.is_empty() || path.starts_with('/') {
            return Err(refusal("its `path` is empty or starts with a slash"));
        }
        if address.starts_with("oci://") {
            let is_range = revision.contains(['*', '<', '>', '^', '~']) || revision.ends_with(".x");
            let artifact = Artifact { address, reference: revision, is_range, ..Artifact::default() };
            return Checkout::of_artifact(context, &artifact);
        }
        let pin = Pin::of_argo_cd(revision);
        if filled(&self.body["tagPrefix"]).is_some() && matches!(pin, Pin::Sure(_)) {
            self.application.note_gap("its `tagPrefix` is not followed to one tag");
        }
        Checkout::at_pin(context, Some(address), path, pin)
    }

    /// <https://argo-cd.readthedocs.io/en/stable/user-guide/parameters/#store-overrides-in-git>
    fn take_overrides(&mut self, checkout: &Checkout, folder: &FilePath) -> Result<(), RenderError> {
        let own = format!(".argocd-source-{}.yaml", self.application.instance_name());
        for name in [".argocd-source.yaml", &own] {
            let Some(file) = checkout.beside(folder, name).ok().filter(|it| it.is_file()) else { continue };
            let Some(overrides) = documents_of(&file)?.into_iter().next() else { continue };
            if !matches!(overrides, Value::Map(_)) {
                return Err(refusal(format_args!("its {name} is no YAML map")).into());
            }
            let overrides = PLACE.iter().fold(overrides, |all, key| all.with(key, Value::Null));
            self.body = merge_patched(&self.body, &overrides);
            self.note_unknown_fields();
        }
        Ok(())
    }

    fn jobs_of_remote(mut self, chart: RemoteChart) -> Result<Vec<Job>, RenderError> {
        let (context, settings) = (self.application.context, &self.application.settings);
        let not_by_helm =
            || Obstacle::unsupported("it has a downloaded chart read by something else than Helm");
        match tool::named(&self.body, settings)? {
            None | Some(Tool::Helm) if settings.enables(Tool::Helm) => {}
            Some(Tool::Plugin) => match plugin::of(context, &self.body["plugin"])? {
                Plugin::Helm(options) => self.take_helm_options(&options),
                _ => return Err(not_by_helm().into()),
            },
            _ => return Err(not_by_helm().into()),
        }
        Ok(vec![helm::release(&self, &ChartPlace::Remote(chart))?.into()])
    }

    fn jobs_of_plugin(
        mut self,
        plugin: Plugin,
        checkout: &Checkout,
        folder: PathBuf,
    ) -> Result<Vec<Job>, RenderError> {
        match plugin {
            Plugin::Kustomize(restrictor) if file_in(&folder).is_some() => {
                let bounds = checkout.bounds(self.application.context);
                Ok(vec![self.job_of(Overlay { folder, restrictor, bounds, ..Overlay::default() })])
            }
            Plugin::Helm(options) if is_chart(&folder) => {
                self.take_helm_options(&options);
                Ok(vec![helm::release(&self, &ChartPlace::Local(checkout, &folder))?.into()])
            }
            Plugin::Directory => directory::jobs_of_plugin(&self, checkout, folder),
            _ => Err(Obstacle::unsupported("its folder is not of the kind that its plugin renders").into()),
        }
    }

    /// Takes a plugin's flags for Helm, in which its shell has filled in the build environment.
    fn take_helm_options(&mut self, options: &Value) {
        let expanded = |key: &str| options[key].as_str().map(|it| self.with_environment(it));
        let options =
            options.with("releaseName", expanded("releaseName")).with("namespace", expanded("namespace"));
        self.body = self.body.with("helm", options);
    }

    fn job_of(&self, overlay: Overlay) -> Job {
        Job::Kustomize {
            overlay: Box::new(overlay),
            namespace: self.application.namespace.into(),
            variables: None,
        }
    }
}

/// <https://www.rfc-editor.org/rfc/rfc7386>, by which null takes a key away.
fn merge_patched(value: &Value, patch: &Value) -> Value {
    let Value::Map(entries) = patch else { return patch.clone() };
    let start = if matches!(value, Value::Map(_)) {
        value.clone()
    } else {
        map! {}
    };
    entries.iter().fold(start, |all, (key, inner)| all.with(key, merge_patched(&value[key.as_str()], inner)))
}
