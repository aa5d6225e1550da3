//! Runs `helm` on a chart that holds a release's objects as they are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Ending, Installer, Release, Task};
use crate::Lab;
use crate::api::Api;
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::{ControlPlane, Process};

const RELEASE: &str = "drill";
const LOG: &str = "helm";
/// The objects are files and no templates, so that braces in them stay text.
const TEMPLATE: &str =
    "{{- range $path, $_ := .Files.Glob \"objects/*\" }}\n---\n{{ $.Files.Get $path }}\n{{- end }}\n";

pub(crate) struct Helm {
    plane: Arc<ControlPlane>,
    api: Api,
    kubeconfig: PathBuf,
    runs: usize,
    /// The process, and the namespace of its release.
    current: Option<(Process, String)>,
}

impl Release {
    /// Writes the objects as a chart into `folder`.
    ///
    /// They go into a subchart. Helm copies the top chart's files into its record, and that is a Secret of at most
    /// 1 MiB, which the original chart may only just fit.
    pub fn write_chart(&self, folder: &Path) -> std::io::Result<()> {
        let subchart = folder.join("charts/input");
        for part in ["templates", "objects", "crds"] {
            std::fs::create_dir_all(subchart.join(part))?;
        }
        for (folder, name) in [(folder, RELEASE), (&subchart, "input")] {
            let chart = json!({"apiVersion": "v2", "name": name, "version": "1.0.0"});
            std::fs::write(folder.join("Chart.yaml"), chart.to_string())?;
        }
        std::fs::write(subchart.join("templates/objects.yaml"), TEMPLATE)?;
        for (at, object) in self.objects.iter().enumerate() {
            let part = if self.is_in_crds_folder(object) { "crds" } else { "objects" };
            std::fs::write(subchart.join(format!("{part}/{at:06}.yaml")), format!("{object}\n"))?;
        }
        Ok(())
    }

    fn is_in_crds_folder(&self, object: &Value) -> bool {
        object.kind() == "CustomResourceDefinition"
            && matches!(&self.installer, Installer::Helm { crds, .. } if crds.contains(object.name()))
    }
}

impl Helm {
    pub(super) fn new(lab: &Lab, kubeconfig: &Path) -> Self {
        Self {
            plane: lab.plane.clone(),
            api: lab.api.clone(),
            kubeconfig: kubeconfig.into(),
            runs: 0,
            current: None,
        }
    }

    pub(super) fn begin(&mut self, release: &Release, task: Task) -> Result<()> {
        let Installer::Helm { program, waits, .. } = &release.installer else {
            return Err(Error::OtherInstaller);
        };
        self.runs += 1;
        let chart = format!("./chart-{}", self.runs);
        release.write_chart(&self.plane.dir().join(&chart)).map_err(Error::io("write a chart"))?;
        // With `--replace`, an install that has failed can be repeated as an install, with the same hooks.
        let mut arguments =
            if task == Task::Install { vec!["install", "--replace"] } else { vec!["upgrade"] };
        // The lab tells a wait that never ends by itself, so Helm never has to time out.
        arguments.extend([RELEASE, &chart, "--namespace", &release.namespace, "--timeout=24h"]);
        let declares_namespace = |it: &Value| it.kind() == "Namespace" && it.name() == release.namespace;
        let options = [
            ("--create-namespace", task == Task::Install && release.objects.iter().any(declares_namespace)),
            ("--wait", *waits),
            ("--no-hooks", task == Task::UpgradeWithoutHooks),
        ];
        arguments.extend(options.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag));
        self.plane.write(&format!("{LOG}.log"), "")?;
        let environment = [("KUBECONFIG", &*self.kubeconfig.to_string_lossy())];
        self.current =
            Some((self.plane.run(LOG, program, &arguments, &environment)?, release.namespace.clone()));
        Ok(())
    }

    pub(super) async fn ending(&mut self) -> Result<Option<Ending>> {
        let Some((process, namespace)) = &mut self.current else { return Ok(None) };
        let Some(status) = process.status() else { return Ok(None) };
        if !status.success() {
            let log = self.plane.end_of_log(LOG);
            let complaint = log.rfind("Error: ").map_or(&*log, |at| &log[at + "Error: ".len()..]);
            return Ok(Some(Ending::Failed(complaint.lines().next().unwrap_or_default().into())));
        }
        // Helm exits with 0 even if its last write is refused. No later run gets past such a record.
        let path = format!("/api/v1/namespaces/{namespace}/secrets?labelSelector=owner%3Dhelm");
        let records = self.api.get(&path).await.map_err(Error::request("read Helm's records"))?;
        let is_pending = |record: &Value| record.text("/metadata/labels/status").starts_with("pending");
        Ok(Some(match records.items("/items").iter().any(is_pending) {
            true => Ending::Failed("the release stays pending".into()),
            false => Ending::Succeeded,
        }))
    }
}
