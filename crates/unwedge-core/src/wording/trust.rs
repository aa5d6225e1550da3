//! A certificate that the API server cannot verify, in words.

use super::some_of;
use crate::cluster::{BackendId, Cluster, DistrustReason};

pub(crate) const HOW_TO_GIVE_CA: &str = "give it a caBundle, or the annotation of an injector such as cert-manager; if a program writes one, add that and its role to the input";

impl Cluster {
    /// Says why the calls to a backend fail although it runs.
    pub(crate) fn describe_distrust(&self, id: BackendId) -> String {
        let Some(distrust) = self.distrust_of(id) else { return String::new() };
        let gate = self.gate_name(distrust.gate);
        match distrust.reason {
            DistrustReason::NoCa => {
                format!("every call to {gate} fails: it has no caBundle, and nothing injects one")
            }
            DistrustReason::ReplacedCa
            | DistrustReason::ReplacedCaForGood
            | DistrustReason::KeptCertificate => {
                format!(
                    "{gate} gets a new caBundle, while {} keeps running with its old certificate",
                    self.workloads_of(id)
                )
            }
        }
    }

    /// Follows "recovery depends on".
    pub(super) fn describe_reload(&self, id: BackendId) -> String {
        if self.distrust_of(id).is_some_and(|it| it.reason == DistrustReason::KeptCertificate) {
            return format!(
                "whether the new caBundle verifies the certificate of {}, whose Secrets stay as they are",
                self.workloads_of(id)
            );
        }
        format!(
            "whether {} loads its new certificate while it runs, as its caBundle is replaced and its pods are not",
            self.workloads_of(id)
        )
    }

    /// What a person can do so that the certificate is verified.
    pub(crate) fn instruction_for_distrust(&self, id: BackendId) -> String {
        match self.distrust_of(id).map(|it| it.reason) {
            Some(DistrustReason::NoCa) | None => HOW_TO_GIVE_CA.into(),
            Some(DistrustReason::KeptCertificate) => {
                "replace the certificate too, or keep the old CA in the caBundle".into()
            }
            Some(_) => format!(
                "put a checksum of the certificate into the pod template of {}, or keep the old CA in the caBundle",
                self.workloads_of(id)
            ),
        }
    }

    fn workloads_of(&self, id: BackendId) -> String {
        some_of(self[id].workloads.iter().map(|it| &self[*it].object.id))
    }
}
