//! The power cut behind `cold-start`, `slow` and `reinstall`, and the order in which power returns.

use std::collections::BTreeMap;
use std::future::ready;
use std::time::Duration;

use crate::audit::AuditLog;
use crate::error::Result;
use crate::plane::users::{CONTROLLER_MANAGER, SCHEDULER};
use crate::plane::{Component, STEP_LIMIT};
use crate::{Lab, kubelet};

impl Lab {
    pub(crate) fn start_leaders(&self) -> Result<()> {
        Component::LEADERS.into_iter().try_for_each(|component| self.plane.start(component))
    }

    /// Takes every node, pod and leader lease.
    pub(super) async fn cut_power(&mut self) -> Result<()> {
        self.kubelets.shutdown().await;
        self.unseat_leaders().await?;
        // A write that was under way at the power cut can land after the first sweep.
        for _ in 0..2 {
            self.world.lock().end_pods(|_| true);
            for folder in ["pods", "minions", "csinodes", "volumeattachments", "leases/kube-node-lease"] {
                self.plane.etcd.clear(folder).await?;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
            self.unseat_leaders().await?;
        }
        self.wait_until("the nodes to go", STEP_LIMIT, |state| {
            state.pods.is_empty() && state.nodes.is_empty()
        })
        .await?;
        self.world.lock().running.clear();
        Ok(())
    }

    /// Starts the leaders, and then the nodes.
    ///
    /// A leader that may take its lease but not renew it quits after 10 s. A real node is not up by
    /// then, and a simulated one must not win that race.
    pub(super) async fn restore_power(&mut self) -> Result<()> {
        let is_slow = self.world.lock().dead_backends_hang;
        self.plane.settings().real_lease_deadlines = is_slow;
        let lost_before = self.plane.leases_lost();
        let failing = self.elect_leaders().await?;
        if failing > 0 {
            if !is_slow {
                self.unseat_leaders().await?;
                self.plane.settings().real_lease_deadlines = true;
                self.start_leaders()?;
            }
            let quit = || ready(self.plane.leases_lost() >= lost_before + failing);
            // A renewal that only timed out may succeed at the next try, and then nobody quits.
            match self.plane.wait_for("a leader to quit", Duration::from_secs(60), quit).await {
                Ok(()) => {
                    self.trial.leaders_have_quit = true;
                    self.note("a leader could not renew its lease, and has quit".into());
                }
                Err(crate::Error::TimedOut(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.kubelets = kubelet::boot(&self.plane, &self.api, &self.world);
        Ok(())
    }

    /// Starts the leaders, and tells how many of them took a lease that they could not renew.
    async fn elect_leaders(&self) -> Result<usize> {
        let (mut log, mut cannot_renew) = (AuditLog::from_now(self.plane.audit_log()), BTreeMap::new());
        self.start_leaders()?;
        let both_known = || {
            for write in log.read().unwrap_or_default() {
                let by_leader =
                    write.resource == "leases" && [CONTROLLER_MANAGER, SCHEDULER].contains(&&*write.user);
                let (renews, refused) = (write.verb == "update", write.refused_by.is_some());
                if by_leader && (refused || (renews && write.succeeded())) {
                    cannot_renew.entry(write.user).or_insert(renews && refused);
                }
            }
            ready(cannot_renew.len() == Component::LEADERS.len())
        };
        self.plane.wait_for("the leader election", STEP_LIMIT, both_known).await?;
        Ok(cannot_renew.into_values().filter(|&cannot| cannot).count())
    }

    async fn unseat_leaders(&self) -> Result<()> {
        for leader in Component::LEADERS {
            self.plane.kill(leader);
            self.plane.etcd.take(&format!("leases/kube-system/{}", leader.name())).await?;
        }
        Ok(())
    }
}
