//! JSON Patch over values that may be unknown: <https://www.rfc-editor.org/rfc/rfc6902>

use super::{Text, Value, text};

/// Why a patch gave no result.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PatchError {
    /// A `test` does not hold.
    TestFails,
    /// An operation cannot be carried out, for this reason.
    Invalid(Text),
    /// The result depends on this value.
    Unknown(Text),
}

/// How a path is followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Paths {
    /// As the standard says.
    Strict,
    /// `add` makes the maps and lists on its way, and `remove` passes over what is absent.
    Lenient,
}

/// What happens at the end of a path.
#[derive(Clone, Copy)]
enum Edit<'a> {
    Add(&'a Value),
    Replace(&'a Value),
    Remove,
}

impl Value {
    /// This value after each of `operations`, which are maps with `op`, `path`, and `value` or `from`.
    pub(crate) fn patched(&self, operations: &[Value], paths: Paths) -> Result<Value, PatchError> {
        if operations.iter().filter(|operation| operation["op"].str() == "copy").count() > MOST_COPIES {
            return Err(PatchError::Unknown("a patch with so many copies that it is not followed".into()));
        }
        operations.iter().try_fold(self.clone(), |document, operation| {
            let (path, value) = (pointer(&operation["path"])?, &operation["value"]);
            match operation["op"].str() {
                "add" => edited(&document, &path, Edit::Add(value), paths),
                "replace" => edited(&document, &path, Edit::Replace(value), paths),
                "remove" => edited(&document, &path, Edit::Remove, paths),
                kind @ ("copy" | "move") => {
                    let from = pointer(&operation["from"])?;
                    let value = found(&document, &from)?.ok_or_else(|| missing(&from))?.clone();
                    let left = if kind == "move" {
                        edited(&document, &from, Edit::Remove, paths)?
                    } else {
                        document
                    };
                    edited(&left, &path, Edit::Add(&value), paths)
                }
                "test" => match found(&document, &path)?.unwrap_or(&Value::Null) {
                    actual if let Some(unknown) = actual.first_unknown() => {
                        Err(PatchError::Unknown(unknown.what.clone()))
                    }
                    actual if actual.to_json() == value.to_json() => Ok(document),
                    _ => Err(PatchError::TestFails),
                },
                other => Err(PatchError::Invalid(text!("{other:?} is no operation of a JSON patch"))),
            }
        })
    }
}

/// Each copy can double an object.
const MOST_COPIES: usize = 8;

/// No object nests deeper than this, and following a path recurses.
const MAX_STEPS: usize = 200;

fn pointer(written: &Value) -> Result<Vec<Text>, PatchError> {
    match written {
        Value::Unknown(unknown) => Err(PatchError::Unknown(unknown.what.clone())),
        Value::Text(text)
            if (text.is_empty() || text.starts_with('/')) && text.split('/').count() < MAX_STEPS =>
        {
            Ok(text
                .split('/')
                .skip(1)
                .map(|step| step.replace("~1", "/").replace("~0", "~").into())
                .collect())
        }
        _ => Err(PatchError::Invalid(text!("{:?} is no JSON pointer", written.str()))),
    }
}

fn missing(path: &[Text]) -> PatchError {
    PatchError::Invalid(text!("the object has no {}", path.join("/")))
}

/// The position that `step` names in a list of this length. A negative one counts from the end.
fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let index = if index < 0 { length.checked_add_signed(index)? } else { index as usize };
    (index < length).then_some(index)
}

fn child<'a>(parent: &'a Value, step: &str) -> Result<Option<&'a Value>, PatchError> {
    match parent {
        Value::Unknown(unknown) => Err(PatchError::Unknown(unknown.what.clone())),
        Value::List(items) => Ok(position(step, items.len()).map(|at| &items[at])),
        _ => match (parent.get(step), parent.other_keys()) {
            (None, Some(unknown)) => Err(PatchError::Unknown(unknown.what.clone())),
            (found, _) => Ok(found.filter(|it| !it.is_null())),
        },
    }
}

fn found<'a>(document: &'a Value, path: &[Text]) -> Result<Option<&'a Value>, PatchError> {
    path.iter().try_fold(Some(document), |parent, step| parent.map_or(Ok(None), |it| child(it, step)))
}

fn edited(parent: &Value, path: &[Text], edit: Edit<'_>, paths: Paths) -> Result<Value, PatchError> {
    let Some((step, rest)) = path.split_first() else {
        return Ok(if let Edit::Add(value) | Edit::Replace(value) = edit {
            value.clone()
        } else {
            Value::Null
        });
    };
    if let (Edit::Add(value), []) = (edit, rest) {
        return added(parent, step, value);
    }
    let old = match (child(parent, step)?, edit) {
        (Some(old), _) => old.clone(),
        (None, Edit::Remove) if paths == Paths::Lenient => return Ok(parent.clone()),
        (None, Edit::Add(_)) if paths == Paths::Lenient && matches!(parent, Value::Map(_)) => {
            let is_list = rest[0] == "-" || rest[0].parse::<isize>().is_ok();
            if is_list { Value::List([].into()) } else { Value::map([]) }
        }
        // Kyverno pads the list with items that the server may well refuse.
        (None, Edit::Add(_)) if paths == Paths::Lenient && matches!(parent, Value::List(_)) => {
            return Err(PatchError::Unknown("an item past the end of a list".into()));
        }
        (None, _) => return Err(missing(path)),
    };
    let new = edited(&old, rest, edit, paths)?;
    let Some(at) = position(step, parent.items().len()) else { return Ok(parent.with(step, new)) };
    let mut items = parent.items().to_vec();
    match (edit, rest) {
        (Edit::Remove, []) => drop(items.remove(at)),
        _ => items[at] = new,
    }
    Ok(Value::List(items.into()))
}

fn added(parent: &Value, step: &Text, value: &Value) -> Result<Value, PatchError> {
    match parent {
        Value::Map(_) => Ok(parent.with(step, value)),
        Value::List(items) => {
            let at = if step == "-" { Some(items.len()) } else { position(step, items.len() + 1) };
            let mut items = items.to_vec();
            items.insert(at.ok_or_else(|| missing(std::slice::from_ref(step)))?, value.clone());
            Ok(Value::List(items.into()))
        }
        Value::Unknown(unknown) => Err(PatchError::Unknown(unknown.what.clone())),
        _ => Err(missing(std::slice::from_ref(step))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    #[test]
    fn follows_the_standard_or_makes_its_way() {
        let document = yaml::parse("{a: [1, 2], b/c: {d: x}}").unwrap();
        let cases = [
            ("{op: add, path: /a/1, value: 9}", Paths::Strict, Some("{a: [1, 9, 2], b/c: {d: x}}")),
            ("{op: add, path: /a/-, value: 9}", Paths::Strict, Some("{a: [1, 2, 9], b/c: {d: x}}")),
            ("{op: add, path: /a/3, value: 9}", Paths::Strict, None),
            ("{op: replace, path: /b~1c/d, value: z}", Paths::Strict, Some("{a: [1, 2], b/c: {d: z}}")),
            ("{op: replace, path: /e, value: z}", Paths::Lenient, None),
            ("{op: move, from: /a/0, path: /e}", Paths::Strict, Some("{a: [2], b/c: {d: x}, e: 1}")),
            ("{op: add, path: /e/-, value: 1}", Paths::Strict, None),
            ("{op: add, path: /e/-, value: 1}", Paths::Lenient, Some("{a: [1, 2], b/c: {d: x}, e: [1]}")),
            ("{op: remove, path: /e/f}", Paths::Strict, None),
            ("{op: remove, path: /e/f}", Paths::Lenient, Some("{a: [1, 2], b/c: {d: x}}")),
            ("{op: test, path: /a/0, value: 2}", Paths::Strict, None),
        ];
        for (operation, paths, expected) in cases {
            let result = document.patched(&[yaml::parse(operation).unwrap()], paths);
            assert_eq!(result.ok(), expected.map(|it| yaml::parse(it).unwrap()), "{operation}");
        }
        let past_the_end = yaml::parse("{op: add, path: /a/5/b, value: 1}").unwrap();
        assert!(matches!(document.patched(&[past_the_end], Paths::Lenient), Err(PatchError::Unknown(_))));
    }
}
