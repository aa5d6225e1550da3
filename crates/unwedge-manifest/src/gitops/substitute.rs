//! Flux's `${name}` and `${name:=default}`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub(super) type Variables = BTreeMap<String, String>;

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute: disabled";

/// kustomize's output with the variables filled in, except in objects that opt out.
pub(super) fn stream(text: &str, variables: &Variables) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$\$|\$\{([A-Za-z_][A-Za-z0-9_]*)(?::?[=-]([^}]*))?\}").expect("the pattern is valid")
    });
    let value = |found: &Captures<'_>| match found.get(1) {
        None => "$".to_owned(),
        Some(name) => {
            let set =
                variables.get(name.as_str()).filter(|value| !value.is_empty()).map(|it| it.replace('\n', ""));
            set.or(found.get(2).map(|default| default.as_str().to_owned())).unwrap_or_default()
        }
    };
    let documents = text.split_inclusive("\n---\n");
    documents
        .map(|it| if it.contains(OPT_OUT) { it.into() } else { VARIABLE.replace_all(it, &value) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_filled_in_as_flux_does() {
        let variables = Variables::from([("a".into(), "1".into())]);
        assert_eq!(stream("${a} ${a:=2} ${b:=3} ${b}. $${a} $a", &variables), "1 1 3 . ${a} $a");
        let opted_out = format!("{OPT_OUT}\nk: ${{a}}\n---\n");
        assert_eq!(stream(&format!("{opted_out}k: ${{a}}"), &variables), format!("{opted_out}k: 1"));
    }
}
