//! What an object needs in order to be stored, and a certificate in order to be issued.

use std::rc::Rc;

use super::order::unless_bootstrapped;
use super::{Doubt, Edges, Fact, Needs};
use crate::cluster::{BackendId, Issuance, PodState};
use crate::model::Operation::{self, Create, Update};
use crate::model::{ObjectId, Origin};
use crate::state::{Pending, Stored};
use crate::write::{Actor, Write, default_object_controller};

impl Needs<'_> {
    /// The fact that the input's own version of an object is stored.
    pub fn applied(&self, id: &ObjectId) -> Fact {
        let is_replaced =
            self.state.stored(self.cluster, id) == Stored::Previous && self.state.pending.contains_key(id);
        if is_replaced { Fact::Updated(Rc::new(id.clone())) } else { Fact::exists(id.clone()) }
    }

    pub(super) fn to_store(&self, id: &ObjectId) -> Edges {
        let (cluster, state) = (self.cluster, self.state);
        let namespace = ObjectId::namespace(&id.namespace);
        let mut needs =
            Vec::from_iter(state.pending.contains_key(&namespace).then(|| self.stored_or_seeded(&namespace)));
        let create = |by| Fact::from(Write::to(id.clone(), Create, by));
        if let Some(pending) = state.pending.get(id) {
            needs.extend((*pending == Pending::Later).then_some(Fact::Wave));
            needs.extend(self.reached(id).filter(|_| *pending == Pending::Later));
            needs.extend(self.lookup_before(id));
            needs.extend(self.to_apply(id).map(Fact::from));
            needs.extend(self.to_be_let_in(id));
            let is_replaced =
                state.stored(cluster, id) == Stored::Previous && cluster.immutable_change(id).is_some();
            needs.extend(is_replaced.then(|| Doubt::Replaced(id.clone()).into()));
        } else if state.stored(cluster, id) == Stored::Previous {
            // The installer leaves it as it is.
            return Edges::NEVER;
        } else if let Some(controller) = default_object_controller(id) {
            needs.extend([Fact::Controllers, create(Actor::Controller(controller))]);
        } else if let Some(Origin::Program { workload, request, .. }) =
            cluster.objects.get(id).map(|it| &it.origin)
        {
            // An operator that is not in the input is taken to run.
            let maker = workload.as_ref().and_then(|id| cluster.workload(id));
            needs.extend(request.clone().map(Fact::exists));
            needs.extend(maker.map(|id| Fact::Pod(id, PodState::Started)));
            needs.push(create(maker.map_or(Actor::Stranger, |id| Actor::of_workload(cluster, id))));
        } else if let Some(maker) = self.creator_of(id) {
            needs.extend([Fact::Pod(maker, PodState::Bound), create(Actor::of_workload(cluster, maker))]);
        } else if let Some(issuance) = cluster.issuance(id).filter(|it| !self.issuer_needs(it, id)) {
            needs.extend(self.to_issue(id, issuance, Create));
        } else if self.is_missing_for_good(id) || self.is_withheld(id) {
            return Edges::NEVER;
        } else {
            needs.push(Doubt::Maker(id.clone()).into());
        }
        if self.may_be_bootstrapped(id) {
            return Edges::all(needs.into_iter().map(|need| unless_bootstrapped(id, need)));
        }
        Edges::all(needs)
    }

    /// Whether `id`, which nobody is going to apply, is one that the installer has deleted or has passed over.
    fn is_withheld(&self, id: &ObjectId) -> bool {
        let is_hook = self.cluster.applied.get(id).is_some_and(|object| object.is_hook());
        is_hook || self.cluster.settings.in_crds_folder.contains(id)
    }

    /// The writes that applying an object takes. From 1.33 a Service's address is an object too:
    /// <https://kubernetes.io/docs/reference/networking/virtual-ips/#ip-address-objects>
    fn to_apply(&self, id: &ObjectId) -> impl Iterator<Item = Write> + use<> {
        let operation = if self.state.stored(self.cluster, id) == Stored::Absent { Create } else { Update };
        let is_allocated = operation == Create && id.is_core("Service") && self.cluster.version.0 >= 33;
        let has_address = is_allocated
            && self.cluster.applied.get(id).map(|service| &service.body["spec"]).is_some_and(|spec| {
                spec["clusterIP"].str() != "None" && spec["type"].str() != "ExternalName"
            });
        let address = has_address
            .then(|| Write::to(ObjectId::of("IPAddress", "", ""), Create, Actor::System("apiserver")));
        [Write::to(id.clone(), operation, Actor::Person)].into_iter().chain(address)
    }

    pub(super) fn to_finish_wave(&self) -> Edges {
        let wave = &self.state.wave;
        Edges::all(wave.refused.iter().map(|id| self.applied(id)).chain(self.to_end(&wave.awaited)))
    }

    /// A program can fill its own Secret that it needs in order to start, but cannot create it.
    fn issuer_needs(&self, issuance: &Issuance, secret: &ObjectId) -> bool {
        issuance.request.is_none()
            && issuance.issuer.is_some_and(|id| self.cluster[id].needs().contains(secret))
    }

    pub(super) fn to_certify(&self, id: BackendId) -> Edges {
        let (cluster, backend) = (self.cluster, &self.cluster[id]);
        let is_new = self.state.is_new(cluster, &backend.service);
        let issued = match backend.certificate.as_ref().and_then(|it| Some((it, cluster.issuance(it)?))) {
            Some((secret, issuance)) => {
                let is_created = self.state.is_new(cluster, secret) && !cluster.applied.contains_key(secret);
                self.to_issue(secret, issuance, if is_created { Create } else { Update })
            }
            None if is_new => Vec::new(),
            None => vec![Doubt::Issuer(id).into()],
        };
        let injectors = cluster.ca_injectors(id).filter(|_| is_new);
        let running = injectors.map(|it| self.running(it.workload, PodState::Started).on(&it.basis));
        Edges::all(issued.into_iter().chain(running))
    }

    fn to_issue(&self, secret: &ObjectId, issuance: &Issuance, operation: Operation) -> Vec<Fact> {
        let (namespace, account) = &issuance.account;
        let write = |id: &ObjectId, part, operation| {
            Fact::from(Write::to_part(
                id.clone(),
                part,
                operation,
                Actor::Account(namespace.clone(), account.clone()),
            ))
        };
        let mut needs = Vec::from_iter(issuance.issuer.map(|id| self.running(id, PodState::Started)));
        let provider = issuance.issuer.filter(|_| issuance.request.is_some());
        needs.extend(provider.into_iter().flat_map(|id| self.writes_to_provide(id)));
        needs.extend(issuance.request.clone().map(Fact::exists));
        // A Secret that comes from nowhere in the input is put there by hand, as the first credentials always are.
        let is_known =
            |id: &&ObjectId| self.cluster.objects.contains_key(*id) || self.cluster.issuance(id).is_some();
        needs.extend(issuance.sources.iter().filter(is_known).cloned().map(Fact::exists));
        needs.extend(issuance.route.iter().flat_map(|route| self.along(route)));
        needs.extend(issuance.writes.iter().map(|(id, part, operation)| write(id, part, *operation)));
        needs.push(write(secret, "", operation));
        // If the guess is wrong, nothing is known to issue it.
        let doubt = issuance.basis.guess().map(|guess| Doubt::Guess(guess.clone()).into());
        needs.into_iter().map(|need| need.on(&issuance.basis)).chain(doubt).collect()
    }
}
