//! Whether the API server can verify a backend's certificate.

use super::{BackendId, Basis, Cluster, Gate};
use crate::model::{Object, Site};
use crate::value::{Path, Value};

/// Why the calls of one gate fail although its backend runs.
#[derive(Clone, Debug)]
pub struct Distrust {
    /// The gate.
    pub gate: Gate,
    /// Its reason.
    pub reason: DistrustReason,
    /// Why it is believed.
    pub basis: Basis,
}

/// Why a backend's certificate is not verified.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DistrustReason {
    /// The gate has no CA, and nothing gives it one.
    NoCa,
    /// An upgrade replaces its CA and restarts no pod, which so has to load its new certificate by itself.
    ReplacedCa,
    /// The same, and the pod gets its certificate in a way that a kubelet never updates.
    ReplacedCaForGood,
    /// An upgrade replaces its CA, and none of the pod's Secrets.
    KeptCertificate,
}

impl Cluster {
    /// The object of a gate that calls a backend, and the field in it that may have a `caBundle`.
    pub(crate) fn client_config(&self, gate: Gate) -> Option<(&Object, Path)> {
        match gate {
            Gate::Webhook(id) => Some((&self[id].configuration, self[id].spec.path.key("clientConfig"))),
            Gate::Conversion(id) => {
                Some((self.objects.get(&self[id].site.object)?, self[id].site.path.clone()))
            }
            Gate::ApiService(id) => Some((self.objects.get(&self[id].site.object)?, Path::of("spec"))),
            Gate::Policy(_) | Gate::Rule(_) => None,
        }
    }

    /// Why a backend's certificate is not verified, now or after the upgrade.
    pub(crate) fn distrust_of(&self, id: BackendId) -> Option<&Distrust> {
        self[id].distrust.as_ref().or(self[id].distrust_after_upgrade.as_ref())
    }

    /// Where the `caBundle` of a gate is, or would be.
    pub(crate) fn site_of_ca(&self, gate: Gate) -> Option<Site> {
        self.client_config(gate).map(|(object, path)| object.site(path.key("caBundle")))
    }
}

/// The `caBundle` of a client config. Scaffolds write a line break, `Cg==`, for one that is to be injected.
pub(crate) fn ca_bundle(client: &Value) -> Option<&str> {
    client["caBundle"].as_str().map(str::trim).filter(|it| !["", "Cg=="].contains(it))
}
