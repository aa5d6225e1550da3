//! A plan, for people and for programs.

use schemars::JsonSchema;
use serde::Serialize;
use unwedge_core::finding::{Finding, Gravity};
use unwedge_core::remedy::Change;
use unwedge_core::wording::{Edit, Plan};

use crate::{SCHEMA_VERSION, one_line, shell_word};

/// The result of `fix`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanView<'a> {
    /// 1.
    pub schema_version: u32,
    /// Whether every scenario asked for recovers after the edits and commands.
    pub recovers: bool,
    /// The edits.
    pub edits: &'a [Edit],
    /// Commands for the changes to Namespaces that the input does not declare.
    pub commands: Vec<String>,
    /// What no edit repairs, and why.
    pub unsolved: &'a [String],
    /// What leaves a verdict unknown after the edits, such as input that was not read.
    pub unknown: Vec<String>,
    /// What was left alone because a user accepts it.
    pub accepted: Vec<String>,
}

/// The command that does the work of adding a labelled Namespace.
pub fn label_command(change: &Change) -> Option<String> {
    let Change::Add { object, value } = change else { return None };
    if !object.is_core("Namespace") {
        return None;
    }
    let labels = value["metadata"]["labels"].entries().iter();
    let words: Vec<_> = labels.map(|(key, value)| shell_word(&format!("{key}={}", value.str()))).collect();
    Some(format!("kubectl label namespace {} {}", shell_word(&object.name), words.join(" ")))
}

impl<'a> PlanView<'a> {
    /// With `commands`, a Namespace that the input lacks is labelled by a command, and not added.
    pub fn new(plan: &'a Plan, commands: bool) -> Self {
        let changes = plan.edits.iter().flat_map(|edit| &edit.changes).filter(|_| commands);
        let mut commands: Vec<String> = changes.filter_map(label_command).collect();
        commands.sort();
        commands.dedup();
        Self {
            schema_version: SCHEMA_VERSION,
            recovers: plan.recovers,
            edits: &plan.edits,
            commands,
            unsolved: &plan.unsolved,
            unknown: Vec::new(),
            accepted: Vec::new(),
        }
    }

    /// Says that not everything is known to recover, because of these findings on the repaired input.
    pub fn doubt<'b>(&mut self, findings: impl IntoIterator<Item = &'b Finding>) {
        self.unknown.extend(findings.into_iter().map(|it| format!("{} [{}]", it.message, it.kind.id)));
        self.recovers &= self.unknown.is_empty();
    }

    /// Says that these accepted findings are still there in the repaired input.
    pub fn leave_alone<'b>(&mut self, findings: impl IntoIterator<Item = &'b Finding>) {
        for finding in findings.into_iter().filter(|it| !it.scenarios.is_empty()) {
            self.accepted.push(format!("{} [{}]", finding.message, finding.kind.id));
            self.recovers &= Gravity::of(finding.severity, finding.leaves_unknown) == Gravity::Warning;
        }
    }

    /// Each edit with its price, and what is left to do.
    pub fn render(&self) -> String {
        let edits = self.edits.iter().flat_map(|edit| {
            let helm = edit.helm_value.as_ref().map(|value| format!("  by the chart's value {value}"));
            let lines = [
                format!("edit[{}]: {}", edit.strategy, edit.summary),
                format!("  gives up: {}", edit.gives_up),
            ];
            lines.into_iter().chain(helm)
        });
        let commands = self.commands.iter().map(|command| format!("run: {command}"));
        let unsolved = self.unsolved.iter().map(|reason| format!("not repaired: {reason}"));
        let unknown = self.unknown.iter().map(|reason| format!("not known to recover: {reason}"));
        let accepted = self.accepted.iter().map(|finding| format!("accepted, and so left alone: {finding}"));
        let nothing =
            (self.edits.is_empty() && self.unsolved.is_empty() && self.accepted.is_empty() && self.recovers)
                .then(|| "nothing to repair: every scenario recovers".to_owned());
        let lines = edits.chain(commands).chain(unsolved).chain(unknown).chain(accepted).chain(nothing);
        lines.map(|line| one_line(&line) + "\n").collect()
    }
}
