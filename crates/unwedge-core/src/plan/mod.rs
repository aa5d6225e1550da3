//! One planner for `fix`, `rescue` and `register`: it proposes edits, and keeps those that the analysis confirms.
//!
//! Each round analyses the input, takes the writes that are blocked, and lifts them with the edit that
//! gives up least. When all recovers, edits that turn out not to be needed are dropped.

mod condition;
mod edit;
mod exemption;
mod fail_open;
mod program;
mod propose;
mod protect;
mod reorder;
mod round;
mod search;
mod unsolved;

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

pub use edit::{Change, Edit, apply};
pub(crate) use search::advice;
pub use search::plan;

use crate::cluster::Input;
use crate::model::ObjectId;
use crate::scenario::{Scenario, Selection};
use crate::value::Text;

/// A kind of edit. They are listed by what they give up, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Remove webhooks whose integration is switched off.
    RemoveUnused,
    /// Apply objects in another order.
    Reorder,
    /// Keep a CEL expression from failing on an absent field.
    GuardExpression,
    /// Label a Namespace so that the author's own exclusion works.
    LabelNamespace,
    /// Add a policy that refuses to delete a needed object.
    RefuseDeletion,
    /// Exempt exactly the blocked writes.
    MatchCondition,
    /// Exempt whole namespaces.
    SkipNamespace,
    /// Shorten the timeout of a fail-open webhook.
    ShortenTimeout,
    /// Let writes through while the backend, or a policy's parameter, is missing.
    FailOpen,
}

impl Strategy {
    /// All of them, in order of preference.
    pub const ALL: [Self; 9] = [
        Self::RemoveUnused,
        Self::Reorder,
        Self::GuardExpression,
        Self::LabelNamespace,
        Self::RefuseDeletion,
        Self::MatchCondition,
        Self::SkipNamespace,
        Self::ShortenTimeout,
        Self::FailOpen,
    ];
}

impl fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Strategy {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|strategy| strategy.to_string() == name);
        found.ok_or_else(|| format!("expected one of {}", Self::ALL.map(|it| it.to_string()).join(", ")))
    }
}

/// What a plan has to achieve, and with what means.
#[derive(Clone, Debug)]
pub struct Goal {
    /// The scenarios to repair.
    pub selection: Selection,
    /// The kinds of edit allowed, in order of preference.
    pub strategies: Vec<Strategy>,
    /// A kind to try first, and to keep even where others would do without it.
    pub preferred: Option<Strategy>,
    /// If set, writes in other namespaces are never exempted.
    pub namespaces: Option<Vec<Text>>,
    /// If set, only these webhooks are edited, each given with its configuration, and only in place.
    pub webhooks: Option<Vec<(ObjectId, Text)>>,
    /// Whether admission policies and their bindings may be edited.
    pub edits_policies: bool,
    /// Whether an edit may label a Namespace that the input does not declare.
    pub adds_namespaces: bool,
    /// Whether an edit must survive a program that rewrites its own configuration.
    pub lasting: bool,
}

impl Goal {
    /// A lasting repair of the selected scenarios.
    pub fn repair(selection: Selection) -> Self {
        Self {
            selection,
            strategies: Strategy::ALL.into(),
            preferred: None,
            namespaces: None,
            webhooks: None,
            edits_policies: true,
            adds_namespaces: true,
            lasting: true,
        }
    }

    /// A cut that frees a live cluster now. It edits only webhook configurations and bindings.
    pub fn cut() -> Self {
        Self {
            strategies: vec![Strategy::MatchCondition, Strategy::SkipNamespace, Strategy::FailOpen],
            lasting: false,
            ..Self::repair(Selection::only(Scenario::Now))
        }
    }
}

/// Edits that the analysis has confirmed.
#[derive(Debug)]
pub struct Plan {
    /// The edits, in the order in which to make them.
    pub edits: Vec<Edit>,
    /// Whether every selected scenario recovers afterwards, other than the optional ones.
    pub recovers: bool,
    /// What no edit mends, and why.
    pub unsolved: Vec<String>,
    /// The input after the edits.
    pub input: Input,
}
