//! Random charts and applications: hooks, waves, delete policies, definitions, claims, pruning and sync options.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::Dice;
use super::parts::{self, HOME};
use crate::input::is_webhook_configuration;
use crate::object::Fields;
use crate::{Input, Installer, Release, Scenario};

const HELM_HOOK: &str = "helm.sh/hook";
const ARGO_CD_HOOK: &str = "argocd.argoproj.io/hook";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// A release all of whose objects would run side by side, and that its installer may or may not get there.
#[derive(Clone, Debug)]
pub struct RandomRelease {
    /// What is installed.
    pub release: Release,
    /// For an upgrade, the version that runs before it. Its own install is plain sailing.
    pub previous: Option<Release>,
}

impl RandomRelease {
    /// The install or the upgrade of a seed. The seed also decides the options of `installer`.
    pub fn generate(seed: u64, scenario: Scenario, installer: &Installer) -> Self {
        let dice = &mut Dice(seed);
        let mut release =
            Release { installer: installer.clone(), namespace: HOME.into(), objects: parts::generate(dice) };
        let previous = (scenario == Scenario::Upgrade).then(|| {
            let previous = running_version(dice, &mut release);
            change(dice, &mut release.objects);
            previous
        });
        // Few annotations on many objects, or the first fault would hide all the others.
        let chance = if previous.is_some() { 6 } else { dice.pick(&[4, 8, 16]) };
        let is_new = |object: &Value| {
            previous.as_ref().is_none_or(|it| !it.objects.iter().any(|old| is_same(old, object)))
        };
        for object in &mut release.objects {
            let chance = if previous.is_some() && is_new(object) { 25 } else { chance };
            match installer {
                Installer::Helm { .. } => time_for_helm(dice, object, chance),
                Installer::ArgoCd { .. } => time_for_argo_cd(dice, object, chance),
            }
        }
        time_like_their_jobs(dice, &mut release.objects);
        if let Some(previous) = &previous {
            keep_hooks(dice, &mut release.objects, &previous.objects);
        }
        choose_options(dice, &mut release, previous.as_ref());
        Self { release, previous }
    }

    /// What the lab is given.
    pub fn input(&self) -> Input {
        let of = |release: &Release| Input::new(release.objects.clone(), HOME).installed_as(release.clone());
        match &self.previous {
            Some(previous) => of(&self.release).replacing(of(previous)),
            None => of(&self.release),
        }
    }

    /// Writes each version into a folder of its own, and gives the arguments with which unwedge checks the same.
    pub fn write(&self, folder: &Path) -> std::io::Result<Vec<String>> {
        let mut arguments = vec![write(&self.release, &folder.join("new"))?];
        if let Some(previous) = &self.previous {
            arguments.extend(["--from".into(), write(previous, &folder.join("old"))?]);
        }
        if let Installer::Helm { waits, .. } = self.release.installer {
            arguments.push(format!("--namespace={HOME}"));
            arguments.extend(waits.then(|| "--wait".into()));
        }
        Ok(arguments)
    }
}

/// Returns the path of the chart, or of the Application.
fn write(release: &Release, folder: &Path) -> std::io::Result<String> {
    let Installer::ArgoCd { sync_policy, .. } = &release.installer else {
        release.write_chart(folder)?;
        return Ok(folder.display().to_string());
    };
    release.write_manifests(folder)?;
    std::process::Command::new("git").args(["init", "--quiet"]).arg(folder).status()?;
    let file = folder.join("application.yaml");
    std::fs::write(&file, release.application("https://git.example.com/shop.git", sync_policy).to_string())?;
    Ok(file.display().to_string())
}

fn is_same(one: &Value, other: &Value) -> bool {
    (one.kind(), one.name()) == (other.kind(), other.name())
}

fn annotate(object: &mut Value, key: &str, value: &str) {
    object["metadata"]["annotations"][key] = value.into();
}

fn definitions(objects: &[Value]) -> impl Iterator<Item = String> {
    objects.iter().filter(|it| it.kind() == "CustomResourceDefinition").map(|it| it.name().to_owned())
}

/// The same objects with nothing in the way of their install, and with marks on some that the next version may drop.
fn running_version(dice: &mut Dice, release: &mut Release) -> Release {
    release.objects.push(parts::settings(HOME, "obsolete"));
    let mut previous = release.clone();
    let marks: &[(&str, &str)] = match &mut previous.installer {
        Installer::Helm { crds, .. } => {
            crds.extend(definitions(&previous.objects));
            &[("helm.sh/resource-policy", "keep")]
        }
        Installer::ArgoCd { sync_policy, .. } => {
            *sync_policy = json!({"automated": {}});
            &[
                (SYNC_OPTIONS, "Prune=false"),
                (SYNC_OPTIONS, "PruneLast=true"),
                ("helm.sh/resource-policy", "keep"),
            ]
        }
    };
    for object in &mut previous.objects {
        if is_webhook_configuration(object) && dice.percent(25) {
            let (key, value) = dice.pick(marks);
            annotate(object, key, value);
        } else if object.kind() == "ConfigMap" && dice.percent(10) && object.namespace() == HOME {
            annotate(object, HELM_HOOK, "pre-install,pre-upgrade");
        }
    }
    previous
}

/// Makes the next version of `objects`.
fn change(dice: &mut Dice, objects: &mut Vec<Value>) {
    if dice.percent(50) {
        objects.retain(|object| object.name() != "obsolete");
    }
    for object in objects.iter_mut() {
        if object.kind() == "Deployment" && dice.percent(70) {
            let name = object.name().to_owned();
            object["spec"]["template"]["spec"]["containers"][0]["image"] =
                format!("example.com/{name}:2").into();
        } else if object.kind() == "ConfigMap" && dice.percent(40) {
            object["data"]["mode"] = "lenient".into();
        }
    }
    if dice.percent(40) {
        mount_new_settings(dice, objects);
    }
    if dice.percent(30) {
        objects.extend(parts::workload(dice, "Job", HOME, "convert", None));
    }
    if dice.percent(25) {
        objects.extend(parts::definition_and_object(dice, "Gadget"));
    }
    if dice.percent(45) {
        replace_webhook(dice, objects);
    }
}

fn mount_new_settings(dice: &mut Dice, objects: &mut Vec<Value>) {
    let name = dice.pick(&["gate", "web"]);
    let Some(workload) = objects.iter_mut().find(|it| (it.kind(), it.name()) == ("Deployment", name)) else {
        return;
    };
    if let Some(volumes) = workload["spec"]["template"]["spec"]["volumes"].as_array_mut() {
        volumes.push(json!({"name": "added", "configMap": {"name": "added"}}));
    }
    let added = parts::settings(workload.namespace(), "added");
    objects.push(added);
}

/// The configuration gets another name, and its Service perhaps another port.
fn replace_webhook(dice: &mut Dice, objects: &mut Vec<Value>) {
    let Some(at) = objects.iter().position(|object| object.kind() == "Service") else { return };
    let (system, port) = (objects[at].namespace().to_owned(), dice.pick(&[443, 9443]));
    objects[at] = parts::service(&system, port);
    objects.retain(|object| !is_webhook_configuration(object));
    let mut next = parts::webhook(dice, "gate-next", &system);
    next["webhooks"][0]["clientConfig"]["service"]["port"] = port.into();
    objects.push(next);
}

/// How likely each kind is to be a hook. What keeps running is seldom one.
fn is_hook(dice: &mut Dice, object: &Value, chance: usize) -> bool {
    match object.kind() {
        "Job" => dice.percent(80),
        "Deployment" | "Service" | "Namespace" | "PersistentVolumeClaim" | "StorageClass" => false,
        "ConfigMap" | "ServiceAccount" => dice.percent(chance * 2),
        _ => dice.percent(chance),
    }
}

fn time_for_helm(dice: &mut Dice, object: &mut Value, chance: usize) {
    if !is_hook(dice, object, chance) {
        return;
    }
    let (before, after) = ("pre-install,pre-upgrade", "post-install,post-upgrade");
    let occasions =
        [before, before, before, after, after, "pre-install", "pre-upgrade", "pre-install, post-upgrade"];
    annotate(object, HELM_HOOK, dice.pick(&occasions));
    if dice.percent(50) {
        annotate(object, "helm.sh/hook-weight", dice.pick(&["-5", "-1", "1", "5"]));
    }
    if dice.percent(35) {
        let policies = ["before-hook-creation", "before-hook-creation,hook-succeeded", "hook-succeeded"];
        annotate(object, "helm.sh/hook-delete-policy", dice.pick(&policies));
    }
}

fn time_for_argo_cd(dice: &mut Dice, object: &mut Value, chance: usize) {
    if dice.percent(chance + 10) {
        annotate(object, "argocd.argoproj.io/sync-wave", dice.pick(&["-2", "-1", "1", "2"]));
    }
    if dice.percent(8) {
        annotate(
            object,
            SYNC_OPTIONS,
            dice.pick(&["SkipDryRunOnMissingResource=true", "ServerSideApply=true"]),
        );
    }
    if dice.percent(30) {
        return time_for_helm(dice, object, chance / 2);
    }
    if is_hook(dice, object, chance / 2) {
        annotate(object, ARGO_CD_HOOK, dice.pick(&["PreSync", "PreSync", "Sync", "PostSync", "PostSync"]));
        if dice.percent(35) {
            let policies = ["BeforeHookCreation", "HookSucceeded", "BeforeHookCreation,HookSucceeded"];
            annotate(object, "argocd.argoproj.io/hook-delete-policy", dice.pick(&policies));
        }
    }
}

/// Most authors give a Job's ServiceAccount and ConfigMap the Job's own hook, wave and policy.
fn time_like_their_jobs(dice: &mut Dice, objects: &mut [Value]) {
    let jobs: Vec<Value> = objects.iter().filter(|it| it.kind() == "Job").cloned().collect();
    for job in jobs.iter().filter(|it| it["metadata"]["annotations"].is_object() && dice.percent(75)) {
        for part in objects.iter_mut().filter(|it| it.name() == job.name()) {
            part["metadata"]["annotations"] = job["metadata"]["annotations"].clone();
        }
    }
}

/// What was a hook mostly stays one.
fn keep_hooks(dice: &mut Dice, objects: &mut [Value], previous: &[Value]) {
    for old in previous.iter().filter(|it| it["metadata"]["annotations"][HELM_HOOK].is_string()) {
        if let Some(new) = objects.iter_mut().find(|new| is_same(new, old) && dice.percent(70)) {
            new["metadata"]["annotations"] = old["metadata"]["annotations"].clone();
        }
    }
}

fn choose_options(dice: &mut Dice, release: &mut Release, previous: Option<&Release>) {
    match &mut release.installer {
        Installer::Helm { waits, crds, .. } => {
            *waits = dice.percent(45);
            let before: BTreeSet<String> = previous.iter().flat_map(|it| definitions(&it.objects)).collect();
            *crds = definitions(&release.objects)
                .filter(|it| dice.percent(if before.contains(it) { 90 } else { 70 }))
                .collect();
        }
        Installer::ArgoCd { sync_policy, .. } => {
            let all =
                ["PruneLast=true", "ServerSideApply=true", "ApplyOutOfSyncOnly=true", "CreateNamespace=true"];
            let options: Vec<&str> = all.into_iter().filter(|_| dice.percent(20)).collect();
            *sync_policy = json!({"automated": {"prune": dice.percent(60)}, "syncOptions": options});
        }
    }
}
