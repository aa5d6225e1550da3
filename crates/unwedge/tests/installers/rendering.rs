//! What Argo CD renders of an Application, option by option, against what unwedge loads.
//!
//! `rendering/common.yaml` describes a row. `UNWEDGE_ROWS` keeps only the rows whose title holds its text.

mod loading;
mod repository;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unwedge_core::value::yaml::{self, Detail};
use unwedge_lab::{ArgoCd, Lab, Options};
use unwedge_manifest::{GitOps, Loader};

use self::repository::{commit, run, serve_chart, write_files};
use crate::control_plane::binaries;
use crate::programs::{argo_cd, in_network_namespace};

const COMMON: &str = include_str!("rendering/common.yaml");
const TABLES: [&str; 5] = [
    include_str!("rendering/sources.yaml"),
    include_str!("rendering/helm.yaml"),
    include_str!("rendering/kustomize.yaml"),
    include_str!("rendering/directory.yaml"),
    include_str!("rendering/settings.yaml"),
];

/// Each object by its kind, namespace and name, or why there are none.
type Rendered = Result<BTreeMap<String, Value>, String>;

/// A row, laid out on disk.
struct Case {
    row: Value,
    repository: PathBuf,
    application: Value,
    /// The keys of `argocd-cm`.
    settings: Value,
}

fn parse(text: &str) -> Value {
    yaml::parse(text).unwrap().to_json()
}

impl Case {
    fn lay_out(row: &Value, name: &str, root: &Path, common: &Value, charts: &str) -> Self {
        let repository = root.join(name).join("repository.git");
        let address = format!("file://{}", repository.display());
        let text = row.to_string().replace("THE_APP", name).replace("THE_REPOSITORY", &address);
        let row: Value = serde_json::from_str(&text.replace("THE_CHARTS", charts)).unwrap();
        write_files(&repository, common);
        write_files(&repository, &row["files"]);
        run(&repository, "git", &["init", "--initial-branch=main"]);
        commit(&repository, name);
        if let Some(later) = row.get("afterTag") {
            run(&repository, "git", &["tag", "v1.0.0"]);
            write_files(&repository, later);
            commit(&repository, name);
        }
        let destination = json!({"server": "https://kubernetes.default.svc", "namespace": "shop"});
        let mut spec = json!({"project": "default", "destination": destination});
        let located = |source: &Value| {
            let mut source = source.clone();
            source.as_object_mut().unwrap().entry("repoURL").or_insert(address.as_str().into());
            source
        };
        if let Some(source) = row.get("source") {
            spec["source"] = located(source);
        }
        if let Some(sources) = row["sources"].as_array() {
            spec["sources"] = sources.iter().map(located).collect();
        }
        if let Some(hydrator) = row.get("sourceHydrator") {
            spec["sourceHydrator"] = hydrator.clone();
        }
        let metadata = json!({"name": name, "namespace": "argocd"});
        let application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec});
        Self { settings: row.get("settings").cloned().unwrap_or(json!({})), row, repository, application }
    }

    fn loaded_by_unwedge(&self) -> Rendered {
        let metadata = json!({"name": "argocd-cm", "namespace": "argocd"});
        let settings =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": self.settings});
        let entry = self.repository.with_file_name("entry.yaml");
        fs::write(&entry, format!("---\n{}\n---\n{settings}\n", self.application)).unwrap();
        let repositories =
            [(format!("file://{}", self.repository.display()), self.repository.clone())].into();
        let mut loader = Loader::new("default", Detail::Whole);
        loader.rendering.gitops = Some(GitOps { repositories, ..GitOps::default() });
        loader.rendering.kube_version = "1.34".parse().ok();
        loader.bounds.allow(&self.repository);
        loader.add_path(&entry);
        let manifests = loader.finish();
        if let Some(problem) = manifests.problems.first() {
            return Err(problem.to_string());
        }
        if let Some(unread) = manifests.coverage.unread.first() {
            return Err(unread.to_string());
        }
        let objects = manifests.objects().map_err(|problems| problems[0].to_string())?;
        let rendered = objects.iter().filter(|object| object.id.namespace != "argocd").map(|object| {
            let mut body = object.body.to_json();
            if !object.id.namespace.is_empty() {
                body["metadata"]["namespace"] = object.id.namespace.as_str().into();
            }
            body
        });
        Ok(by_identity(rendered))
    }

    /// How the two differ from what the row expects of them.
    fn fault(&self, real: &Rendered, own: &Rendered) -> Option<String> {
        let says = |key: &str| self.row.get(key).is_some();
        match (real, own) {
            (Err(said), _) if !self.row["fails"].as_str().is_some_and(|words| said.contains(words)) => {
                Some(format!("the row is wrong, as Argo CD says: {said}"))
            }
            (Ok(_), _) if says("fails") => Some("the row is wrong, as Argo CD renders it".into()),
            (Err(_), Ok(_)) if says("unnoticed") => None,
            (Err(_), Ok(_)) => Some("Argo CD fails, and unwedge renders it".into()),
            (Err(_), Err(_)) => says("unnoticed").then(|| "unwedge does notice it".into()),
            (Ok(_), Ok(_)) if says("reported") => Some("unwedge does not report it".into()),
            (Ok(_), Err(_)) if says("reported") => None,
            (Ok(_), Err(said)) => Some(format!("Argo CD renders it, and unwedge says: {said}")),
            (Ok(real), Ok(own)) => {
                let differs = |name: &&String| match (real.get(*name), own.get(*name)) {
                    (Some(real), Some(own)) => !is_same(real, own),
                    _ => true,
                };
                let name = real.keys().chain(own.keys()).find(differs)?;
                Some(format!(
                    "{name}\n  Argo CD: {}\n  unwedge: {}",
                    json!(real.get(name)),
                    json!(own.get(name))
                ))
            }
        }
    }
}

/// The last copy of each object, without the annotation by which Argo CD tracks it.
fn by_identity(objects: impl IntoIterator<Item = Value>) -> BTreeMap<String, Value> {
    let entry = |mut object: Value| {
        let metadata = object["metadata"].as_object_mut().unwrap();
        if let Some(Value::Object(mut annotations)) = metadata.remove("annotations") {
            annotations.remove("argocd.argoproj.io/tracking-id");
            if !annotations.is_empty() {
                metadata.insert("annotations".into(), annotations.into());
            }
        }
        let metadata = &object["metadata"];
        (format!("{} {} {}", object["kind"], metadata["namespace"], metadata["name"]), object)
    };
    objects.into_iter().map(entry).collect()
}

/// A stand-in is unwedge's way to say that it does not know a text, such as the commit.
fn is_same(real: &Value, own: &Value) -> bool {
    match (real, own) {
        (Value::Object(real), Value::Object(own)) => {
            real.len() == own.len()
                && real.iter().all(|(key, it)| own.get(key).is_some_and(|own| is_same(it, own)))
        }
        (Value::String(real), Value::String(own)) if own.contains("unwedge-unknown") => {
            real.contains(char::is_alphanumeric)
        }
        _ => real == own,
    }
}

async fn rendered_by_argo_cd(cases: &[Case]) -> Vec<Rendered> {
    let lab = Lab::start(&binaries("1.34"), Options::default()).await.unwrap();
    let mut argo_cd = ArgoCd::start(&lab, &argo_cd()).await.unwrap();
    let (mut all, mut settings) = (Vec::new(), &json!({}));
    for case in cases {
        if case.settings != *settings {
            settings = &case.settings;
            argo_cd.configure(settings).await.unwrap();
        }
        let answer = argo_cd.manifests(&case.application).await;
        all.push(answer.unwrap_or_else(|error| panic!("{}: {error}", case.row["row"])).map(by_identity));
    }
    all
}

#[test]
fn each_option_renders_as_in_argo_cd() {
    in_network_namespace(async {
        let (root, common) = (tempfile::tempdir().unwrap(), parse(COMMON));
        let charts = serve_chart(root.path().join("charts"), &common);
        let wanted = std::env::var("UNWEDGE_ROWS").unwrap_or_default();
        let mut rows: Vec<Value> =
            TABLES.iter().flat_map(|it| parse(it).as_array().unwrap().clone()).collect();
        rows.retain(|row| row["row"].as_str().unwrap().contains(&wanted));
        assert!(!rows.is_empty(), "no row has {wanted:?} in its title");
        // Each change of the settings restarts the controller.
        rows.sort_by_key(|row| row.get("settings").map(Value::to_string));
        let lay_out = |(at, row)| Case::lay_out(row, &format!("row-{at}"), root.path(), &common, &charts);
        let cases: Vec<Case> = rows.iter().enumerate().map(lay_out).collect();

        let (real, own) = std::thread::scope(|scope| {
            let own = scope.spawn(|| cases.iter().map(Case::loaded_by_unwedge).collect::<Vec<_>>());
            let runtime = tokio::runtime::Handle::current();
            let cases = &cases;
            let real = scope.spawn(move || runtime.block_on(rendered_by_argo_cd(cases)));
            (real.join().unwrap(), own.join().unwrap())
        });
        let results = cases.iter().zip(real.iter().zip(&own));
        let faults: Vec<String> = results
            .filter_map(|(case, (real, own))| {
                Some(format!("{}: {}", case.row["row"], case.fault(real, own)?))
            })
            .collect();
        println!("{} of {} rows are as expected", cases.len() - faults.len(), cases.len());
        assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    });
}
