//! Flux's variables: <https://github.com/fluxcd/pkg/blob/main/kustomize/kustomize_varsub.go>

use std::collections::BTreeMap;

use unwedge_core::value::{Value, yaml};

use super::envsubst::expand;
use crate::stand_in;
use crate::unread::Obstacle;

/// The label or annotation by which an object keeps its `${…}`.
pub(super) const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    pub known: BTreeMap<String, String>,
    /// Whether any other name may be set too, by a Secret whose keys are not known.
    pub is_open: bool,
}

/// What Flux may object to in kustomize's output.
#[derive(Debug, Default)]
pub(crate) struct Faults {
    /// The first use of a variable with neither a value nor a default, as a clause. Only some versions refuse that.
    pub unset: Option<String>,
    /// What every version refuses.
    pub refusal: Option<Obstacle>,
}

impl Variables {
    fn value_of(&self, name: &str) -> Option<String> {
        let known = self.known.get(name).map(|value| value.replace('\n', ""));
        known.or_else(|| self.is_open.then(|| stand_in::of(name)))
    }
}

/// kustomize's output with the variables filled in, except in objects that opt out.
pub(crate) fn stream(text: &str, variables: &Variables) -> (String, Faults) {
    let (mut result, mut faults) = (String::new(), Faults::default());
    for document in text.split_inclusive("\n---\n") {
        let object = || yaml::parse(document).unwrap_or_default();
        if document.contains(OPT_OUT) && opts_out(&object()) {
            result += document;
            continue;
        }
        let expanded = expand(document, &|name| variables.value_of(name));
        result += &expanded.text;
        if expanded.is_malformed && faults.refusal.is_none() {
            let detail =
                format!("{} has a `${{` that Flux cannot read, so it applies nothing", named(&object()));
            faults.refusal = Some(Obstacle::values(detail).of_a_part());
        }
        if let (Some(name), None) = (expanded.unset, &faults.unset) {
            let object = object();
            // In a Secret, what looks like a variable may be a part of a password.
            let variable =
                if object["kind"].str() == "Secret" { "a variable".into() } else { format!("${{{name}}}") };
            faults.unset = Some(format!("{} uses {variable}, which is not set", named(&object)));
        }
    }
    (result, faults)
}

fn opts_out(object: &Value) -> bool {
    ["labels", "annotations"].iter().any(|field| object["metadata"][*field][OPT_OUT].str() == "disabled")
}

fn named(object: &Value) -> String {
    format!("{} {}", object["kind"].str(), object["metadata"]["name"].str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables() -> Variables {
        Variables { known: BTreeMap::from([("a".into(), "1\n".into())]), is_open: false }
    }

    #[test]
    fn only_its_own_label_or_annotation_opts_an_object_out() {
        let cases = [
            (format!("metadata: {{labels: {{{OPT_OUT}: disabled}}}}"), "${a}"),
            (format!("metadata: {{annotations: {{{OPT_OUT}: 'disabled'}}}}"), "${a}"),
            (format!("metadata: {{annotations: {{{OPT_OUT}: enabled}}}}"), "1"),
            (format!("spec: {{metadata: {{labels: {{{OPT_OUT}: disabled}}}}}}"), "1"),
        ];
        for (head, value) in cases {
            let (text, _) = stream(&format!("{head}\nk: ${{a}}\n---\nk: ${{a}}"), &variables());
            assert_eq!(text, format!("{head}\nk: {value}\n---\nk: 1"));
        }
    }

    #[test]
    fn an_unset_variable_is_named_unless_it_is_in_a_secret() {
        let unset = |kind: &str, variables: &Variables| {
            stream(&format!("kind: {kind}\nmetadata: {{name: web}}\nk: x${{b}}"), variables).1.unset
        };
        assert_eq!(unset("Job", &variables()).unwrap(), "Job web uses ${b}, which is not set");
        assert_eq!(unset("Secret", &variables()).unwrap(), "Secret web uses a variable, which is not set");
        assert_eq!(unset("Job", &Variables { is_open: true, ..variables() }), None);
    }
}
