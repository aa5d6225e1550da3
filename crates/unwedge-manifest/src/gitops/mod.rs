//! Renders what Argo CD and Flux objects stand for.
//!
//! [`argocd`] and [`flux`] read an object into [`Job`]s, or say why its source is out of reach. The output
//! of a job may hold more such objects, or the source that another one lacks, so this goes on in rounds.

mod argocd;
mod flux;
mod repository;
mod substitute;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path as FilePath, PathBuf};

use unwedge_core::model::{Document, KubeVersion, Object, ObjectId};
use unwedge_core::value::{Path, Value};

use crate::emit::to_yaml;
use crate::load::{Loader, Problem};
use crate::render::helm::{Release, RemoteChart};
use crate::render::kustomize::Wrapper;
use crate::render::{RenderError, Rendering, resolved};
use crate::source::Location;

/// A chart could go on for ever making Applications of itself under new names.
const MAX_ROUNDS: usize = 12;

/// Where GitOps objects find their sources.
#[derive(Clone, Debug, Default)]
pub struct GitOps {
    /// The local folder of each Git repository, by its address.
    pub repositories: BTreeMap<String, PathBuf>,
    /// The name or address of the Argo CD destination to render for; Argo CD's own cluster by default.
    pub destination: Option<String>,
    /// Whether charts are never downloaded.
    pub is_offline: bool,
}

/// One run of a tool, or one thing to add without any.
enum Job {
    Chart(Release),
    /// The release's `chart` is filled in once it has been downloaded.
    Download(RemoteChart, Release),
    Kustomize {
        wrapper: Wrapper,
        namespace: String,
        variables: Option<substitute::Variables>,
    },
    Files {
        files: Vec<PathBuf>,
        namespace: String,
    },
    Object(Value),
}

/// Why an object is not rendered, as a sentence.
type Reason = String;

/// One GitOps object, and what it may refer to.
struct Context<'a> {
    id: &'a ObjectId,
    spec: &'a Value,
    /// The file that it is written in.
    file: &'a FilePath,
    documents: &'a [Document],
    options: &'a GitOps,
    kube_version: Option<KubeVersion>,
}

/// Whether an object stands for manifests kept elsewhere.
pub(crate) fn is_steering(body: &Value) -> bool {
    let group = match body["kind"].str() {
        "Application" | "ApplicationSet" => "argoproj.io/",
        "HelmRelease" => "helm.toolkit.fluxcd.io/",
        "Kustomization" => "kustomize.toolkit.fluxcd.io/",
        _ => return false,
    };
    body["apiVersion"].str().starts_with(group)
}

impl Context<'_> {
    /// The last object of this kind and name; in the GitOps object's namespace, unless one is given.
    fn find(&self, kind: &str, namespace: &Value, name: &str) -> Option<&Value> {
        let namespace = namespace.as_str().unwrap_or(&self.id.namespace);
        let found = self.documents.iter().rfind(|it| {
            let metadata = &it.body["metadata"];
            it.body["kind"].str() == kind
                && metadata["name"].str() == name
                && metadata["namespace"].as_str().unwrap_or(&it.default_namespace) == namespace
        });
        found.map(|document| &document.body)
    }

    fn release(&self, name: &str, namespace: &str) -> Release {
        Release {
            chart: PathBuf::new(),
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            values: serde_json::json!({}),
            set: Vec::new(),
            kube_version: self.kube_version,
            with_crds: true,
        }
    }

    fn jobs(&self) -> Result<Vec<Job>, Reason> {
        let jobs = match self.id.kind.as_str() {
            "Application" => argocd::application(self)?,
            "HelmRelease" => vec![flux::helm_release(self)?],
            "Kustomization" => vec![flux::kustomization(self)?],
            _ => return Err("the generators of an ApplicationSet are not run".into()),
        };
        if self.options.is_offline && jobs.iter().any(|job| matches!(job, Job::Download(..))) {
            return Err("its chart would have to be downloaded (--offline)".into());
        }
        Ok(jobs)
    }
}

/// Of inline patches, the fields that name no file.
fn inline_patches(patches: &Value) -> Value {
    let inline = |it: &Value| unwedge_core::map! { "patch" => &it["patch"], "target" => &it["target"], "options" => &it["options"] };
    patches.items().iter().map(inline).collect()
}

impl Loader {
    pub(crate) fn render_gitops(&mut self) {
        let Some(options) = self.rendering.gitops.clone() else { return };
        for _ in 0..MAX_ROUNDS {
            let progress = |loader: &Self| (loader.tried.len(), loader.found.not_rendered.len());
            let before = progress(self);
            for object in self.untried() {
                self.render_one(&object, &options);
            }
            if progress(self) == before {
                break;
            }
        }
    }

    /// The last of each identity. Releases come after all else, which may bring their values or patch them.
    fn untried(&self) -> Vec<Object> {
        let steering = self.found.documents.iter().rev().filter(|it| is_steering(&it.body));
        let mut seen = BTreeSet::new();
        let objects = steering.filter_map(|document| Object::new(document.clone()).ok());
        let mut objects: Vec<Object> =
            objects.filter(|it| !self.tried.contains(&it.id) && seen.insert(it.id.clone())).collect();
        objects.reverse();
        let is_fresh =
            |it: &Object| it.id.kind != "HelmRelease" && !self.found.not_rendered.contains_key(&it.id);
        if objects.iter().any(is_fresh) {
            objects.retain(|object| object.id.kind != "HelmRelease");
        }
        objects
    }

    fn render_one(&mut self, object: &Object, options: &GitOps) {
        let id = &object.id;
        let Some(anchor) = self.found.sources.locate(&object.origin, &Path::of("metadata.name")) else {
            return;
        };
        let context = Context {
            id,
            spec: &object.body["spec"],
            file: FilePath::new(&anchor.file),
            documents: &self.found.documents,
            options,
            kube_version: self.rendering.kube_version,
        };
        let first = self.found.sources.all.len();
        let outcome = context.jobs().and_then(|jobs| {
            self.tried.insert(id.clone());
            jobs.into_iter().try_for_each(|job| self.run(job, id, &anchor))
        });
        if flux::reads_a_secret(&object.body["spec"]) {
            // Its values could be on any line of the output.
            self.found.sources.all[first..].iter_mut().for_each(|it| it.sensitive = it.documents.clone());
        }
        match outcome {
            Ok(()) => {
                self.found.not_rendered.remove(id);
                self.found.rendered.push(id.clone());
            }
            Err(reason) => drop(self.found.not_rendered.insert(id.clone(), reason)),
        }
    }

    /// A chart that cannot be downloaded is out of reach. Any other failure is a problem of the input.
    fn run(&mut self, job: Job, id: &ObjectId, anchor: &Location) -> Result<(), Reason> {
        let name = format!("{id:#} (rendered)");
        let outcome: Result<(), RenderError> = match job {
            Job::Chart(release) => {
                self.claimed.insert(resolved(&release.chart));
                self.add_release(release, anchor)
            }
            Job::Download(chart, release) => {
                let (_folder, chart) =
                    chart.pull().map_err(|error| format!("its chart could not be downloaded: {error}"))?;
                self.add_release(Release { chart, ..release }, anchor)
            }
            Job::Kustomize { wrapper, namespace, variables } => {
                let parts = wrapper.parts();
                self.claimed.extend(parts.folders.iter().chain(&parts.files).cloned());
                wrapper.build().map(|text| {
                    let text =
                        variables.iter().fold(text, |text, variables| substitute::stream(&text, variables));
                    let rendering = Rendering::Kustomized {
                        files: parts.files,
                        anchor: anchor.clone(),
                        written: OnceCell::new(),
                    };
                    self.add_rendered(name, text, &namespace, rendering);
                })
            }
            Job::Files { files, namespace } => {
                let own = std::mem::replace(&mut self.namespace, namespace.into());
                files.iter().for_each(|file| self.add_file(file, false));
                self.namespace = own;
                self.claimed.extend(files);
                Ok(())
            }
            Job::Object(body) => {
                self.add_rendered(name, to_yaml(&body), "", Rendering::Implied { anchor: anchor.clone() });
                Ok(())
            }
        };
        outcome.map_err(|error| {
            let message = format!("{id:#}: {error}");
            self.found.problems.push(Problem {
                file: anchor.file.clone(),
                location: Some(anchor.clone().into()),
                message,
            });
            "rendering it failed".to_owned()
        })
    }
}
