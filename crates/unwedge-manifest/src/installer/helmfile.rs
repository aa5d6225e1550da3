//! A helmfile, which only helmfile itself can read. It may run any program, so the user has to ask for that.

use std::path::Path as FilePath;
use std::process::Command;

use unwedge_core::cluster::Installer;
use unwedge_core::finding::Reason;
use unwedge_core::value::{Value, yaml};

use super::context::{Context, Definition, Trigger};
use super::plan::{Job, Plan};
use crate::tool::{self, RenderError};
use crate::unread::Obstacle;
use crate::unread::files::is_helmfile;

pub(super) const DEFINITION: Definition = Definition {
    trigger: Trigger::File(is_helmfile),
    rank: 0,
    tally: |extent| &mut extent.applications,
    plan,
};

fn plan(context: &Context<'_>) -> Result<Plan, RenderError> {
    let Some(environment) = &context.options.helmfile else {
        return Err(Obstacle::new(
            Reason::OtherInstaller,
            "it is input for helmfile, which --helmfile lets run",
        )
        .into());
    };
    if context.workshop.options.is_offline {
        return Err(Obstacle::new(Reason::Offline, "helmfile cannot be kept from the network").into());
    }
    // It may fetch values from any store of secrets.
    context.has_secrets.set(true);
    let file = std::path::absolute(context.file)?;
    let run = |arguments: &[&str]| {
        let mut helmfile = Command::new("helmfile");
        helmfile.args(arguments).arg(format!("--environment={environment}")).arg("--file").arg(&file);
        tool::run(helmfile, "", "helmfile")
    };
    let listed = yaml::parse(&run(&["list", "--output=json", "--skip-charts"])?)
        .map_err(|_| RenderError::Refused("`helmfile list` gave no list".into()))?;
    let is_wanted =
        |release: &&Value| ["enabled", "installed"].iter().all(|key| release[*key] != Value::Bool(false));
    let mut jobs = Vec::new();
    // Its output does not say which namespace a release is for, so each is asked for by itself.
    for release in listed.items().iter().filter(is_wanted) {
        let namespace = release["namespace"].as_str().filter(|it| !it.is_empty());
        let selector = format!(
            "--selector=name={}{}",
            release["name"].str(),
            namespace.map(|it| format!(",namespace={it}")).unwrap_or_default()
        );
        let text = run(&["template", "--include-crds", "--skip-tests", &selector])?;
        let chart = file.with_file_name("").join(FilePath::new(release["chart"].str()));
        jobs.push(Job::ByHand { text, namespace: namespace.unwrap_or("default").into(), chart });
    }
    Ok(Plan::new(Installer::Helm, jobs))
}
