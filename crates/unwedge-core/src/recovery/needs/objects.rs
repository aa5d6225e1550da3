//! What an object needs in order to exist, and a certificate in order to be issued.

use crate::cluster::{BackendId, Issuer, PodState};
use crate::model::Operation::{self, Create, Update};
use crate::model::{ObjectId, Origin};
use crate::recovery::{Actor, Fact, Phase, ROOT_CA, Recovery, Write};
use crate::value::text;

impl Recovery<'_> {
    /// The writes that creating an object takes. From 1.33 a Service's address is an object too.
    pub(crate) fn to_apply(&self, id: &ObjectId) -> impl Iterator<Item = Write> + use<> {
        let service =
            self.cluster.applied.get(id).filter(|_| id.is_core("Service") && self.cluster.version.0 >= 33);
        let has_address = service
            .map(|it| &it.body["spec"])
            .is_some_and(|spec| spec["clusterIP"].str() != "None" && spec["type"].str() != "ExternalName");
        let address = has_address
            .then(|| Write::to(ObjectId::of("IPAddress", "", ""), Create, Actor::System("apiserver")));
        [Write::to(id.clone(), Create, Actor::Person)].into_iter().chain(address)
    }

    pub(super) fn to_exist(&self, id: &ObjectId, phase: &Phase) -> Vec<Fact> {
        let create = |by| self.admitted(Write::to(id.clone(), Create, by));
        if phase.corrupted.as_ref() == Some(id) {
            return vec![self.admitted(Write::to(id.clone(), Update, Actor::Person))];
        }
        let applied = || self.to_apply(id).map(|write| self.admitted(write));
        if let (None, Some(controller)) = (&phase.install, default_object_controller(id)) {
            return vec![Fact::Controllers, create(Actor::Controller(controller))];
        }
        let Some(install) = &phase.install else { return applied().collect() };
        let namespace = ObjectId::namespace(&id.namespace);
        let mut needs: Vec<Fact> =
            install.wave_of.contains_key(&namespace).then(|| self.exists(namespace)).into_iter().collect();
        let maker = self.cluster.objects.get(id).and_then(|object| match &object.origin {
            Origin::Program { workload, .. } => self.cluster.workload(workload),
            _ => None,
        });
        if let Some(wave) = install.wave_of.get(id) {
            needs.extend((*wave >= install.waves.len()).then(|| Fact::Wave(install.waves.len() - 1)));
            needs.extend(applied());
        } else if let Some(controller) = default_object_controller(id) {
            needs.extend([Fact::Controllers, create(Actor::Controller(controller))]);
        } else if let Some(maker) = maker {
            needs.extend([
                Fact::Pod(maker, PodState::Started),
                create(Actor::of_workload(self.cluster, maker)),
            ]);
        } else if let Some(issuer) =
            self.cluster.issuer_of(id).filter(|issuer| id.is_core("Secret") && !self.is_needed_by(issuer, id))
        {
            needs.extend(self.to_issue(id, &issuer, Create));
        } else {
            needs.push(self.doubt(text!("who makes {id:#}, which nothing in the input does")));
        }
        needs
    }

    /// A program can fill a Secret that it needs in order to start, but cannot create it.
    fn is_needed_by(&self, issuer: &Issuer, secret: &ObjectId) -> bool {
        matches!(issuer, Issuer::Workload(workload) if self.cluster.workloads[*workload].needs().contains(secret))
    }

    pub(super) fn to_certify(&self, backend: BackendId, phase: &Phase) -> Vec<Fact> {
        let issued = match (self.cluster.serving_certificate(backend), &phase.install) {
            (Some((secret, issuer)), Some(install)) if !install.wave_of.contains_key(&secret) => {
                self.to_issue(&secret, &issuer, Create)
            }
            (Some((secret, issuer)), _) => self.to_issue(&secret, &issuer, Update),
            (None, Some(_)) => Vec::new(),
            (None, None) => {
                vec![self.doubt(text!(
                    "who issues the certificate of {:#}, which the input does not show",
                    self.cluster.backends[backend].service
                ))]
            }
        };
        let injectors = phase.install.iter().flat_map(|_| self.cluster.injectors(backend));
        issued.into_iter().chain(injectors.map(|workload| Fact::Pod(workload, PodState::Started))).collect()
    }

    fn to_issue(&self, secret: &ObjectId, issuer: &Issuer, operation: Operation) -> Vec<Fact> {
        let (workload, usual) = match issuer {
            Issuer::Workload(workload) => (Some(*workload), ("", "")),
            Issuer::CertManager(_, workload) => (*workload, ("cert-manager", "cert-manager")),
            Issuer::ServiceCa(workload) => (*workload, ("openshift-service-ca", "service-ca")),
        };
        let actor = workload.map_or(Actor::Account(usual.0.into(), usual.1.into()), |it| {
            Actor::of_workload(self.cluster, it)
        });
        let write = |id: &ObjectId, part, operation| {
            self.admitted(Write::to_part(id.clone(), part, operation, actor.clone()))
        };
        let mut needs: Vec<Fact> =
            workload.map(|workload| Fact::Pod(workload, PodState::Started)).into_iter().collect();
        if let Issuer::CertManager(certificate, _) = issuer {
            let request =
                ObjectId { kind: "CertificateRequest".into(), name: "".into(), ..certificate.clone() };
            let next_key = ObjectId::of("Secret", &secret.namespace, "");
            needs.extend([
                self.exists(certificate.clone()),
                write(certificate, "status", Update),
                write(&next_key, "", Create),
            ]);
            needs.extend([write(&request, "", Create), write(&request, "status", Update)]);
        }
        needs.push(write(secret, "", operation));
        needs
    }
}

/// The objects that controllers give every namespace.
pub fn default_objects(namespace: &str) -> [ObjectId; 2] {
    [ObjectId::of("ServiceAccount", namespace, "default"), ObjectId::of("ConfigMap", namespace, ROOT_CA)]
}

/// The controller that gives every namespace this object.
pub(crate) fn default_object_controller(id: &ObjectId) -> Option<&'static str> {
    match (id.kind.as_str(), id.name.as_str()) {
        ("ServiceAccount", "default") => Some("service-account-controller"),
        ("ConfigMap", ROOT_CA) => Some("root-ca-cert-publisher"),
        _ => None,
    }
}
