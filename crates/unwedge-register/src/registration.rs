//! The builder, and the calls that act on it.

use std::sync::Arc;
use std::time::Duration;

use crate::live::Session;
use crate::manifest::Manifest;
use crate::{Error, Report, design};

/// The webhooks of a manifest, and how to register them.
///
/// Setting an option never fails; a bad value is an error of the call that acts.
#[derive(Clone)]
#[must_use]
pub struct Registration {
    pub(crate) manifest: Arc<str>,
    pub(crate) namespace: String,
    pub(crate) enabled: Option<Vec<String>>,
    pub(crate) integrations: Vec<(String, Vec<String>)>,
    pub(crate) labels: String,
    pub(crate) ignored_namespaces: Vec<String>,
    pub(crate) platform: Option<String>,
    pub(crate) skips_platform_namespaces: bool,
    pub(crate) kube_version: Option<String>,
    pub(crate) ca_bundle: Option<Vec<u8>>,
    pub(crate) profiles: Vec<String>,
    pub(crate) prune: bool,
    pub(crate) timeout: Duration,
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(|item| item.into().trim().to_owned()).filter(|item| !item.is_empty()).collect()
}

impl Registration {
    /// Starts from YAML or JSON text. Only its webhook configurations are ever applied; its other
    /// objects tell the analysis about a backend that the cluster does not have yet.
    pub fn from_yaml(manifest: &str) -> Self {
        Self {
            manifest: manifest.into(),
            namespace: "default".into(),
            enabled: None,
            integrations: Vec::new(),
            labels: String::new(),
            ignored_namespaces: Vec::new(),
            platform: None,
            skips_platform_namespaces: true,
            kube_version: None,
            ca_bundle: None,
            profiles: Vec::new(),
            prune: false,
            timeout: Duration::from_secs(60),
        }
    }

    /// The namespace of objects and Service references that name none; `default` unless set.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    /// Keeps only the webhooks of these integrations, of those that they require, and those that belong to
    /// none. Unless this is called, a recognised program's own settings decide, and otherwise all are on.
    pub fn enable(mut self, integrations: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.enabled.get_or_insert_default().extend(strings(integrations));
        self
    }

    /// Says which webhooks serve an integration, in place of what a profile or annotation says of it.
    pub fn integration(
        mut self,
        name: impl Into<String>,
        webhooks: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.integrations.push((name.into(), strings(webhooks)));
        self
    }

    /// Labels the configuration objects, from `k1:v1,k2:v2` or `k1=v1,k2=v2`. If any item is invalid, one
    /// error is logged and registration goes on without these labels.
    pub fn webhook_labels(self, labels: impl Into<String>) -> Self {
        Self { labels: labels.into(), ..self }
    }

    /// Has every webhook skip these namespaces too.
    pub fn ignored_namespaces(mut self, namespaces: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignored_namespaces.extend(strings(namespaces));
        self
    }

    /// Names the platform in place of detecting it: `aks`, `eks`, `gke`, `k3s`, `kubeadm`, `openshift` or `none`.
    pub fn platform(self, name: impl Into<String>) -> Self {
        Self { platform: Some(name.into()), ..self }
    }

    /// Whether every webhook skips the platform's namespaces, as it does by default. If not, they get only
    /// the exemptions that recovery needs.
    pub fn skip_platform_namespaces(self, skip: bool) -> Self {
        Self { skips_platform_namespaces: skip, ..self }
    }

    /// The version, such as `1.30`, that [`render`](Self::render) writes for; the newest known unless set.
    pub fn kube_version(self, version: impl Into<String>) -> Self {
        Self { kube_version: Some(version.into()), ..self }
    }

    /// The PEM certificates by which the backend is trusted. Unless set, a registered `caBundle` is kept.
    pub fn ca_bundle(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { ca_bundle: Some(pem.into()), ..self }
    }

    /// Adds program or platform profiles, from YAML text.
    pub fn profile(mut self, yaml: impl Into<String>) -> Self {
        self.profiles.push(yaml.into());
        self
    }

    /// Whether to remove the manifest's unneeded webhooks even where someone else registered them.
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// How long [`apply`](Self::apply) waits for a backend; a minute unless set.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether the manifest has anything to apply. If its program registers itself it has not, and
    /// [`render`](Self::render) gives that program's settings.
    ///
    /// # Errors
    /// If the manifest or an option is invalid.
    pub fn has_configurations(&self) -> Result<bool, Error> {
        Ok(!Manifest::load(self)?.configurations.is_empty())
    }

    /// Works out the registration with no cluster, for the one that the manifest would make.
    ///
    /// # Errors
    /// If the manifest or an option is invalid, or with [`Error::Deadlock`].
    pub fn render(&self) -> Result<Report, Error> {
        let design = design::design(self, &Manifest::load(self)?, None)?;
        design.notes.iter().for_each(crate::Note::log);
        design.refuse_deadlocks()?;
        Ok(design.report())
    }

    /// Registers the webhooks by server-side apply, and writes nothing if they are in place already.
    ///
    /// One that should fail closed, and does not yet, fails open until its backend is ready and a dry run
    /// has been answered, where one can be made. So start serving first, and do not let the readiness probe wait for this call.
    ///
    /// # Errors
    /// [`Error::NotReady`] and [`Error::CallsFail`] leave such webhooks failing open, and [`Error::Cluster`] may leave part of the
    /// work done. Calling again is always safe.
    pub async fn apply(&self, client: &kube::Client) -> Result<Report, Error> {
        Session::open(self, client)?.apply().await
    }

    /// Says what [`apply`](Self::apply) would do, and writes nothing.
    ///
    /// # Errors
    /// As `apply`, except that it does not wait.
    pub async fn preview(&self, client: &kube::Client) -> Result<Report, Error> {
        Session::open(self, client)?.preview().await
    }

    /// Compares the cluster with the registration, calls each webhook by a dry run, and stores nothing. All is well if
    /// [`Report::differences`] is empty.
    ///
    /// # Errors
    /// If the manifest or an option is invalid, or the cluster cannot be read.
    pub async fn verify(&self, client: &kube::Client) -> Result<Report, Error> {
        Session::open(self, client)?.verify().await
    }

    /// Removes the webhooks that earlier calls registered, and each configuration that this leaves empty.
    ///
    /// # Errors
    /// If the manifest is invalid, or a request fails.
    pub async fn remove(&self, client: &kube::Client) -> Result<Report, Error> {
        Session::open(self, client)?.remove().await
    }
}

impl std::fmt::Debug for Registration {
    /// Leaves the manifest out, since it may hold Secrets.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Registration")
            .field("enabled", &self.enabled)
            .field("ignored_namespaces", &self.ignored_namespaces)
            .field("platform", &self.platform)
            .finish_non_exhaustive()
    }
}
