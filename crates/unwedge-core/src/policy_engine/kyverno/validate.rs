//! Judges an object by a rule's `pattern`, `anyPattern`, `deny` or `foreach`:
//! <https://kyverno.io/docs/policy-types/cluster-policy/validate/>

use super::run::Stop;
use super::variables::Scope;
use super::{conditions, pattern};
use crate::value::{Path, Step, Value};

pub(super) const MOST_NESTING: usize = 10;

/// From this version an error on any element fails a `foreach`, unless it is in the preconditions. Before, only the last counts.
const STRICT_LOOPS_SINCE: i64 = 18;

/// Where an object fails a rule.
#[derive(Debug)]
pub(super) struct Failure {
    /// The part of `validate` that it fails.
    pub part: Path,
    /// The field of the object.
    pub field: Option<Path>,
}

/// What a validation works on.
#[derive(Clone, Copy)]
pub(super) struct Validator<'a> {
    /// What `request.object` is; null in a deletion.
    pub object: &'a Value,
    /// The `x` of Kyverno's version `1.x`.
    pub minor: i64,
}

/// The items of the `list` of a `foreach` entry, each with its position.
pub(super) fn elements(scope: &Scope<'_>, each: &Value) -> Result<Vec<(usize, Value)>, Stop> {
    let items = match scope.query(each["list"].str())? {
        Value::List(items) => items.to_vec(),
        Value::Unknown(unknown) if unknown.prefix.is_none() => {
            return Err(Stop::Unknown(unknown.what.clone()));
        }
        single => vec![single],
    };
    Ok(items.into_iter().enumerate().filter(|(_, item)| !item.is_null()).collect())
}

impl Validator<'_> {
    /// `subject` is what a pattern is laid over: the object, or an element of it.
    pub fn check(
        self,
        scope: &Scope<'_>,
        validate: &Value,
        subject: &Value,
        depth: usize,
    ) -> Result<Option<Failure>, Stop> {
        let failure = |part: &str, field| Failure { part: Path::of(part), field };
        let differing = |pattern| pattern::compare(scope.run, subject, pattern).map_err(pattern::Miss::field);
        if !validate["deny"].is_null() {
            let block = &validate["deny"]["conditions"];
            let denies = conditions::hold(scope, block)?;
            return Ok(denies.then(|| {
                failure("deny", field_read_by(block, if depth == 0 { "request.object." } else { "element." }))
            }));
        }
        if !validate["pattern"].is_null() {
            let pattern = scope.substitute(&validate["pattern"])?;
            let field = if subject.is_null() { None } else { differing(&pattern).err().flatten() };
            return Ok(field.map(|field| failure("pattern", Some(field))));
        }
        if !validate["anyPattern"].is_null() {
            let (patterns, mut first_field) = (scope.substitute(&validate["anyPattern"])?, None);
            for pattern in patterns.items().iter().filter(|_| !subject.is_null()) {
                let Err(field) = differing(pattern) else { return Ok(None) };
                first_field = first_field.or(field);
            }
            return Ok(first_field.map(|field| failure("anyPattern", Some(field))));
        }
        if depth > MOST_NESTING {
            return Err(Stop::NotEvaluated("its loops nest too deep".into()));
        }
        for (at, each) in validate["foreach"].items().iter().enumerate() {
            if let Some(found) = self.for_each(scope, each, subject, depth)? {
                return Ok(Some(Failure { part: Path::of("foreach").index(at).join(&found.part), ..found }));
            }
        }
        Ok(None)
    }

    fn for_each(
        self,
        scope: &Scope<'_>,
        each: &Value,
        outer: &Value,
        depth: usize,
    ) -> Result<Option<Failure>, Stop> {
        let elements = match elements(scope, each) {
            Err(Stop::NoSuchKey(_) | Stop::Error(_)) => return Ok(None),
            elements => elements?,
        };
        let is_error = |stop: &Stop| matches!(stop, Stop::NoSuchKey(_) | Stop::Error(_));
        for (at, (index, element)) in elements.iter().enumerate() {
            scope.run.spend(1)?;
            let scope = scope.with_element(element, *index, depth).with_context(&each["context"]);
            let is_subject = matches!(element, Value::Map(_)) && each["elementScope"] != false.into();
            let result = match conditions::hold(&scope, &each["preconditions"]) {
                Ok(true) => self.check(&scope, each, if is_subject { element } else { outer }, depth + 1),
                Err(stop) if !is_error(&stop) || self.minor < STRICT_LOOPS_SINCE => Err(stop),
                _ => continue,
            };
            match result {
                Ok(None) => {}
                Err(stop)
                    if is_error(&stop) && self.minor < STRICT_LOOPS_SINCE && at + 1 < elements.len() => {}
                Ok(Some(failure)) if is_subject && each["foreach"].is_null() => {
                    let field = path_to(self.object, element)
                        .map(|path| path.join(&failure.field.unwrap_or_default()));
                    return Ok(Some(Failure { field, ..failure }));
                }
                other => return other,
            }
        }
        Ok(None)
    }
}

/// The one field that conditions read, as far as a plain path after `root` names it.
fn field_read_by(block: &Value, root: &str) -> Option<Path> {
    let conditions = block["any"].items().iter().chain(block["all"].items()).chain(block.items());
    let mut fields = conditions.filter_map(|condition| {
        let (_, rest) = condition["key"].str().split_once(root)?;
        let plain = rest.split(|it: char| !it.is_alphanumeric() && it != '.').next()?.trim_end_matches('.');
        (!plain.is_empty()).then_some(plain)
    });
    let first = fields.next()?;
    fields.all(|other| other == first).then(|| Path::of(first))
}

/// Where `object` first holds `part`.
fn path_to(object: &Value, part: &Value) -> Option<Path> {
    if object == part {
        return Some(Path::default());
    }
    let items = object.items().iter().enumerate().map(|(at, item)| (Step::Index(at), item));
    let mut children =
        items.chain(object.entries().iter().map(|(key, value)| (Step::Key(key.clone()), value)));
    children.find_map(|(step, child)| Some(Path(vec![step]).join(&path_to(child, part)?)))
}
