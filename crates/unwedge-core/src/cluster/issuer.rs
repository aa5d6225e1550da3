//! Who makes a backend's certificate, and who tells the API server to trust it.

use super::{BackendId, Cluster, WorkloadId};
use crate::model::{Controller, ObjectId};
use crate::profile::Capability;
use crate::value::Value;

const SERVING_SECRET: [&str; 2] = [
    "service.beta.openshift.io/serving-cert-secret-name",
    "service.alpha.openshift.io/serving-cert-secret-name",
];
const INJECTED_BY_CERT_MANAGER: [&str; 3] = [
    "cert-manager.io/inject-ca-from",
    "cert-manager.io/inject-ca-from-secret",
    "cert-manager.io/inject-apiserver-ca",
];
const INJECTED_BY_OPENSHIFT: &str = "service.beta.openshift.io/inject-cabundle";

/// Who writes a certificate into a Secret.
#[derive(Clone, Debug, PartialEq)]
pub enum Issuer {
    /// cert-manager, for this Certificate. Its controller may be outside the input.
    CertManager(ObjectId, Option<WorkloadId>),
    /// OpenShift's service CA, which may be outside the input.
    ServiceCa(Option<WorkloadId>),
    /// A Job, or the program that serves with it.
    Workload(WorkloadId),
}

impl Cluster {
    /// Who fills `secret`.
    pub fn issuer_of(&self, secret: &ObjectId) -> Option<Issuer> {
        let local = |object: &&std::sync::Arc<crate::model::Object>| object.id.namespace == secret.namespace;
        let certificates =
            ["cert-manager.io", "certmanager.k8s.io"].map(|group| self.of_kind(group, "Certificate"));
        let mut certificates = certificates.into_iter().flatten().filter(local);
        if let Some(certificate) = certificates.find(|it| it.body["spec"]["secretName"].str() == secret.name)
        {
            return Some(Issuer::CertManager(
                certificate.id.clone(),
                self.authority(Capability::Certificates, false),
            ));
        }
        let mut services = self.of_kind("", "Service").filter(local);
        if services
            .any(|service| SERVING_SECRET.iter().any(|key| service.annotation(key) == Some(&secret.name)))
        {
            return Some(Issuer::ServiceCa(self.authority(Capability::Certificates, true)));
        }
        let issues = |id: &&WorkloadId| {
            let workload = &self.workloads[**id];
            let by_itself =
                workload.programs.iter().any(|program| program.certificate_secret.as_ref() == Some(secret));
            let by_job = self.job_mentions(**id, &secret.name) && !self.job_mentions(**id, "patch");
            by_itself || (by_job && !workload.template.mounts.contains(secret))
        };
        self.workloads_in(&secret.namespace).iter().find(issues).map(|id| Issuer::Workload(*id))
    }

    /// The Secret that holds a backend's serving certificate, if its issuer is known.
    pub fn serving_certificate(&self, backend: BackendId) -> Option<(ObjectId, Issuer)> {
        let workloads = self.backends[backend].workloads.iter().map(|id| &self.workloads[*id]);
        let mut secrets = workloads.flat_map(|workload| {
            let own = workload.programs.iter().filter_map(|program| program.certificate_secret.as_ref());
            own.chain(workload.template.mounts.iter().filter(|mount| mount.is_core("Secret")))
        });
        secrets.find_map(|secret| Some((secret.clone(), self.issuer_of(secret)?)))
    }

    /// The workloads that write the `caBundle` of a backend's webhooks.
    pub fn injectors(&self, backend: BackendId) -> Vec<WorkloadId> {
        let neighbours = self.workloads_in(&self.backends[backend].service.namespace);
        let of_each = self.webhooks_of(backend).filter_map(|webhook| {
            let configuration = &webhook.configuration;
            if INJECTED_BY_CERT_MANAGER.iter().any(|key| configuration.annotation(key).is_some()) {
                self.authority(Capability::CaInjection, false)
            } else if configuration.annotation(INJECTED_BY_OPENSHIFT) == Some("true") {
                self.authority(Capability::CaInjection, true)
            } else {
                let patches = |id: &WorkloadId| {
                    self.job_mentions(*id, "patch") && self.job_mentions(*id, &configuration.id.name)
                };
                neighbours.iter().copied().find(patches)
            }
        });
        of_each.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The platform's provider of `capability`, or the one that is a recognised program.
    fn authority(&self, capability: Capability, of_platform: bool) -> Option<WorkloadId> {
        self.providers(capability)
            .iter()
            .copied()
            .find(|id| self.workloads[*id].programs.is_empty() == of_platform)
    }

    fn job_mentions(&self, workload: WorkloadId, word: &str) -> bool {
        let template = &self.workloads[workload].template;
        let arguments = template
            .containers()
            .iter()
            .flat_map(|it| it["command"].items().iter().chain(it["args"].items()));
        let mut words = arguments.map(Value::str).flat_map(|argument| argument.split(['=', ' ', '\n']));
        template.controller == Controller::Job && words.any(|found| found == word)
    }
}
