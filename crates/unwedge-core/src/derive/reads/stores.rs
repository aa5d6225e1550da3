//! Stores and issuers come in dozens of forms, all of which name their server and their credentials alike.

use crate::model::Address;
use crate::value::Value;

/// The fields in which they give their server's address.
const ADDRESS_FIELDS: [&str; 8] =
    ["server", "address", "url", "host", "connectHost", "hostAPI", "apiURL", "endpoint"];

/// The addresses in the `spec` of a store.
pub(in crate::derive) fn addresses(spec: &Value) -> Vec<&str> {
    let fields = flattened(spec).into_iter().filter(|(key, _)| ADDRESS_FIELDS.contains(key));
    fields.filter_map(|(_, value)| value.as_str()).collect()
}

/// The Secrets with which it is reached: each one's namespace, if that is given, and its name.
pub(in crate::derive) fn secrets(spec: &Value) -> Vec<(Option<&str>, &str)> {
    let mut secrets = Vec::new();
    for (key, value) in flattened(spec) {
        let name = if is_reference(key) { &value["name"] } else { value };
        if let Some(name) = name.as_str().filter(|_| is_reference(key) || key == "secretName") {
            secrets.push((value["namespace"].as_str(), name));
        }
    }
    secrets
}

/// An ACME issuer makes the Secret for its own private key.
fn is_reference(key: &str) -> bool {
    key.to_lowercase().ends_with("secretref") && key != "privateKeySecretRef"
}

fn flattened(value: &Value) -> Vec<(&str, &Value)> {
    let each =
        value.entries().iter().map(|(key, inner)| [vec![(key.as_str(), inner)], flattened(inner)].concat());
    each.flatten().collect()
}

/// Only those fields of `value`, which stands under the key `parent`.
pub(super) fn cut(parent: &str, value: &Value) -> Value {
    let names_secret =
        |key: &str| key == "secretName" || (is_reference(parent) && matches!(key, "name" | "namespace"));
    let kept = value.entries().iter().filter_map(|(key, value)| {
        let value = match value.as_str() {
            None => Some(cut(key, value)).filter(|inner| !inner.entries().is_empty())?,
            Some(address) if ADDRESS_FIELDS.contains(&key.as_str()) => {
                Address::parse(address).without_credentials()?.into()
            }
            Some(_) if names_secret(key) => value.clone(),
            Some(_) => return None,
        };
        Some((key.clone(), value))
    });
    Value::map(kept)
}
