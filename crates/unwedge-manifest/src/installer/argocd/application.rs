//! An Application: <https://argo-cd.readthedocs.io/en/stable/user-guide/application-specification/>

use std::path::{Path as FilePath, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use unwedge_core::cluster::Installer;
use unwedge_core::map;
use unwedge_core::model::KubeVersion;
use unwedge_core::value::{Path, Value};

use super::plugin::{self, Plugin};
use super::{destination, directory, sync_policy};
use crate::download::{Artifact, RemoteChart};
use crate::helm::chart::is_chart;
use crate::helm::release::{ChartSource, Release};
use crate::helm::values::{Home, Layer, merge, nested};
use crate::installer::checkout::{Checkout, Pin};
use crate::installer::context::{Context, Definition, Trigger, is_true, values_in};
use crate::installer::plan::{Job, Plan};
use crate::kustomize::file::file_in;
use crate::kustomize::post_render::inline_patches;
use crate::options::Assignment;
use crate::overlay::Overlay;
use crate::read::{first_document, read_text};
use crate::stand_in;
use crate::tool::RenderError;
use crate::unread::Obstacle;

pub(in crate::installer) const DEFINITION: Definition = Definition {
    trigger: Trigger::Object("argoproj.io", "Application"),
    rank: 0,
    tally: |extent| &mut extent.applications,
    plan,
};

/// One of an Application's sources.
struct Source<'a, 'c> {
    context: &'a Context<'c>,
    /// Where it is written.
    field: Path,
    /// What it says, with the overrides of its folder.
    body: Value,
    namespace: &'a str,
}

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    if let Some(plan) = destination::plan_if_elsewhere(context)? {
        return Ok(plan);
    }
    let spec = context.spec();
    let target = spec["destination"]["namespace"].as_str().unwrap_or("default");
    let fields = match spec["sources"].items().len() {
        0 => vec![Path::of("spec.source")],
        count => (0..count).map(|at| Path::of("spec.sources").index(at)).collect(),
    };
    let mut plan = Plan::new(Installer::Argocd, Vec::new());
    for field in fields {
        let body = context.body.at(&field).clone();
        // A source with only a `ref` lends its files to the others.
        if body["ref"].is_null() || !body["path"].is_null() {
            plan.jobs.extend(Source { context, field, body, namespace: target }.jobs()?);
        }
    }
    Ok(Plan {
        order: sync_policy::order(context),
        namespace: sync_policy::namespace_to_create(context, target),
        ..plan
    })
}

impl Source<'_, '_> {
    fn jobs(mut self) -> Result<Vec<Job>, RenderError> {
        let (context, written) = (self.context, self.body.clone());
        let address = written["repoURL"].as_str().ok_or_else(|| Obstacle::source("it has no source"))?;
        let (path, revision) = (written["path"].str(), written["targetRevision"].str());
        let is_artifact = address.starts_with("oci://") && written["chart"].is_null();
        if !written["chart"].is_null() || (is_artifact && (path.is_empty() || !written["helm"].is_null())) {
            let repository =
                if address.contains("://") { address.to_owned() } else { format!("oci://{address}") };
            let chart = RemoteChart::new(&repository, written["chart"].str(), revision);
            return Ok(vec![self.release(ChartSource::Remote(chart), None)?.into()]);
        }
        let checkout = match is_artifact {
            true => {
                let is_range = revision.contains(['*', '<', '>', '^', '~']) || revision.ends_with(".x");
                Checkout::of_artifact(
                    context,
                    &Artifact { address, reference: revision, is_range, ..Artifact::default() },
                )?
            }
            false => Checkout::at_pin(context, Some(address), path, Pin::of_argo_cd(revision))?,
        };
        let folder = checkout.path(path)?;
        self.take_overrides(&checkout, &folder);
        let has_kustomization = file_in(&folder).is_some();
        let plugin = self.body.get("plugin").map(|it| plugin::of(context, it)).transpose()?;
        if let Some(plugin) = plugin {
            self.jobs_of_plugin(plugin, &checkout, folder)
        } else if is_chart(&folder) && (self.body["kustomize"].is_null() || !has_kustomization) {
            Ok(vec![self.release(ChartSource::Local(folder.clone()), Some((&checkout, &folder)))?.into()])
        } else if has_kustomization {
            let overlay = Box::new(self.overlay(&checkout, folder)?);
            Ok(vec![Job::Kustomize { overlay, namespace: self.namespace.into(), variables: None }])
        } else {
            directory::jobs(&self.body["directory"], &checkout, folder, self.namespace)
        }
    }

    /// Argo CD hands a plugin none of the options of its own tools.
    fn jobs_of_plugin(
        mut self,
        plugin: Plugin,
        checkout: &Checkout,
        folder: PathBuf,
    ) -> Result<Vec<Job>, RenderError> {
        self.body = self.body.with("kustomize", Value::Null).with("helm", Value::Null);
        match plugin {
            Plugin::Kustomize(restrictor) if file_in(&folder).is_some() => {
                let overlay = Box::new(Overlay { restrictor, ..self.overlay(checkout, folder)? });
                Ok(vec![Job::Kustomize { overlay, namespace: self.namespace.into(), variables: None }])
            }
            Plugin::Helm(options) if is_chart(&folder) => {
                let filled = |key: &str| options[key].as_str().map(|it| self.with_environment(it));
                self.body = self.body.with(
                    "helm",
                    options.with("releaseName", filled("releaseName")).with("namespace", filled("namespace")),
                );
                Ok(vec![self.release(ChartSource::Local(folder.clone()), Some((checkout, &folder)))?.into()])
            }
            Plugin::Directory => {
                directory::jobs(&map! { "recurse" => true }, checkout, folder, self.namespace)
            }
            _ => Err(Obstacle::unsupported("its folder is not of the kind that its plugin renders").into()),
        }
    }

    /// <https://argo-cd.readthedocs.io/en/stable/user-guide/parameters/#store-overrides-in-git>
    fn take_overrides(&mut self, checkout: &Checkout, folder: &FilePath) {
        for name in
            [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", self.context.id.name)]
        {
            let Ok(file) = checkout.beside(folder, &name) else { continue };
            let mut body = self.body.to_json();
            merge(&mut body, first_document(&file).or(map! {}).to_json());
            self.body = (&body).into();
        }
    }

    /// <https://argo-cd.readthedocs.io/en/stable/user-guide/build-environment/>
    fn with_environment(&self, text: &str) -> String {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\$|\$\{(\w+)\}|\$(\w+)").expect("the pattern is valid"));
        let value = |found: &Captures<'_>| match found.get(1).or(found.get(2)).map_or("$", |it| it.as_str()) {
            "$" => "$".to_owned(),
            "ARGOCD_APP_NAME" => self.context.id.name.to_string(),
            "ARGOCD_APP_NAMESPACE" => self.namespace.to_owned(),
            "ARGOCD_APP_PROJECT_NAME" => self.context.spec()["project"].str().to_owned(),
            "ARGOCD_APP_SOURCE_PATH" => self.body["path"].str().to_owned(),
            "ARGOCD_APP_SOURCE_REPO_URL" => self.body["repoURL"].str().to_owned(),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.body["targetRevision"].str().to_owned(),
            name if name.starts_with("ARGOCD_APP_REVISION") || name.starts_with("KUBE_") => {
                stand_in::of(name)
            }
            _ => String::new(),
        };
        VARIABLE.replace_all(text, value).into_owned()
    }

    /// `local` is the chart's checkout and folder, unless it has to be downloaded.
    fn release(
        &self,
        chart: ChartSource,
        local: Option<(&Checkout, &FilePath)>,
    ) -> Result<Release, RenderError> {
        let (context, options, field) = (self.context, &self.body["helm"], self.field.key("helm"));
        let name = options["releaseName"].as_str().filter(|it| !it.is_empty()).unwrap_or(&context.id.name);
        let mut release =
            context.release(chart, name, options["namespace"].as_str().unwrap_or(self.namespace));
        release.api_versions.extend(options["apiVersions"].items().iter().map(|it| it.str().to_owned()));
        release.kube_version =
            options["kubeVersion"].str().parse::<KubeVersion>().unwrap_or(release.kube_version);
        release.with_crds = !is_true(&options["skipCrds"]);
        let may_be_absent = is_true(&options["ignoreMissingValueFiles"]);
        for name in options["valueFiles"].items().iter().map(Value::str) {
            match self.file(name, local)? {
                None => release.layers.push(Layer::in_chart(&self.with_environment(name), may_be_absent)),
                Some(Err(_)) if may_be_absent => {}
                Some(file) => release.layers.push(Layer::file(&file?).map_err(Obstacle::values)?),
            }
        }
        release.layers.push(match (&options["valuesObject"], options["values"].as_str()) {
            (Value::Null, Some(text)) => {
                let values =
                    values_in(text).ok_or_else(|| Obstacle::values("its values are not a YAML map"))?;
                Layer { home: Home::Reference(field.key("values")), values }
            }
            (values, _) => Layer { home: Home::Field(field.key("valuesObject")), values: values.clone() },
        });
        for (at, parameter) in options["parameters"].items().iter().enumerate() {
            let (name, value) = (parameter["name"].str(), &parameter["value"]);
            let value =
                self.with_environment(&value.as_str().map_or(value.to_json().to_string(), str::to_owned));
            // Helm is given the assignment; the layer says where it is written, and shows a stand-in.
            if !name.contains('[') && !value.starts_with('{') && name.len() < 200 {
                release.layers.push(Layer {
                    home: Home::Reference(field.key("parameters").index(at)),
                    values: nested(name, &value),
                });
            }
            release.set.push(assignment(name, &value, is_true(&parameter["forceString"])));
        }
        for parameter in options["fileParameters"].items() {
            let file = self.file(parameter["path"].str(), local)?;
            let file = file.ok_or_else(|| {
                Obstacle::unsupported("its `fileParameters` are inside a downloaded chart")
            })??;
            let name = Some(parameter["name"].str()).filter(|it| !it.contains('[') && it.len() < 200);
            let name =
                name.ok_or_else(|| Obstacle::unsupported("a file parameter into a list is not read"))?;
            let values = nested(name, &format!("'{}'", read_text(&file)?));
            release.layers.push(Layer { home: Home::Reference(field.key("fileParameters")), values });
        }
        Ok(release)
    }

    /// The file of this name; none if it is inside a chart that has to be downloaded. A missing file is the
    /// inner error, which an Application may choose to ignore.
    fn file(
        &self,
        name: &str,
        local: Option<(&Checkout, &FilePath)>,
    ) -> Result<Option<Result<PathBuf, Obstacle>>, Obstacle> {
        let sources = self.context.spec()["sources"].items();
        let lent = name
            .strip_prefix('$')
            .and_then(|it| it.split_once('/'))
            .filter(|(it, _)| !it.contains("ARGOCD_"));
        if let Some((reference, path)) = lent {
            let lender = sources.iter().find(|it| it["ref"].str() == reference);
            let lender =
                lender.ok_or_else(|| Obstacle::source(format!("no source has the ref {reference:?}")))?;
            let (path, address) = (self.with_environment(path), lender["repoURL"].as_str());
            let top = path.split('/').find(|it| !it.is_empty()).unwrap_or_default();
            let pin = Pin::of_argo_cd(lender["targetRevision"].str());
            let find = |path: &str| Checkout::at_pin(self.context, address, path, pin);
            let checkout = find(&path).or_else(|error| find(top).or_else(|_| find("")).map_err(|_| error))?;
            return Ok(Some(checkout.path(&path)));
        }
        if name.contains("://") {
            return Err(Obstacle::values("a file of its values is at an address, where it is not read"));
        }
        Ok(local.map(|(checkout, chart)| checkout.beside(chart, &self.with_environment(name))))
    }

    fn overlay(&self, checkout: &Checkout, folder: PathBuf) -> Result<Overlay, Obstacle> {
        let options = &self.body["kustomize"];
        let components = options["components"].items().iter().map(|it| checkout.beside(&folder, it.str()));
        let components = components.filter(|it| it.is_ok() || !is_true(&options["ignoreMissingComponents"]));
        let labels = options.get("commonLabels").map(|pairs| {
            let pairs = Value::map(
                pairs.entries().iter().map(|(key, it)| (key.clone(), self.with_environment(it.str()).into())),
            );
            map! { "pairs" => pairs, "includeSelectors" => !is_true(&options["labelWithoutSelector"]) }
        });
        let replicas = options["replicas"]
            .items()
            .iter()
            .map(|it| it.with("count", it["count"].as_int().or(it["count"].str().parse().ok())));
        let fields = map! {
            "namespace" => &options["namespace"],
            "namePrefix" => &options["namePrefix"],
            "nameSuffix" => &options["nameSuffix"],
            "commonAnnotations" => &options["commonAnnotations"],
            "labels" => Value::from_iter(labels),
            "replicas" => Value::from_iter(replicas),
            "images" => Value::from_iter(options["images"].items().iter().map(|it| image(&self.with_environment(it.str())))),
            "patches" => inline_patches(&options["patches"]),
        };
        let components = components.collect::<Result<_, _>>()?;
        Ok(Overlay {
            components,
            folder,
            fields,
            bounds: checkout.bounds(self.context),
            ..Overlay::default()
        })
    }
}

fn assignment(name: &str, value: &str, is_string: bool) -> Assignment {
    let is_list = value.starts_with('{') && value.ends_with('}');
    let text = format!(
        "{name}={}",
        if is_list { value.into() } else { value.replace("\\,", ",").replace(',', "\\,") }
    );
    if is_string { Assignment::SetString(text) } else { Assignment::Set(text) }
}

/// `[old=]new[:tag][@digest]`, as `kustomize edit set image` reads it.
fn image(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (new, tag) = tagged.map_or((new, None), |(new, tag)| (new, Some(tag)));
    map! { "name" => old.unwrap_or(new), "newName" => new, "newTag" => tag, "digest" => digest }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_not_a_tag() {
        assert_eq!(image("a=host:5000/b"), map! { "name" => "a", "newName" => "host:5000/b" });
        assert_eq!(image("b:2"), map! { "name" => "b", "newName" => "b", "newTag" => "2" });
    }
}
