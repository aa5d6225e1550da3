//! Applies an object as kubectl does: looks for it, then creates or patches it.

use std::sync::PoisonError;

use serde_json::Value;

use super::{Answer, Api, Failure, segment, three_way};
use crate::ObjectId;
use crate::input::is_webhook_configuration;
use crate::object::Fields;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Patch {
    /// Merges lists by key, and so keeps what a program has added to a webhook.
    Strategic,
    /// Replaces lists.
    Merge,
    /// A list of operations.
    Json,
}

impl Patch {
    pub(super) fn content_type(self) -> &'static str {
        match self {
            Self::Strategic => "application/strategic-merge-patch+json",
            Self::Merge => "application/merge-patch+json",
            Self::Json => "application/json-patch+json",
        }
    }
}

/// Where an object goes.
pub(crate) struct Place {
    pub(crate) id: ObjectId,
    collection: String,
}

impl Place {
    fn is_namespaced(&self) -> bool {
        !self.id.namespace.is_empty()
    }

    pub(crate) fn resource(&self) -> &str {
        self.collection.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn path(&self) -> String {
        format!("{}/{}", self.collection, segment(&self.id.name))
    }
}

impl Api {
    /// Asks the server which resource holds an object's kind, and whether it is namespaced.
    pub(crate) async fn place(&self, object: &Value, default_namespace: &str) -> Answer<Place> {
        let version = object.text("/apiVersion");
        let base = if version.contains('/') { format!("/apis/{version}") } else { format!("/api/{version}") };
        let known = || {
            let discovered = self.discovered.lock().unwrap_or_else(PoisonError::into_inner);
            let fits =
                |resource: &&Value| resource.kind() == object.kind() && !resource.text("/name").contains('/');
            discovered.get(version)?.iter().find(fits).cloned()
        };
        if known().is_none() {
            let resources = match self.get(&base).await {
                Err(failure) if failure.code != 404 => return Err(failure),
                answer => answer.unwrap_or_default().items("/resources").to_vec(),
            };
            self.discovered.lock().unwrap_or_else(PoisonError::into_inner).insert(version.into(), resources);
        }
        let message = || format!("this server has no kind {} in {version}", object.kind());
        let resource = known().ok_or_else(|| Failure { code: 404, message: message() })?;
        let plural = resource.text("/name");
        if resource["namespaced"] != true {
            let id = ObjectId::new(object.kind(), "", object.name());
            return Ok(Place { id, collection: format!("{base}/{plural}") });
        }
        let namespace = if object.namespace().is_empty() { default_namespace } else { object.namespace() };
        let id = ObjectId::new(object.kind(), namespace, object.name());
        Ok(Place { id, collection: format!("{base}/namespaces/{}/{plural}", segment(namespace)) })
    }

    pub(crate) async fn apply(&self, object: &Value, default_namespace: &str, style: Patch) -> Answer<()> {
        let place = self.place(object, default_namespace).await?;
        let object = self.adapted(object, place.is_namespaced());
        if self.find(&place).await?.is_none() {
            return self.create(&place.collection, &object).await.map(drop);
        }
        match self.patch(&place.path(), style, &object).await {
            // Custom resources take no strategic patch.
            Err(Failure { code: 415, .. }) => {
                self.patch(&place.path(), Patch::Merge, &object).await.map(drop)
            }
            answer => answer.map(drop),
        }
    }

    /// Applies the next version of an object that was applied as `old`.
    pub(crate) async fn apply_over(
        &self,
        old: &Value,
        object: &Value,
        default_namespace: &str,
    ) -> Answer<()> {
        let place = self.place(object, default_namespace).await?;
        let (old, object) =
            (self.adapted(old, place.is_namespaced()), self.adapted(object, place.is_namespaced()));
        let answer = match self.find(&place).await? {
            Some(stored) => {
                self.patch(&place.path(), Patch::Merge, &three_way::patch(&stored, &old, &object)).await
            }
            None => self.create(&place.collection, &object).await,
        };
        answer.map(drop)
    }

    /// Fails while the object that it deletes is still terminating.
    pub(crate) async fn recreate(&self, object: &Value, default_namespace: &str) -> Answer<()> {
        self.remove(object, default_namespace).await?;
        let place = self.place(object, default_namespace).await?;
        self.create(&place.collection, &self.adapted(object, place.is_namespaced())).await.map(drop)
    }

    /// Deletes an object if it exists, and its kind does.
    pub(crate) async fn remove(&self, object: &Value, default_namespace: &str) -> Answer<()> {
        let removed = async {
            let place = self.place(object, default_namespace).await?;
            if self.find(&place).await?.is_some_and(|stored| !stored.is_terminating()) {
                self.delete(&format!("{}?propagationPolicy=Background", place.path())).await?;
            }
            Ok(())
        };
        match removed.await {
            Err(Failure { code: 404, .. }) => Ok(()),
            answer => answer,
        }
    }

    async fn find(&self, place: &Place) -> Answer<Option<Value>> {
        if place.id.name.is_empty() {
            return Ok(None);
        }
        match self.get(&place.path()).await {
            Err(Failure { code: 404, .. }) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Creates an object unless one of its name exists.
    pub(crate) async fn ensure(&self, object: &Value, default_namespace: &str) -> Answer<()> {
        self.create_once(object, default_namespace, "").await
    }

    /// Asks whether the server would take an object, and stores nothing.
    pub(crate) async fn rehearse(&self, object: &Value, default_namespace: &str) -> Answer<()> {
        self.create_once(object, default_namespace, "?dryRun=All").await
    }

    async fn create_once(&self, object: &Value, default_namespace: &str, query: &str) -> Answer<()> {
        let place = self.place(object, default_namespace).await?;
        match self
            .create(&format!("{}{query}", place.collection), &self.adapted(object, place.is_namespaced()))
            .await
        {
            Err(failure) if failure.code != 409 => Err(failure),
            _ => Ok(()),
        }
    }

    /// Drops what ties an object to another cluster, and makes it trust the stand-in backends.
    pub(crate) fn adapted(&self, object: &Value, keeps_namespace: bool) -> Value {
        let mut object = object.clone();
        let saved = ["resourceVersion", "uid", "creationTimestamp", "managedFields", "ownerReferences"];
        remove(&mut object, "/metadata", &saved);
        remove(&mut object, "", &["status"]);
        if !keeps_namespace {
            remove(&mut object, "/metadata", &["namespace"]);
        }
        let trusting = match (object.group(), object.kind()) {
            _ if is_webhook_configuration(&object) => (0..object.items("/webhooks").len())
                .map(|at| format!("/webhooks/{at}/clientConfig"))
                .collect(),
            ("apiextensions.k8s.io", _) => {
                vec![
                    "/spec/conversion/webhook/clientConfig".into(),
                    "/spec/conversion/webhookClientConfig".into(),
                ]
            }
            ("apiregistration.k8s.io", _) if object["spec"]["service"].is_object() => {
                remove(&mut object, "/spec", &["insecureSkipTLSVerify"]);
                vec!["/spec".into()]
            }
            ("", "Service") if object.text("/spec/clusterIP") != "None" => {
                remove(&mut object, "/spec", &["clusterIP", "clusterIPs"]);
                Vec::new()
            }
            _ => Vec::new(),
        };
        for pointer in trusting {
            if let Some(Value::Object(fields)) = object.pointer_mut(&pointer) {
                fields.insert("caBundle".into(), self.ca_bundle.as_ref().into());
            }
        }
        object
    }
}

fn remove(object: &mut Value, pointer: &str, names: &[&str]) {
    if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
        fields.retain(|name, _| !names.contains(&name.as_str()));
    }
}
