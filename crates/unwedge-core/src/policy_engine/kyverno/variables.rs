//! The names that a rule can read, and the `{{ … }}` that stand for them:
//! <https://kyverno.io/docs/policy-types/cluster-policy/variables/>

use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::jmespath::{Answer, Query, json_text};
use super::run::{Run, Stop};
use crate::memo::Memo;
use crate::value::{Path, Text, Value, text};

/// The innermost `{{ … }}`, which may hold single braces, with the backslash that would make it plain text.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\?\{\{(?:\{[^{}]*\}|[^{}])*\}\}").expect("the pattern is valid"));

/// Loading a name may load the one before it, and so on.
const MOST_NAMES: usize = 100;

/// The expressions of one rule, each parsed once.
pub(super) type Queries = Memo<Result<Rc<Query>, Stop>>;

/// The names in force at one place of a rule.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub run: &'a Run,
    queries: &'a Queries,
    /// Gives the names that every rule has.
    built_in: &'a dyn Fn(&str) -> Option<Value>,
    /// The parts of an expression that stand for others, in the order in which they are replaced.
    aliases: &'a [(String, String)],
    is_deletion: bool,
    names: Vec<Rc<Name>>,
}

struct Name {
    name: Text,
    /// The entry of `context` that defines it. Kyverno loads one only when an expression mentions it.
    entry: Value,
    value: OnceCell<Answer>,
}

impl<'a> Scope<'a> {
    pub fn new(
        run: &'a Run,
        queries: &'a Queries,
        built_in: &'a dyn Fn(&str) -> Option<Value>,
        is_deletion: bool,
    ) -> Self {
        Self { run, queries, built_in, aliases: &[], is_deletion, names: Vec::new() }
    }

    pub fn with_aliases(self, aliases: &'a [(String, String)]) -> Self {
        Self { aliases, ..self }
    }

    pub fn with(mut self, name: &str, value: Value) -> Self {
        self.names.push(Rc::new(Name { name: name.into(), entry: Value::Null, value: Ok(value).into() }));
        self
    }

    /// The same, with the entries of a `context`.
    pub fn with_context(mut self, entries: &Value) -> Self {
        let name = |entry: &Value| Name {
            name: entry["name"].str().into(),
            entry: entry.clone(),
            value: OnceCell::new(),
        };
        self.names.extend(entries.items().iter().map(name).map(Rc::new));
        self
    }

    /// The same within a `foreach` that is nested so deep.
    pub fn with_element(&self, element: &Value, index: usize, depth: usize) -> Self {
        let index = Value::Int(index as i64);
        let scope =
            self.clone().with("element", element.clone()).with(&text!("element{depth}"), element.clone());
        scope.with("elementIndex", index.clone()).with(&text!("elementIndex{depth}"), index)
    }

    /// The value of an expression.
    pub fn query(&self, source: &str) -> Answer {
        if self.names.len() > MOST_NAMES {
            return Err(Stop::NotEvaluated("it defines too many variables".into()));
        }
        let words = || source.split(|it: char| !it.is_alphanumeric() && it != '_');
        let mut root = Value::map([]);
        for word in words().filter(|word| !word.is_empty()) {
            if let Some(value) = (self.built_in)(word) {
                root = root.with(word, value);
            }
        }
        for (at, name) in self.names.iter().enumerate() {
            let first_word = name.name.split(['.', '-']).next().unwrap_or_default();
            let is_hidden = || self.names[at + 1..].iter().any(|later| later.name == name.name);
            if words().any(|word| word == first_word) && source.contains(name.name.as_str()) && !is_hidden() {
                let earlier = || Self { names: self.names[..at].to_vec(), ..self.clone() };
                let value = name.value.get_or_init(|| earlier().load(&name.entry)).clone()?;
                root = root.with_at(&Path::of(&name.name), value);
            }
        }
        let used = self.aliases.iter().filter(|(alias, _)| source.contains(alias));
        self.search(
            &used.fold(Cow::from(source), |text, (alias, meant)| text.replace(alias, meant).into()),
            &root,
        )
    }

    fn search(&self, source: &str, data: &Value) -> Answer {
        let parse = |source: &str| Query::parse(source.trim()).map(Rc::new);
        self.queries.with(source, parse, Clone::clone)?.search(self.run, data)
    }

    fn load(&self, entry: &Value) -> Answer {
        let variable = &entry["variable"];
        if variable.is_null() {
            let reason = match () {
                _ if !entry["configMap"].is_null() => "it reads a ConfigMap",
                _ if !entry["imageRegistry"].is_null() => "it asks a registry",
                _ if !entry["apiCall"]["service"].is_null() => "it calls a service",
                _ => "it reads other objects",
            };
            return Err(Stop::NotEvaluated(reason.into()));
        }
        let (path, default) =
            (self.substitute(&variable["jmesPath"])?, self.substitute(&variable["default"])?);
        let found = match (&path, &variable["value"]) {
            (Value::Unknown(unknown), _) => Ok(Value::opaque(&unknown.what)),
            (Value::Null, value) => self.substitute(value),
            (path, Value::Null) => self.query(path.str()),
            (path, value) => self.search(path.str(), &self.substitute(value)?),
        };
        match found {
            Ok(Value::Null) | Err(Stop::NoSuchKey(_) | Stop::Error(_)) if !default.is_null() => Ok(default),
            Ok(Value::Null) | Err(Stop::NoSuchKey(_)) => {
                Err(Stop::Error(text!("its variable {} has no value", entry["name"].str())))
            }
            found => found,
        }
    }

    /// `written` with each variable filled in, in keys too.
    pub fn substitute(&self, written: &Value) -> Answer {
        match written {
            _ if !has_variables(written) => Ok(written.clone()),
            Value::Text(text) => self.fill(text),
            Value::List(items) => items.iter().map(|item| self.substitute(item)).collect(),
            _ => {
                let entry = |(key, value): &(Text, Value)| match self.fill(key)? {
                    Value::Text(key) => Ok((key, self.substitute(value)?)),
                    Value::Unknown(unknown) => Err(Stop::Unknown(unknown.what.clone())),
                    Value::Null => Ok((key.clone(), self.substitute(value)?)),
                    _ => Err(Stop::Error(text!("the key {key} is no string"))),
                };
                written.entries().iter().map(entry).collect::<Result<_, _>>().map(Value::Map)
            }
        }
    }

    /// The value of what stands between a pair of double braces.
    fn variable(&self, inner: &str) -> Answer {
        match inner.strip_prefix('-').unwrap_or(inner) {
            "@" => Err(Stop::NotEvaluated("it reads {{@}}".into())),
            source if self.is_deletion => self.query(&source.replace("request.object", "request.oldObject")),
            source => self.query(source),
        }
    }

    /// A string that is one variable becomes its value, of whatever type. Inner variables are filled in first.
    fn fill(&self, written: &str) -> Answer {
        // Most strings are just that, and need no search.
        if let Some(inner) = written.strip_prefix("{{").and_then(|it| it.strip_suffix("}}"))
            && !inner.bytes().any(|it| matches!(it, b'{' | b'}' | b'$'))
        {
            return self.variable(inner.trim());
        }
        if written.contains("$(")
            && !written.contains("\\$(")
            && (written.contains("$(.") || written.contains("$(/"))
        {
            return Err(Stop::NotEvaluated("it refers to another part of itself with $(…)".into()));
        }
        let mut text = written.replace("\\$(", "$(");
        while let Some(found) = VARIABLE.find_iter(&text).find(|it| !it.as_str().starts_with('\\')) {
            self.run.spend(1 + text.len() / 16)?;
            let inner = found.as_str()[2..found.len() - 2].trim();
            let (value, is_shallow) = (self.variable(inner)?, inner.starts_with('-'));
            let before = &text[..found.start()];
            let filled = match (&value, value.first_unknown()) {
                _ if found.len() == text.len() => return Ok(value),
                (_, Some(unknown)) if before.contains("{{") => return Ok(Value::opaque(&unknown.what)),
                (Value::Unknown(_), Some(unknown)) => {
                    let start = format!("{before}{}", unknown.prefix.as_deref().unwrap_or_default());
                    return Ok(Value::unknown_text(&unknown.what, &start));
                }
                (_, Some(unknown)) => return Ok(Value::unknown_text(&unknown.what, before)),
                (Value::Text(text), _) if is_shallow => text.replace("{{", "\\{{"),
                (Value::Text(text), _) => text.to_string(),
                _ => json_text(&value),
            };
            text.replace_range(found.range(), &filled);
        }
        Ok(text.replace("\\{{", "{{").into())
    }
}

fn has_variables(written: &Value) -> bool {
    let in_text = |text: &str| text.contains("{{") || text.contains("$(");
    in_text(written.str())
        || written.items().iter().any(has_variables)
        || written.entries().iter().any(|(key, value)| in_text(key) || has_variables(value))
}
