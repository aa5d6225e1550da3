//! A rule's message may quote any part of the object, and a variable or an argument may be a password.

use crate::value::{Text, Value};

/// The fields in which people keep secrets outside a Secret.
const PRIVATE_FIELDS: [&str; 5] = ["env", "args", "command", "data", "stringData"];

/// A shorter word is as likely to be part of the message itself.
const SHORTEST: usize = 6;

/// `message` with `***` for each private value of `object` that it quotes. What `policy` spells out is no secret.
pub(super) fn masked(message: &Text, object: &Value, policy: &Value) -> Text {
    let mut values = Vec::new();
    gather(object, false, &mut values);
    let parts = values.iter().flat_map(|value| value.split([' ', '\n', '=', '"', '\\']));
    let mut quoted: Vec<&str> = values
        .iter()
        .copied()
        .chain(parts)
        .filter(|it| it.len() >= SHORTEST && message.contains(it))
        .collect();
    quoted.retain(|value| !policy.mentions(value));
    quoted.sort_by_key(|value| std::cmp::Reverse(value.len()));
    quoted.into_iter().fold(message.clone(), |message, value| message.replace(value, "***").into())
}

fn gather<'a>(value: &'a Value, is_private: bool, found: &mut Vec<&'a str>) {
    found.extend(value.as_str().filter(|_| is_private));
    value.items().iter().for_each(|item| gather(item, is_private, found));
    for (key, inner) in value.entries() {
        // A variable's name, and the place that it comes from, are no values.
        let is_reference = is_private && matches!(key.as_str(), "name" | "valueFrom");
        if !is_reference {
            gather(inner, is_private || PRIVATE_FIELDS.contains(&key.as_str()), found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    #[test]
    fn masks_values_and_keeps_names() {
        let container = "{image: web-image, env: [{name: PASSWORD, value: hunter22}], args: [--token=swordfish, --verbose]}";
        let object = yaml::parse(&format!("{{spec: {{containers: [{container}]}}}}")).unwrap();
        let policy = yaml::parse("{spec: {banned: [--verbose]}}").unwrap();
        let message = "web-image has PASSWORD=hunter22, swordfish and --verbose".into();
        assert_eq!(masked(&message, &object, &policy), "web-image has PASSWORD=***, *** and --verbose");
    }
}
