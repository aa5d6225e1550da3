//! `install` and `reinstall`: the input is applied to a cluster that runs none of it.

use crate::api::core_path;
use crate::error::Result;
use crate::input::is_webhook_configuration;
use crate::plane::STEP_LIMIT;
use crate::{Input, Lab, ObjectId};

/// What the controllers put into every namespace, by kind and name.
const DEFAULT_OBJECTS: [(&str, &str); 2] = [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")];

impl Lab {
    /// Begins to apply the input to this lab, which has to be empty.
    pub(crate) async fn install(&mut self, input: &Input) -> Result<()> {
        self.adopt(input).await?;
        self.warm_up().await?;
        for namespace in input.undeclared_namespaces() {
            self.wait_until_furnished(namespace).await?;
        }
        let Some(release) = &input.release else {
            self.begin_trial(None, "admin applies the input to an empty cluster".into());
            return self.begin_installation(input).await;
        };
        self.surround(input, release).await;
        let mut operator = self.start_installer(&release.installer).await?;
        self.begin_trial(None, "admin installs the input into an empty cluster".into());
        self.run_installer(&mut operator, release).await
    }

    /// Like [`Lab::install`], but the webhook configurations are there first, as the programs left
    /// them, and the nodes and leaders have yet to start.
    pub(crate) async fn reinstall(&mut self, input: &Input) -> Result<()> {
        self.adopt(input).await?;
        // The controllers' own accounts are made when they first run, and are not lost.
        self.warm_up().await?;
        self.cut_power().await?;
        for workload in input.pod_specs().into_keys() {
            for (kind, name) in DEFAULT_OBJECTS {
                let id = ObjectId::new(kind, &workload.namespace, name);
                self.plane.etcd.take(&format!("{}/{}/{name}", id.resource(), id.namespace)).await?;
            }
        }
        self.register(input, is_webhook_configuration).await?;
        self.wait_for_admission().await?;
        self.begin_trial(None, "admin applies the input to a cluster that has only its webhooks".into());
        self.begin_installation(input).await?;
        self.restore_power().await
    }

    /// Waits until each of a namespace's default objects exists, or has been refused.
    pub(crate) async fn wait_until_furnished(&self, namespace: &str) -> Result<()> {
        for (kind, name) in DEFAULT_OBJECTS {
            let id = ObjectId::new(kind, namespace, name);
            let refused = |write: &crate::Write| {
                write.refused_by.is_some() && write.namespace == namespace && write.resource == id.resource()
            };
            let tried = || async {
                self.api.get(&core_path(&id)).await.is_ok()
                    || self.audit_log().is_ok_and(|log| log.iter().any(refused))
            };
            self.plane.wait_for(&id.to_string(), STEP_LIMIT, tried).await?;
        }
        Ok(())
    }
}
