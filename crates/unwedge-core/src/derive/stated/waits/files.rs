//! The files and the variables that a container gets from the manifests.

use crate::cluster::{Cluster, Workload};
use crate::model::{Container, ObjectId, expand_references};
use crate::shell::{Environment, HIDDEN, UNKNOWN};
use crate::value::Value;

pub(super) struct Files<'a> {
    cluster: &'a Cluster,
    workload: &'a Workload,
    container: Container<'a>,
    consulted: Vec<ObjectId>,
}

impl<'a> Files<'a> {
    pub fn new(cluster: &'a Cluster, workload: &'a Workload, container: Container<'a>) -> Self {
        Self { cluster, workload, container, consulted: Vec::new() }
    }

    /// The ConfigMaps that have been asked for.
    pub fn consulted(self) -> Vec<ObjectId> {
        self.consulted
    }

    /// Whether `word` may name a file from a ConfigMap: by its folder, by its own name, or from the working folder.
    pub fn may_be_named_in(&self, word: &str) -> bool {
        let mounts = self.container.body["volumeMounts"].items().iter();
        let working_folder = self.container.body["workingDir"].str();
        let is_named = |path: &str| {
            word.contains(path)
                || working_folder == path
                || word.contains(path.rsplit('/').next().unwrap_or(path))
        };
        mounts
            .filter(|it| is_named(it["mountPath"].str().trim_end_matches('/')))
            .any(|it| !self.config_maps_of(it).is_empty())
    }

    /// The content of the file at `path`, if a ConfigMap in the input has it.
    pub fn content(&mut self, path: &str) -> Option<&'a str> {
        for mount in self.container.body["volumeMounts"].items() {
            let Some(rest) = path.strip_prefix(mount["mountPath"].str().trim_end_matches('/')) else {
                continue;
            };
            let within = match (mount["subPath"].as_str().filter(|it| !it.is_empty()), rest.strip_prefix('/'))
            {
                (Some(file), None) if rest.is_empty() => file.to_owned(),
                (Some(folder), Some(file)) => format!("{folder}/{file}"),
                (None, Some(file)) => file.to_owned(),
                _ => continue,
            };
            for source in self.config_maps_of(mount) {
                let key = match source["items"].items() {
                    [] => Some(within.as_str()),
                    items => {
                        items.iter().find(|item| item["path"].str() == within).map(|item| item["key"].str())
                    }
                };
                if let Some(content) = key.and_then(|key| self.data_of(source)[key].as_str()) {
                    return Some(content);
                }
            }
        }
        None
    }

    /// <https://kubernetes.io/docs/tasks/inject-data-application/define-interdependent-environment-variables/>
    pub fn environment(&mut self) -> Environment {
        let mut environment = Environment::default();
        let variables = &mut environment.variables;
        variables
            .extend(self.container.body["workingDir"].as_str().map(|folder| ("PWD".into(), folder.into())));
        for source in self.container.body["envFrom"].items() {
            let data = match source.get("secretRef") {
                Some(secret) => self.object("Secret", secret).map_or(&Value::Null, |body| &body["data"]),
                None => self.data_of(&source["configMapRef"]),
            };
            environment.has_hidden_variables |= data.is_null();
            for (key, value) in data.entries() {
                variables.insert(format!("{}{key}", source["prefix"].str()), shown(value));
            }
        }
        for variable in self.container.body["env"].items() {
            let from = &variable["valueFrom"];
            let value = match from["fieldRef"]["fieldPath"].as_str() {
                _ if from.is_null() => {
                    expand_references(variable["value"].str(), |name| variables.get(name).map(String::as_str))
                }
                Some("metadata.namespace") => self.workload.object.id.namespace.to_string(),
                _ if let Some(key) = from.get("configMapKeyRef") => {
                    shown(&self.data_of(key)[key["key"].str()])
                }
                _ if from.get("secretKeyRef").is_some() => HIDDEN.into(),
                _ => UNKNOWN.into(),
            };
            variables.insert(variable["name"].str().to_owned(), value);
        }
        environment
    }

    /// The references to ConfigMaps in the volume of `mount`.
    fn config_maps_of(&self, mount: &Value) -> Vec<&'a Value> {
        let mut volumes = self.workload.template.body["spec"]["volumes"].items().iter();
        let Some(volume) = volumes.find(|volume| volume["name"] == mount["name"]) else { return Vec::new() };
        [volume]
            .into_iter()
            .chain(volume["projected"]["sources"].items())
            .filter_map(|it| it.get("configMap"))
            .collect()
    }

    fn data_of(&mut self, reference: &Value) -> &'a Value {
        let id = ObjectId::of("ConfigMap", &self.workload.object.id.namespace, reference["name"].str());
        if !self.consulted.contains(&id) {
            self.consulted.push(id);
        }
        self.object("ConfigMap", reference).map_or(&Value::Null, |body| &body["data"])
    }

    fn object(&self, kind: &str, reference: &Value) -> Option<&'a Value> {
        let id = ObjectId::of(kind, &self.workload.object.id.namespace, reference["name"].str());
        self.cluster.objects.get(&id).map(|object| &object.body)
    }
}

fn shown(value: &Value) -> String {
    value.as_str().map_or(HIDDEN.into(), str::to_owned)
}
