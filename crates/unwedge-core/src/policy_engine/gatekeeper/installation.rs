//! What all rules of one Gatekeeper share: its flags, its exemptions, its mutators and its expansions.

use super::expansion::Expansion;
use super::matching::{home, is_among};
use super::mutator::Mutator;
use crate::cel;
use crate::cluster::{Cluster, WebhookId};
use crate::model::{Container, Stage};
use crate::policy_engine::validations::OnError;
use crate::profile::Program;
use crate::request::Request;
use crate::value::{Value, text};

/// The first release that evaluates CEL unless it is told not to.
const CEL_BY_DEFAULT: i64 = 3_017_000;

#[derive(Debug)]
pub(super) struct Installation {
    /// Whether it has the engine K8sNativeValidation.
    pub evaluates_cel: bool,
    /// For a template in CEL that names no `failurePolicy`.
    pub on_cel_error: OnError,
    /// In the order in which they are applied.
    pub mutators: Vec<Mutator>,
    pub expansions: Vec<Expansion>,
    /// The user whose writes it never judges.
    account: Value,
    /// The `match` of its Config.
    exclusions: Value,
}

impl Installation {
    pub fn of(cluster: &Cluster, program: &Program, webhooks: &[WebhookId]) -> Option<Self> {
        let backends = webhooks.iter().filter_map(|id| cluster[*id].backend);
        let (workload, _) =
            backends.flat_map(|it| cluster.programs_of(it)).find(|(_, it)| std::ptr::eq(*it, program))?;
        let namespace = &workload.object.id.namespace;
        let lines: Vec<_> = Container::all_in(workload.pod_spec()).map(|it| it.command_line()).collect();
        let flag = |name: &str| lines.iter().find_map(|line| line.flag(name));
        let cel_flag =
            flag("enable-k8s-native-validation").or(flag("experimental-enable-k8s-native-validation"));
        let config = cluster
            .of_kind("config.gatekeeper.sh", "Config")
            .find(|it| it.id.name == "config" && it.id.namespace == *namespace);
        Some(Self {
            evaluates_cel: cel_flag
                .map_or(!(1..CEL_BY_DEFAULT).contains(&program.version), |it| it != "false"),
            on_cel_error: OnError::of(
                flag("default-k8s-native-validation-failure-policy").unwrap_or_default(),
            ),
            mutators: Mutator::all(cluster),
            expansions: Expansion::all(cluster),
            // The name is fixed in the program, whatever account it runs as.
            account: text!("system:serviceaccount:{namespace}:gatekeeper-admin").into(),
            exclusions: config.map(|it| it.body["spec"]["match"].clone()).unwrap_or_default(),
        })
    }

    /// Whether its webhook of this stage looks at `request` at all.
    pub fn heeds(&self, request: &Request, stage: Stage) -> bool {
        let process = if stage == Stage::Mutating { "mutation-webhook" } else { "webhook" };
        let excludes = |entry: &Value| {
            entry["processes"].items().iter().any(|it| it.str() == process || it.str() == "*")
                && is_among(home(request), &entry["excludedNamespaces"])
        };
        // An account that the input does not show is not that of a program which it does show.
        cel::equal(&request.user["username"], &self.account) != Ok(true)
            && !self.exclusions.items().iter().any(excludes)
    }
}
