//! The functions that policy engines add to CEL, and that look nothing up: on images, and on the names of accounts.

use std::sync::LazyLock;

use regex::Regex;

use super::Stop;
use super::val::{Outcome, data};
use crate::map;
use crate::value::{Value, text};

const DOCKER_HUB: &str = "index.docker.io";

/// Registry, repository, tag and digest: <https://pkg.go.dev/github.com/google/go-containerregistry/pkg/name>
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?-u)^(?:(localhost|[\w-]*[.:][\w.:-]*)/)?([a-z0-9_./-]{2,255})(?::([\w.-]{1,128}))?(?:@(sha256:[0-9a-f]{64}))?$",
    )
    .expect("the pattern is valid")
});

pub(super) fn call(function: &str, values: &[&Value]) -> Option<Outcome> {
    Some(match (function, values) {
        ("image" | "parseImageReference", [Value::Text(reference)]) => image(reference)
            .ok_or_else(|| Stop::error(text!("could not parse reference: {reference}")))
            .and_then(data),
        ("isImage", [Value::Text(reference)]) => data(image(reference).is_some()),
        ("registry" | "repository" | "identifier" | "tag" | "digest" | "containsDigest", [image]) => {
            data(image.get(function)?)
        }
        ("parseServiceAccount" | "user.parseServiceAccount", [Value::Text(user)]) => {
            let account = user.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'));
            let (namespace, name) = account.unwrap_or_default();
            data(map! { "Namespace" => namespace, "Name" => name })
        }
        _ => return None,
    })
}

/// What each method of an image gives. As a map, it can be kept in lists and variables.
fn image(reference: &str) -> Option<Value> {
    let parts = REFERENCE.captures(reference)?;
    let [registry, repository, tag, digest] =
        [1, 2, 3, 4].map(|at| parts.get(at).map_or("", |it| it.as_str()));
    let registry = if matches!(registry, "" | "docker.io") { DOCKER_HUB } else { registry };
    let is_official = registry == DOCKER_HUB && !repository.contains('/');
    let tag = match (tag, digest) {
        ("", "") => "latest",
        (tag, "") => tag,
        _ => "",
    };
    Some(map! {
        "registry" => registry,
        "repository" => if is_official { text!("library/{repository}") } else { repository.into() },
        "identifier" => if digest.is_empty() { tag } else { digest },
        "tag" => tag,
        "digest" => digest,
        "containsDigest" => !digest.is_empty(),
    })
}
