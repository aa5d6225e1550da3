//! Which policies each of Kyverno's webhooks applies.
//!
//! A path is Kyverno's own, such as `/validate/fail`, or the webhook's name, such as `/validate.kyverno.svc-fail`.

use serde_json::Value;

use super::{fails_closed, is_cel};
use crate::engine::Stage;
use crate::object::Fields;

fn first_word(path: &str) -> &str {
    path.trim_start_matches('/').split(['/', '.']).next().unwrap_or_default()
}

pub(in crate::engine) fn stage_at(path: &str) -> Option<Stage> {
    match first_word(path) {
        "mutate" | "mpol" | "nmpol" => Some(Stage::Mutating),
        "validate" | "vpol" | "nvpol" | "ivpol" | "nivpol" => Some(Stage::Validating),
        _ => None,
    }
}

pub(in crate::engine) fn applies_at(path: &str, policy: &Value, webhooks: &[String]) -> bool {
    let kinds: &[&str] = match first_word(path) {
        "mpol" => &["MutatingPolicy"],
        "nmpol" => &["NamespacedMutatingPolicy"],
        "vpol" => &["ValidatingPolicy"],
        "nvpol" => &["NamespacedValidatingPolicy"],
        "ivpol" | "nivpol" => &["ImageValidatingPolicy", "NamespacedImageValidatingPolicy"],
        _ => &["ClusterPolicy", "Policy"],
    };
    if !kinds.contains(&policy.kind()) {
        return false;
    }
    if is_cel(policy) && !path.contains(".kyverno.svc") {
        return path.split('/').skip(2).any(|name| name == policy.name());
    }
    let path = path.replace('/', "-");
    let own_ending = match policy.namespace() {
        "" => format!("-finegrained-{}", policy.name()),
        namespace => format!("-finegrained-{namespace}-{}", policy.name()),
    };
    if path.contains("-finegrained-") || webhooks.iter().any(|name| name.ends_with(&own_ending)) {
        return path.ends_with(&own_ending);
    }
    // An installation that always fails open has no webhook of the other sort.
    let has_both = webhooks.iter().any(|name| name.contains(".kyverno.svc-fail"));
    match (path.contains("-fail"), path.contains("-ignore")) {
        (true, _) => fails_closed(policy),
        (_, true) => !fails_closed(policy) || !has_both,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_policy_is_applied_by_one_webhook() {
        let webhooks =
            ["validate.kyverno.svc-fail", "validate.kyverno.svc-fail-finegrained-own"].map(String::from);
        let cases = [
            ("/validate/fail", "shared", "Fail", true),
            ("/validate.kyverno.svc-fail", "shared", "Fail", true),
            ("/validate.kyverno.svc-fail", "shared", "Ignore", false),
            ("/validate/ignore", "shared", "Fail", false),
            ("/validate/fail", "own", "Fail", false),
            ("/validate/fail/finegrained/own", "own", "Fail", true),
            ("/validate/fail/finegrained/own", "shared", "Fail", false),
            ("/vpol.validate.kyverno.svc-fail", "shared", "Fail", false),
        ];
        for (path, name, on_failure, expected) in cases {
            let policy = json!({
                "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name},
                "spec": {"failurePolicy": on_failure},
            });
            assert_eq!(applies_at(path, &policy, &webhooks), expected, "{path} {name} {on_failure}");
        }
    }
}
