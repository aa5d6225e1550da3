//! What a container's command line and environment say.

use std::cmp::Reverse;

use super::{CommandLine, Image, PodTemplate};
use crate::value::{Path, Value};

/// What scaffolds and charts call the container that a pod is there for.
const MAIN_NAMES: [&str; 6] = ["main", "app", "manager", "controller", "server", "webhook"];
/// How the names of the containers beside it end.
const SIDECAR_NAMES: [&str; 5] = ["sidecar", "proxy", "exporter", "metrics", "reloader"];

/// One container of a pod template.
#[derive(Clone, Copy, Debug)]
pub struct Container<'a> {
    /// Its fields.
    pub body: &'a Value,
    /// Whether it is listed under `initContainers`.
    pub is_init: bool,
    /// Its position in that list.
    pub position: usize,
}

impl PodTemplate {
    /// Of the containers that pass `is_candidate`, the one that the pods of `workload` are most likely there for.
    /// Their order is no sign of that: a sidecar may be listed first so that it starts first, as Istio's proxy is
    /// under `holdApplicationUntilProxyStarts`.
    pub fn main_container(
        &self,
        workload: &str,
        is_candidate: impl Fn(&Container<'_>) -> bool,
    ) -> Option<Container<'_>> {
        let default =
            self.body["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].as_str();
        self.all_containers().filter(|it| !it.is_init && is_candidate(it)).max_by_key(|container| {
            let name = container.body["name"].str();
            let signs = [
                default == Some(name),
                name == workload,
                !SIDECAR_NAMES.iter().any(|end| name.ends_with(end)),
                workload.contains(name) || MAIN_NAMES.contains(&name),
                !container.body["ports"].items().is_empty(),
            ];
            let settings = ["command", "args", "env"].map(|field| container.body[field].items().len());
            (signs, settings.iter().sum::<usize>(), Reverse(name))
        })
    }
}

impl<'a> Container<'a> {
    /// The init containers of a pod's `spec`, and then the others.
    pub fn all_in(spec: &'a Value) -> impl Iterator<Item = Self> + Clone {
        [("initContainers", true), ("containers", false)].into_iter().flat_map(|(field, is_init)| {
            let bodies = spec[field].items().iter().enumerate();
            bodies.map(move |(position, body)| Self { body, is_init, position })
        })
    }

    /// Where it is written in its pod template.
    pub fn path(&self) -> Path {
        Path::of(if self.is_init { "spec.initContainers" } else { "spec.containers" }).index(self.position)
    }

    /// Whether the pod goes on only once it has ended. A sidecar is an init container that keeps running.
    pub fn runs_first(&self) -> bool {
        self.is_init && self.body["restartPolicy"].str() != "Always"
    }

    /// Its probes and its hook that have to succeed before it is ready, each with its place in the pod template.
    pub fn handlers_before_ready(self) -> impl Iterator<Item = (Path, &'a Value)> {
        let body = self.body;
        let handlers = [
            ("readinessProbe", &body["readinessProbe"]),
            ("startupProbe", &body["startupProbe"]),
            ("lifecycle.postStart", &body["lifecycle"]["postStart"]),
        ];
        handlers
            .into_iter()
            .filter(|(_, it)| !it.is_null())
            .map(move |(field, it)| (self.path().keys(field), it))
    }

    /// Its image.
    pub fn image(&self) -> Image<'a> {
        Image::parse(self.body["image"].str())
    }

    /// Its `imagePullPolicy`, after the server's default.
    pub fn pull_policy(&self) -> &'a str {
        self.body["imagePullPolicy"].as_str().unwrap_or(self.image().default_pull_policy())
    }

    /// Its command line, with the variables filled in whose values it states.
    pub fn command_line(&self) -> CommandLine {
        CommandLine::of(self.body, |name| self.variable(name)?["value"].as_str())
    }

    /// The entry of its `env` with this name.
    pub fn variable(&self, name: &str) -> Option<&'a Value> {
        self.body["env"].items().iter().rfind(|variable| variable["name"].str() == name)
    }
}
