//! A program that registers itself would undo our work, so its profile gives its own settings instead.

use unwedge_core::cluster::{Cluster, Workload};
use unwedge_core::map;
use unwedge_core::model::{NAME_LABEL, ObjectId};
use unwedge_core::profile::{Effect, Program};
use unwedge_core::scenario::Scenario;
use unwedge_core::value::{Text, Value};

use super::{distinct, namespaces, safety};
use crate::error::listed;
use crate::manifest::{Manifest, is_configuration};
use crate::{Note, ProgramSetting, Registration, labels};

pub(super) fn settings(
    registration: &Registration,
    manifest: &Manifest,
    enabled: &[Text],
    labels: &Value,
    notes: &mut Vec<Note>,
) -> Vec<ProgramSetting> {
    let platform = manifest.input.settings.platform.as_deref();
    let metadata = map! { "labels" => labels };
    let mut input = manifest.input.clone();
    // Once the program has these labels, the enforcer no longer keeps it out of harm's way.
    input
        .settings
        .platform
        .take_if(|it| it.enforcer.as_ref().is_some_and(|it| namespaces::opts_out(it, &metadata)));
    let cluster = Cluster::new(&input);
    let mut all = Vec::new();
    for (id, workload) in cluster.workloads.iter().enumerate() {
        for program in
            workload.programs.iter().filter(|it| it.registers.iter().any(|it| is_configuration(it)))
        {
            let owner = &workload.object.id;
            notes.push(Note::Warning(format!(
                "{owner:#} registers its own webhooks and would undo any change, so unwedge leaves them alone"
            )));
            let mut skipped: Vec<Text> = registration.ignored_namespaces.iter().map(Text::from).collect();
            skipped.extend(namespaces::of_platform(registration, platform, &metadata, notes));
            if !skipped.contains(&owner.namespace)
                && safety::program_deadlocks(&cluster, id, &[Scenario::PodLoss])
            {
                let text =
                    format!("{owner:#} blocks its own pods unless its webhooks skip {}", owner.namespace);
                notes.push(Note::Warning(text));
                skipped.push(owner.namespace.clone());
            }
            if safety::program_deadlocks(&cluster, id, &[Scenario::ColdStart, Scenario::LostObject]) {
                let text = "can deadlock as they are; `unwedge fix` looks for a repair";
                notes.push(Note::Warning(format!("the webhooks of {owner:#} {text}")));
            }
            let skipped = distinct(skipped);
            if !skipped.is_empty() && !cluster.version.sets_name_label() {
                let text = format!(
                    "on Kubernetes {}, also label {} with {NAME_LABEL}",
                    cluster.version,
                    listed(&skipped)
                );
                notes.push(Note::Warning(text));
            }
            let chooses = registration.enabled.is_some() && program.integrations.is_some();
            let wishes = [
                (
                    !labels.is_null(),
                    Effect::Labels,
                    "labels",
                    labels::written(labels).into(),
                    "labelling its configuration",
                ),
                (
                    !skipped.is_empty(),
                    Effect::SkipNamespaces,
                    "skipped",
                    skipped.iter().collect(),
                    "skipping namespaces",
                ),
                (
                    chooses,
                    Effect::Integrations,
                    "enabled",
                    enabled.iter().collect::<Value>(),
                    "choosing integrations",
                ),
            ];
            for (_, effect, variable, argument, purpose) in wishes.into_iter().filter(|wish| wish.0) {
                match setting(workload, program, effect, variable, &argument) {
                    Some(setting) => all.push(setting),
                    None => {
                        notes.push(Note::Unsupported(format!("{owner:#} has no known setting for {purpose}")))
                    }
                }
            }
        }
    }
    all
}

fn setting(
    workload: &Workload,
    program: &Program,
    effect: Effect,
    variable: &str,
    argument: &Value,
) -> Option<ProgramSetting> {
    let owner = &workload.object.id;
    program.settings.iter().filter(|setting| setting.effect == effect).find_map(|setting| {
        let value = program.setting_value(setting, variable, argument.clone())?;
        let (object, name) = match (&setting.flag, &setting.env) {
            (Some(flag), _) => (owner.clone(), format!("--{flag}")),
            (_, Some(variable)) => (owner.clone(), variable.to_string()),
            _ => (
                ObjectId::of("ConfigMap", &owner.namespace, setting.config_map.as_ref()?),
                setting.key.as_ref()?.to_string(),
            ),
        };
        Some(ProgramSetting { object: object.to_string(), setting: format!("{name}={value}") })
    })
}
