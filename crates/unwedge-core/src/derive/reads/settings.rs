//! Of a workload's command lines and environment, the settings that the analysis reads.

use indexmap::IndexSet;

use super::shapes::{READ, lists};
use super::text::{REDACTED, mentioned, setting};
use crate::cel::Vocabulary;
use crate::cluster::{Cluster, Workload};
use crate::derive::programs::storage::spells_out;
use crate::map;
use crate::model::{Controller, ObjectId};
use crate::value::{Text, Value};

/// Decides what one workload may keep.
pub(super) struct Settings<'a> {
    cluster: &'a Cluster,
    workload: &'a Workload,
    /// The words that the profiles of its programs read.
    profiles: Vec<Vocabulary>,
    /// The names of storage drivers.
    drivers: &'a IndexSet<&'a str>,
}

impl<'a> Settings<'a> {
    pub fn of(cluster: &'a Cluster, workload: &'a Workload, drivers: &'a IndexSet<&'a str>) -> Self {
        let mut profiles: Vec<Vocabulary> =
            workload.programs.iter().map(|it| it.profile.vocabulary()).collect();
        if !profiles.is_empty() {
            // A resource profile may read its operator's settings.
            let operated = cluster
                .settings
                .profiles
                .resources(|_| true)
                .filter(|it| workload.runs(&it.operator.program));
            profiles.extend(operated.map(|profile| profile.vocabulary()));
        }
        Self { cluster, workload, profiles, drivers }
    }

    fn is_known_setting(&self, name: &str) -> bool {
        let is_in = |vocabulary: &Vocabulary| !name.is_empty() && vocabulary.names.contains(name);
        lists(&READ["settings"], name) || self.profiles.iter().any(is_in)
    }

    /// One entry of an `env`. Its `valueFrom` holds only names.
    pub fn variable(&self, variable: &Value) -> Value {
        let name = variable["name"].str();
        let value = variable["value"].as_str().map(|value| {
            let is_read =
                self.is_known_setting(name) || self.is_expanded(name) || self.drivers.contains(value);
            if is_read {
                let kept = setting(value);
                let rest = value.strip_prefix(&kept).unwrap_or(value);
                self.profiles.iter().fold(kept, |kept, profile| kept + &mentioned(profile, rest))
            } else {
                [REDACTED].into_iter().chain(self.drivers_in(value)).collect::<Vec<_>>().join(" ")
            }
        });
        map! { "name" => name, "value" => value, "valueFrom" => &variable["valueFrom"] }
    }

    fn drivers_in<'t>(&'t self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.drivers.iter().copied().filter(|name| spells_out(text, name))
    }

    /// Whether a flag that a profile reads is given as `$(name)`.
    fn is_expanded(&self, name: &str) -> bool {
        if self.profiles.is_empty() {
            return false;
        }
        let reference = format!("$({name})");
        let refers = |list: &Value| {
            self.arguments(list.items()).items().iter().any(|it| it.str().contains(&reference))
        };
        self.workload
            .template
            .containers()
            .iter()
            .any(|container| refers(&container["command"]) || refers(&container["args"]))
    }

    /// Whether `argument` is a flag that a profile reads.
    fn is_read(&self, argument: &str) -> bool {
        let flag = argument.trim_start_matches('-').split('=').next().unwrap_or_default();
        argument.starts_with('-') && self.is_known_setting(flag)
    }

    /// A `command` or `args`, with as many words as before.
    pub fn arguments(&self, arguments: &[Value]) -> Value {
        let mut previous = "";
        let each = arguments.iter().map(|argument| {
            let text = argument.str();
            let is_its_value = self.is_read(previous) && !previous.contains('=') && !text.starts_with('-');
            previous = text;
            match text.split_once('=') {
                _ if is_its_value => return setting(text).into(),
                Some((flag, value)) if self.is_read(text) => {
                    return format!("{flag}={}", setting(value)).into();
                }
                None if self.is_read(text) => return argument.clone(),
                _ => {}
            }
            if self.is_known_setting(text)
                || self.profiles.iter().any(|it| it.fragments.iter().any(|word| word == text))
            {
                return argument.clone();
            }
            // What was a flag must stay one, or it would become the value of the flag before it.
            let dashes = if text.starts_with('-') { "--" } else { "" };
            format!("{dashes}{REDACTED}{}{}", self.known_words(text), self.flags_in_script(text)).into()
        });
        each.collect()
    }

    /// The flags that are read within the script of `sh -c`.
    fn flags_in_script(&self, script: &str) -> String {
        if script.starts_with('-') || self.profiles.is_empty() {
            return String::new();
        }
        let line = crate::model::CommandLine { words: vec![script.to_owned()] };
        let read = line.flags().into_iter().filter(|(name, _)| self.is_known_setting(name));
        read.map(|(name, value)| format!(" --{name}={}", setting(value))).collect()
    }

    /// A Job is known as a certificate's issuer by the objects that it names, and a program by a few words.
    fn known_words(&self, argument: &str) -> String {
        let is_job = self.workload.template.controller == Controller::Job;
        let neighbours = self.cluster.workloads_in(&self.workload.object.id.namespace);
        let names = |word: &str| {
            let secret = ObjectId::of("Secret", &self.workload.object.id.namespace, word);
            word == "patch"
                || neighbours.iter().any(|id| self.cluster[*id].needs().contains(&secret))
                || self.cluster.all_webhooks().any(|(_, it)| it.configuration.id.name == word)
        };
        let words = argument.split(['=', ' ', '\n']).filter(|word| is_job && names(word));
        let fragments = self.profiles.iter().flat_map(|vocabulary| &vocabulary.fragments);
        let quoted =
            fragments.map(Text::as_str).filter(|it| argument.contains(it)).chain(self.drivers_in(argument));
        words.chain(quoted).map(|word| format!(" {word}")).collect()
    }
}
