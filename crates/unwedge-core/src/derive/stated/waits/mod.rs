//! Waits that the command of a container, of its probes or of its `postStart` hook states.
//!
//! A script waits for a peer if it has a way to end well, and none while that peer gives no answer. A host that is
//! merely named in a setting is no wait: programs retry, and come up side by side.

mod clients;
pub(in crate::derive) mod creations;
mod files;
mod kubectl;
mod options;
mod tools;

use indexmap::IndexSet;

use self::files::Files;
use crate::cluster::{Awaited, Basis, Cluster, Workload};
use crate::derive::claim::{Claim, What};
use crate::model::{CommandLine, Container, ObjectId};
use crate::shell::{self, Behaviour, Ending, Environment, Machine, Variables, program_name};
use crate::value::{Path, Value};

/// A script with more peers than this is not followed for each.
const MOST_PEERS: usize = 32;

/// What a command asks of others.
struct Probe {
    /// It succeeds only if all of these are there.
    awaited: Vec<Awaited>,
    /// What it does while one is not.
    otherwise: Behaviour,
    /// The command that it goes on to.
    then: Vec<String>,
}

impl Probe {
    fn failing_without(awaited: impl IntoIterator<Item = Awaited>) -> Self {
        Self { awaited: awaited.into_iter().collect(), otherwise: Behaviour::Fails, then: Vec::new() }
    }
}

/// Whether a command has to end before its pod is ready.
#[derive(Clone, Copy, PartialEq)]
enum Lifetime {
    Ends,
    KeepsRunning,
}

/// A container, in which one peer may be away.
struct Simulation<'a> {
    files: Files<'a>,
    namespace: &'a str,
    away: Option<Awaited>,
    asked_for: IndexSet<Awaited>,
}

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads() {
        let stored = cluster.observed.as_ref().filter(|_| workload.object.is_from_server());
        let stored = stored
            .and_then(|observed| observed.waits.get(&workload.object.id))
            .map_or(&[][..], Vec::as_slice);
        for container in workload.template.all_containers() {
            let (mut awaited, _) = of_container(cluster, workload, container);
            let own = stored.iter().filter(|wait| wait.container == container.body["name"].str());
            awaited.extend(own.map(|wait| wait.awaited.clone()));
            let claim =
                |it| Claim::of_pod(cluster, id, &command_field(container), What::WaitsFor(it), Basis::Stated);
            claims.extend(awaited.into_iter().map(claim));
            for (field, handler) in container.handlers_before_ready() {
                let awaited = of_handler(cluster, workload, container, handler);
                claims.extend(
                    awaited
                        .into_iter()
                        .map(|it| Claim::of_pod(cluster, id, &field, What::WaitsFor(it), Basis::Stated)),
                );
            }
        }
    }
    claims
}

/// The field that a container's waits point at.
pub(in crate::derive) fn command_field(container: Container<'_>) -> Path {
    container.path().key(if container.body["args"].is_null() { "command" } else { "args" })
}

/// The ConfigMaps that a workload's waits are read from: its scripts, and its variables if it has a probe.
pub(in crate::derive) fn config_maps(cluster: &Cluster, workload: &Workload) -> Vec<ObjectId> {
    workload
        .template
        .all_containers()
        .flat_map(|container| of_container(cluster, workload, container).1)
        .collect()
}

/// What a container waits for, and the ConfigMaps that say so.
fn of_container(
    cluster: &Cluster,
    workload: &Workload,
    container: Container<'_>,
) -> (IndexSet<Awaited>, Vec<ObjectId>) {
    let namespace = &workload.object.id.namespace;
    let files = Files::new(cluster, workload, container);
    let mut awaited = tools::by_variables(container, namespace);
    if (awaited.is_empty() && !may_wait(container, &files)) || !holds_pod_up(workload, container) {
        return Default::default();
    }
    let mut simulation = Simulation { files, namespace, away: None, asked_for: IndexSet::new() };
    let environment = simulation.files.environment();
    let line = CommandLine::of(container.body, |name| environment.variables.get(name).map(String::as_str));
    let command = [tools::entry_point(container), line.words].concat();
    let lifetime = if container.runs_first() { Lifetime::Ends } else { Lifetime::KeepsRunning };
    awaited.extend(simulation.waits_of(&command, &environment, lifetime));
    (awaited, simulation.files.consulted())
}

/// What the command of a probe or a hook does not succeed without. One that names no host mostly asks its own pod.
fn of_handler(
    cluster: &Cluster,
    workload: &Workload,
    container: Container<'_>,
    handler: &Value,
) -> Vec<Awaited> {
    let words = handler["exec"]["command"].items();
    let files = Some(words).filter(|it| !it.is_empty()).map(|_| Files::new(cluster, workload, container));
    let Some(files) = files.filter(|files| may_ask(words.iter(), files)) else { return Vec::new() };
    let namespace = &workload.object.id.namespace;
    let mut simulation = Simulation { files, namespace, away: None, asked_for: IndexSet::new() };
    let command: Vec<String> = words.iter().map(|word| word.str().to_owned()).collect();
    let environment = simulation.files.environment();
    let mut awaited = simulation.waits_of(&command, &environment, Lifetime::Ends);
    awaited.retain(|it| !matches!(it, Awaited::HiddenHost { .. }));
    awaited
}

fn may_wait(container: Container<'_>, files: &Files<'_>) -> bool {
    let words = container.body["command"].items().iter().chain(container.body["args"].items());
    !tools::entry_point(container).is_empty() || may_ask(words, files)
}

/// Whether a command is worth following: it names a client, or it may run a script that is mounted or in a variable.
fn may_ask<'a>(words: impl Iterator<Item = &'a Value>, files: &Files<'_>) -> bool {
    let is_client = |word: &str| word == "tcp" || clients::find(word).is_some() || tools::is_tool(word);
    words.map(Value::str).any(|word| {
        word.split(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it)).any(is_client)
            || files.may_be_named_in(word)
            || word.trim_start_matches("eval ").trim_start_matches('"').starts_with('$')
    })
}

/// A container beside the main one may wait for ever in a pod that is ready, unless a probe asks it.
fn holds_pod_up(workload: &Workload, container: Container<'_>) -> bool {
    container.runs_first()
        || workload.main_container().is_some_and(|main| std::ptr::eq(main.body, container.body))
        || ["readinessProbe", "startupProbe"].iter().any(|probe| !container.body[*probe].is_null())
}

impl Simulation<'_> {
    /// The peers without which `command` does not end well.
    fn waits_of(
        &mut self,
        command: &[String],
        environment: &Environment,
        lifetime: Lifetime,
    ) -> Vec<Awaited> {
        let Some(usual) = shell::follow(command, environment, self) else { return Vec::new() };
        // The server of a container that keeps running may well be what it starts with `&`, or runs in a loop for ever.
        let serves = |ending: &Ending| {
            ending.runs_in_background
                || ending.endless_loops.iter().any(|it| usual.endless_loops.contains(it))
        };
        let ends_well =
            |ending: &Ending| ending.can_succeed || (lifetime == Lifetime::KeepsRunning && serves(ending));
        if !ends_well(&usual) {
            return Vec::new();
        }
        let peers = std::mem::take(&mut self.asked_for).into_iter().take(MOST_PEERS);
        let is_awaited = |peer: &Awaited| {
            self.away = Some(peer.clone());
            shell::follow(command, environment, self).is_some_and(|ending| !ends_well(&ending))
        };
        peers.filter(is_awaited).collect()
    }

    fn behaviour(&mut self, probe: Probe) -> Behaviour {
        if self.away.as_ref().is_some_and(|away| probe.awaited.contains(away)) {
            return probe.otherwise;
        }
        self.asked_for.extend(probe.awaited);
        if probe.then.is_empty() { Behaviour::Unknown } else { Behaviour::Runs(probe.then) }
    }
}

impl Machine for Simulation<'_> {
    fn file(&mut self, path: &str) -> Option<String> {
        self.files.content(path).map(str::to_owned)
    }

    fn run(&mut self, words: &[String], variables: &Variables) -> Behaviour {
        let (name, arguments) = (program_name(&words[0]), &words[1..]);
        let probe = match clients::find(name) {
            Some(client) => client.probe(arguments, variables),
            None => tools::probe(name, arguments, self.namespace),
        };
        probe.map_or(Behaviour::Unknown, |probe| self.behaviour(probe))
    }

    fn connect(&mut self, host: &str, port: &str) -> Behaviour {
        self.behaviour(Probe::failing_without(clients::answer(host, port.parse().ok())))
    }
}
