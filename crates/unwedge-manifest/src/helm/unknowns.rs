//! Whether a chart's templates branch on a value that is not known. That is tried: the chart is rendered with
//! each value that it could be looking for, and with other stand-ins.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use unwedge_core::value::yaml::{self, Detail};
use unwedge_core::value::{Path, Value};

use super::chart::VALUES_FILE;
use super::lines::{helpers_in, values_in};
use super::release::{Output, Prepared};
use super::values::merged;
use crate::stand_in::{self, is_gate, is_remark, keys};
use crate::tool::cache::Cache;
use crate::unread::Obstacle;

/// Each try runs Helm. With more to try, the chart is taken to branch.
const MAX_TRIES: usize = 16;

impl Prepared {
    pub fn has_unknown_values(&self) -> bool {
        self.release.hidden_values.is_some()
            || self.release.layers.iter().any(|it| !stand_in::fields(&it.values).is_empty())
    }

    /// Why `output` may not be what the cluster gets.
    pub fn doubt(&self, output: &Output, cache: &Cache) -> Option<Obstacle> {
        if let Some(lender) = &self.release.hidden_values {
            return Some(Obstacle::values(format!("it takes values from {lender}, which could be any")));
        }
        let values = Value::from(&merged(&self.release.layers));
        let (own, defaults) = (outline(output), self.chart.document(VALUES_FILE));
        let known = [stand_in::leaves(&values), stand_in::leaves(&defaults)].concat();
        let mut tries: Vec<(Path, Value)> = Vec::new();
        for (path, leaf) in stand_in::fields(&values) {
            let key = keys(&path).next_back().unwrap_or_default();
            let others = self.looked_for(key, stand_in::is_whole(leaf.str()), &known);
            tries.extend(others.into_iter().map(|other| (path.clone(), other)));
        }
        let differs = |(at, (path, other)): &(usize, &(Path, Value))| {
            *at >= MAX_TRIES
                || self
                    .render_with(&values.with_at(path, other).to_json(), cache)
                    .is_ok_and(|it| outline(&it) != own)
        };
        if let Some((_, (path, _))) = tries.iter().enumerate().find(differs) {
            return Some(Obstacle::values(format!(
                "its chart may branch on the value {path}, which is secret"
            )));
        }
        let other = self.with_other_stand_ins(&values, cache)?;
        (outline(&other) != own).then(|| {
            Obstacle::values("its chart computes a part of a webhook or a backend from a secret value")
        })
    }

    /// The output for wholly different stand-ins, with the usual ones put back wherever they come out whole. What
    /// then differs is computed from them, in a way that leaves no mark to look for.
    fn with_other_stand_ins(&self, values: &Value, cache: &Cache) -> Option<Output> {
        static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!("{}-[a-z0-9]*x", stand_in::MARK)).expect("the pattern is valid")
        });
        let (mut changed, mut swaps) = (values.clone(), Vec::new());
        for (path, leaf) in stand_in::fields(values).into_iter().filter(|(_, it)| STAND_IN.is_match(it.str()))
        {
            let text = STAND_IN.replace_all(leaf.str(), |found: &regex::Captures<'_>| {
                let other = format!("q{0}-other-secret-{0}z", swaps.len());
                swaps.push((other.clone(), found[0].to_owned()));
                other
            });
            changed = changed.with_at(&path, &*text);
        }
        let restored = |text: String| swaps.iter().fold(text, |text, (other, own)| text.replace(other, own));
        let output = self.render_with(&changed.to_json(), cache).ok()?;
        Some(output.into_iter().map(|(template, text)| (template, restored(text))).collect())
    }

    /// The values of the key that a template may tell from others. `known` are the chart's other values.
    fn looked_for(&self, key: &str, is_whole: bool, known: &[(Path, &Value)]) -> Vec<Value> {
        let helpers: Vec<(&str, &str)> = self.chart.code().flat_map(helpers_in).collect();
        let uses = self.uses(key, is_whole, &helpers);
        let is_test = |action: &&&str| {
            is_search(action) || (is_whole && has_word(action, &["eq", "ne", "has", "gt", "ge", "lt", "le"]))
        };
        let mut literals = BTreeSet::new();
        for test in uses.iter().filter(is_test) {
            let is_a_name = |text: &&str| *text == key || helpers.iter().any(|(name, _)| name == text);
            literals.extend(quoted(test).filter(|it| !is_a_name(it)).map(|it| format!("{it:?}")));
            let numbers = test.split([' ', ')']).filter_map(|it| it.parse::<u32>().ok());
            literals.extend(numbers.map(|it| (u64::from(it) + 1).to_string()));
            // A subchart knows its values without their prefix, so only the last key is compared.
            let compared: Vec<&str> = values_in(test).filter_map(|it| it.rsplit('.').next()).collect();
            let is_compared = |(path, leaf): &&(Path, &Value)| {
                keys(path).next_back().is_some_and(|it| it != key && compared.contains(&it))
                    && !leaf.is_null()
                    && !leaf.str().contains(stand_in::MARK)
            };
            literals.extend(known.iter().filter(is_compared).map(|(_, leaf)| leaf.to_json().to_string()));
        }
        let off = (is_whole && !uses.is_empty()).then_some(Value::Bool(false));
        off.into_iter().chain(literals.iter().filter_map(|it| yaml::parse(it).ok())).collect()
    }

    /// The actions that may see the value of `key`, under that name or another.
    fn uses<'a>(&'a self, key: &str, is_whole: bool, helpers: &[(&'a str, &'a str)]) -> BTreeSet<&'a str> {
        let printers = printers_of(key, helpers);
        let mut uses = BTreeSet::new();
        for text in self.chart.code() {
            let own: Vec<&str> = actions(text).filter(|action| has_word(action, &[key])).collect();
            // In a variable or a block, the value goes by another name.
            let is_renamed = own.iter().any(|it| it.contains(":=") || has_word(it, &["with", "range"]));
            let calls: Vec<&str> =
                actions(text).filter(|it| quoted(it).any(|it| printers.contains(it))).collect();
            let variables: Vec<&str> = calls
                .iter()
                .filter_map(|it| Some(it.split_once(":=")?.0.rsplit_once('$')?.1.trim()))
                .collect();
            let is_in_block = calls.iter().any(|it| has_word(it, &["with"]));
            let may_see = |action: &&str| is_renamed || is_in_block || has_word(action, &variables);
            uses.extend(actions(text).filter(|_| is_whole).filter(may_see));
            // So it does in a helper that is handed it.
            let is_handed = |name: &str| own.iter().any(|action| quoted(action).any(|it| it == name));
            uses.extend(
                helpers.iter().filter(|(name, _)| is_handed(name)).flat_map(|(_, body)| actions(body)),
            );
            uses.extend(own.into_iter().chain(calls));
        }
        uses
    }
}

fn actions(text: &str) -> impl Iterator<Item = &str> {
    static ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the pattern is valid"));
    ACTION.find_iter(text).map(|found| found.as_str())
}

fn quoted(action: &str) -> impl Iterator<Item = &str> {
    action.split('"').skip(1).step_by(2)
}

/// The helpers whose output may hold the value of `key`.
fn printers_of<'a>(key: &str, helpers: &[(&'a str, &str)]) -> BTreeSet<&'a str> {
    let mut printers = BTreeSet::new();
    loop {
        let prints =
            |action: &str| has_word(action, &[key]) || quoted(action).any(|it| printers.contains(it));
        let found =
            helpers.iter().filter(|(name, body)| !printers.contains(name) && actions(body).any(prints));
        let more: Vec<&str> = found.map(|(name, _)| *name).collect();
        if more.is_empty() {
            return printers;
        }
        printers.extend(more);
    }
}

fn has_word(action: &str, words: &[&str]) -> bool {
    action.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '-').any(|word| words.contains(&word))
}

fn is_search(action: &str) -> bool {
    has_word(action, &["contains", "hasPrefix", "hasSuffix", "regexMatch", "semverCompare"])
}

/// What the analysis reads of an output, without what a chart makes up anew each time: all of its gates, and of
/// what could serve them, which there are and how they find each other.
pub(super) fn outline(output: &Output) -> BTreeSet<String> {
    let bodies =
        output.iter().flat_map(|(_, text)| yaml::documents(text, Detail::Relevant).unwrap_or_default());
    let bodies: Vec<Value> = bodies.map(|(body, _)| body).collect();
    let has_gates = bodies.iter().any(is_gate);
    let mut lines = BTreeSet::new();
    for body in &bodies {
        let is_backend = has_gates
            && body["kind"].str() != "Secret"
            && (body["kind"].str() == "Service" || !body["spec"]["template"].is_null());
        let is_read = |path: &Path| match keys(path).next_back() {
            Some("image") => true,
            // A digest of the settings is there to restart pods, and nothing selects by it.
            Some(key) if key.contains("checksum") || key.ends_with("hash") => false,
            Some("namespace") if is_backend => true,
            _ if has_gates && body["kind"].str() == "Namespace" => !is_remark(path),
            _ if is_backend => keys(path)
                .any(|key| matches!(key, "selector" | "replicas" | "labels" | "volumes" | "hostNetwork")),
            _ => is_gate(body) && !is_remark(path),
        };
        let read = stand_in::leaves(body).into_iter().filter(|(path, _)| is_read(path));
        lines.extend(read.map(|(path, leaf)| {
            match keys(&path).next_back() {
                // Only the last part of an image's name says which program it is.
                Some("image") => leaf
                    .str()
                    .rsplit('/')
                    .next()
                    .and_then(|it| it.split([':', '@']).next())
                    .unwrap_or_default()
                    .to_owned(),
                _ => format!(
                    "{} {} {path} {}",
                    body["kind"].str(),
                    body["metadata"]["name"].str(),
                    leaf.to_json()
                ),
            }
        }));
    }
    lines
}
