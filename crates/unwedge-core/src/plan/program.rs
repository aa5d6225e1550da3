//! Edits that rest on a program's profile: its own settings, and the webhooks that it does not use.

use super::propose::Problem;
use super::{Change, Edit, Strategy};
use crate::cluster::{Gate, Workload};
use crate::map;
use crate::model::{ObjectId, PodTemplate};
use crate::profile::{Effect, Program, Setting};
use crate::value::{Path, Value};

impl Problem<'_> {
    /// Removes all webhooks of switched-off integrations together: they are one mistake.
    pub fn remove_unused(&self) -> Option<Edit> {
        let Gate::Webhook(at) = self.gate else { return None };
        let (webhook, backend) = (&self.cluster.webhooks[at], self.cluster.webhooks[at].backend?);
        let integrations =
            self.cluster.programs_of(backend).find_map(|(_, program)| program.integrations.as_ref())?;
        let is_unused = |name: &str| integrations.of_webhook(name).is_some_and(|(_, enabled)| !enabled);
        let unused = self
            .cluster
            .webhooks_of(backend)
            .filter(|it| is_unused(&it.spec.name) && self.cluster.applied.contains_key(&it.configuration.id));
        let (names, changes): (Vec<&str>, Vec<Change>) = unused
            .map(|it| {
                (
                    it.spec.name.as_str(),
                    Change::Remove { object: it.configuration.id.clone(), path: it.spec.path.clone() },
                )
            })
            .unzip();
        let gives_up =
            "nothing, as their integrations are off; put them back before switching one on".to_owned();
        is_unused(&webhook.spec.name).then(|| {
            self.edit(
                Strategy::RemoveUnused,
                format!("remove the unused webhooks {}", names.join(", ")),
                gives_up,
                changes,
            )
        })
    }

    /// The edits to the program's own flags, environment or ConfigMap that follow `strategy`.
    pub fn settings(&self, strategy: Strategy) -> Vec<Edit> {
        let programs = self
            .cluster
            .backend_of(self.gate)
            .filter(|_| self.goal.lasting)
            .into_iter()
            .flat_map(|it| self.cluster.programs_of(it));
        let settings = programs.flat_map(|(workload, program)| {
            program.settings.iter().map(move |setting| (workload, program, setting))
        });
        settings
            .filter_map(|(workload, program, setting)| self.setting(strategy, workload, program, setting))
            .collect()
    }

    fn setting(
        &self,
        strategy: Strategy,
        workload: &Workload,
        program: &Program,
        setting: &Setting,
    ) -> Option<Edit> {
        let namespaces = self.namespaces();
        let (variable, argument, gives_up) = match (strategy, setting.effect) {
            (Strategy::SkipNamespace, Effect::SkipNamespaces) if !namespaces.is_empty() => {
                let gives_up = format!(
                    "the program's webhooks check nothing in {} any more; whoever may write there can use that",
                    namespaces.join(", ")
                );
                ("skipped", namespaces.iter().collect(), gives_up)
            }
            (Strategy::SkipNamespace, Effect::OptIn) => {
                ("unused", Value::Null, "only namespaces that opt in are checked from now on".into())
            }
            (Strategy::ShortenTimeout, Effect::Timeout) => (
                "seconds",
                i64::from(self.fitting_timeout()?).into(),
                "a slower call is admitted unchecked; whoever can slow the backend down can use that".into(),
            ),
            (Strategy::FailOpen, Effect::FailOpen) if self.may_open_whole() => (
                "unused",
                Value::Null,
                "while the backend is down, all is admitted unchecked; whoever can take it down can use that"
                    .into(),
            ),
            _ => return None,
        };
        let value = program.setting_value(setting, variable, argument)?;
        let object = self.cluster.applied.get(&workload.object.id)?;
        let container =
            PodTemplate::path_in(&object.id.kind).keys("spec.containers").index(program.container);
        let (change, summary) = if let Some(flag) = &setting.flag {
            (
                set_flag(&object.id, &object.body, &container, flag, &value),
                format!("give {:#} the flag --{flag}={value}", object.id),
            )
        } else if let Some(name) = &setting.env {
            let (list, variable) = (container.key("env"), map! { "name" => name, "value" => &value });
            let is_new = object.body.at(&list.named(name)).is_null();
            let change = if is_new {
                Self::append(object, list, variable)
            } else {
                Self::set(object, list.named(name), variable)
            };
            (change, format!("set {name}={value} in the environment of {:#}", object.id))
        } else {
            let config = self.cluster.applied.get(&ObjectId::of(
                "ConfigMap",
                &object.id.namespace,
                setting.config_map.as_ref()?,
            ))?;
            let key = setting.key.as_ref()?;
            (
                Self::set(config, Path::of("data").key(key), &value),
                format!("set {key} in {:#} to {value}", config.id),
            )
        };
        let labels =
            if setting.effect == Effect::SkipNamespaces { self.name_labels(&namespaces) } else { Vec::new() };
        Some(self.edit(strategy, summary, gives_up, [vec![change], labels].concat()))
    }
}

fn set_flag(object: &ObjectId, body: &Value, container: &Path, flag: &str, value: &str) -> Change {
    let set = |path, value: String| Change::Set { object: object.clone(), path, value: value.into() };
    let whole = format!("--{flag}={value}");
    for list in ["args", "command"].map(|field| container.key(field)) {
        let items = body.at(&list).items();
        let is_flag = |item: &Value| {
            item.str().starts_with('-') && item.str().trim_start_matches('-').split('=').next() == Some(flag)
        };
        if let Some(at) = items.iter().rposition(is_flag) {
            let value_follows = !items[at].str().contains('=')
                && items.get(at + 1).is_some_and(|next| !next.str().starts_with('-'));
            return if value_follows {
                set(list.index(at + 1), value.to_owned())
            } else {
                set(list.index(at), whole)
            };
        }
    }
    // Go stops reading flags at the first other argument, such as a stray `2>&1`.
    let (path, arguments) = (container.key("args"), body.at(&container.key("args")).items());
    match arguments.last().filter(|last| last.str().contains('>')) {
        Some(last) => Change::Set {
            object: object.clone(),
            path,
            value: arguments[..arguments.len() - 1]
                .iter()
                .cloned()
                .chain([whole.into(), last.clone()])
                .collect(),
        },
        None => Change::Append { object: object.clone(), path, value: whole.into() },
    }
}
