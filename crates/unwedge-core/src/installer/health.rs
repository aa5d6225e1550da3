//! Which objects an installer's wait covers. What each of them then takes is in `needs`.

use indexmap::IndexSet;

use super::task::Task;
use super::{Awaited, bootstrap};
use crate::cluster::{Installer, Judge};
use crate::model::{Object, ObjectId};
use crate::profile::health;
use crate::state::{Milestone, Wait};

impl Task<'_> {
    /// A wait for these objects to be ready. Of what the upgrade leaves unchanged, only other releases can keep it up.
    pub fn wait_for<'b>(&self, ids: impl IntoIterator<Item = &'b ObjectId>) -> Awaited {
        let (mut awaited, mut namespaces) = (Awaited::default(), IndexSet::new());
        for id in ids {
            let object = self.cluster.objects.get(id);
            if let Some(release) = self.owners.get(id) {
                awaited.waits.extend(self.wait_for_release(id, *release));
            } else if let Some(object) = object.filter(|it| self.is_changed(id) || it.is_hook()) {
                self.add_wait_for(object, &mut awaited);
                namespaces.insert(&id.namespace);
            }
        }
        // An object whose Namespace nobody has made is not even stored.
        let namespaces = namespaces.into_iter().map(|name| ObjectId::namespace(name));
        let doubted = namespaces.filter(|id| !self.cluster.prerequisites(id).is_empty());
        awaited.waits.extend(doubted.map(|id| Wait::Healthy(id, Judge::Kstatus)));
        awaited
    }

    /// A controller leaves the object that it works on out of its health check. Argo CD has none for an Application,
    /// unless it is given one: <https://argo-cd.readthedocs.io/en/stable/operator-manual/health/#argocd-app>
    fn wait_for_release(&self, owner: &ObjectId, release: usize) -> Option<Wait> {
        let milestone = match self.release.installer {
            _ if self.release.owner.as_ref() == Some(owner) || self.conduct().waits_as_helm_3 => return None,
            Installer::Argocd if !self.has_own_check(owner) => return None,
            Installer::Argocd if owner.kind == "Application" => Milestone::Healthy(release),
            Installer::Argocd => return Some(Wait::PerhapsReady(owner.clone(), release)),
            _ if !owner.group.ends_with("fluxcd.io") && owner.group != "fluxcd.controlplane.io" => {
                return None;
            }
            _ => Milestone::Ready(release),
        };
        Some(Wait::Release(milestone))
    }

    fn add_wait_for(&self, object: &Object, awaited: &mut Awaited) {
        let (id, conduct) = (&object.id, self.conduct());
        let is_argo_cd = self.release.installer == Installer::Argocd;
        let is_load_balancer = id.is_core("Service") && conduct.waits_as_helm_3;
        let judge = if is_argo_cd || is_load_balancer { Judge::ArgoCd } else { Judge::Kstatus };
        if let Some(workload) = self.cluster.workload(id) {
            // kstatus takes a Job for ready once it has started.
            let is_passed =
                id.kind == "Job" && self.release.installer == Installer::Helm && !conduct.waits_for_jobs;
            match self.cluster[workload].pods {
                0 => {}
                _ if self.has_own_check(id) => awaited.waits.push(Wait::PerhapsHealthy(id.clone(), judge)),
                _ if is_passed => {}
                _ => awaited.workloads.push(workload),
            }
        } else if self.cluster.prerequisites(id).is_empty() || bootstrap::is_of_controller(&id.group) {
        } else if self.has_own_check(id) {
            awaited.waits.push(Wait::PerhapsHealthy(id.clone(), Judge::ArgoCd));
        } else if is_load_balancer || self.has_check(id) {
            awaited.waits.push(Wait::Healthy(id.clone(), judge));
        }
    }

    fn has_check(&self, id: &ObjectId) -> bool {
        match self.release.installer {
            Installer::Argocd => health::has_argo_cd_check(&id.group, &id.kind),
            _ if id.is_core("PersistentVolumeClaim") => true,
            _ => !self.conduct().waits_as_helm_3 && health::may_have_ready_condition(&id.group),
        }
    }

    fn has_own_check(&self, id: &ObjectId) -> bool {
        let patterns = match self.release.installer {
            Installer::Argocd => &self.cluster.settings.argo_cd_health_checks,
            _ => &self.release.own_health_checks,
        };
        patterns.iter().any(|pattern| health::is_kind(pattern, &id.group, &id.kind))
    }
}
