//! The JSON patch from one state of an object to another.

use unwedge_core::map;
use unwedge_core::value::Value;

/// The operations that turn `before` into `after`. Each webhook is tested for its name before it is touched.
pub(crate) fn between(before: &Value, after: &Value) -> Vec<Value> {
    under("", before, after)
}

fn under(pointer: &str, before: &Value, after: &Value) -> Vec<Value> {
    let operation =
        |op: &str, path: &str, value: &Value| map! { "op" => op, "path" => path, "value" => value };
    match (before, after) {
        _ if before == after => Vec::new(),
        (_, Value::Null) => vec![operation("remove", pointer, after)],
        (Value::Map(old), Value::Map(new)) => {
            let keys = old
                .iter()
                .chain(new.iter().filter(|(key, _)| before.get(key).is_none()))
                .map(|(key, _)| key.as_str());
            keys.flat_map(|key| {
                under(
                    &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                    &before[key],
                    &after[key],
                )
            })
            .collect()
        }
        (Value::List(old), Value::List(new)) if pointer == "/webhooks" && old.len() == new.len() => {
            let changed = old.iter().zip(new.iter()).enumerate().filter(|(_, (old, new))| old != new);
            let each = changed.flat_map(|(at, (old, new))| {
                let test = operation("test", &format!("{pointer}/{at}/name"), &old["name"]);
                [test].into_iter().chain(under(&format!("{pointer}/{at}"), old, new))
            });
            each.collect()
        }
        _ => vec![operation("add", pointer, after)],
    }
}
