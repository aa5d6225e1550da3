//! Reads what a container shows of its program: image, version, arguments, flags and environment.

use std::sync::Arc;

use super::{Match, Profiles, ProgramProfile};
use crate::cel::Bindings;
use crate::map;
use crate::value::{Text, Value};

impl Profiles {
    /// The profiles of the programs in `containers`, each with the first container that runs it.
    pub(crate) fn matching(&self, containers: &[Value]) -> Vec<(&Arc<ProgramProfile>, usize)> {
        let shown: Vec<(&str, &[Value])> =
            containers.iter().map(|it| (split_image(it["image"].str()).0, it["env"].items())).collect();
        let first = |wanted: &Match| shown.iter().position(|(path, env)| wanted.fits(path, env));
        self.programs.iter().filter_map(|profile| Some((profile, first(&profile.matches)?))).collect()
    }
}

impl Match {
    fn fits(&self, image_path: &str, env: &[Value]) -> bool {
        let ends_in = |end: &Text| {
            image_path.strip_suffix(end.as_str()).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let is_set = |name: &Text| env.iter().any(|variable| variable["name"].str() == name);
        self.images.iter().any(ends_in) || (!self.env.is_empty() && self.env.iter().all(is_set))
    }
}

/// The variables through which a profile reads `container`.
pub(super) fn variables(container: &Value, namespace: &str) -> Bindings {
    let environment = environment(container, namespace);
    let arguments = arguments(container, &environment);
    Bindings::default()
        .with("ns", namespace)
        .with("version", version_number(split_image(container["image"].str()).1))
        .with("flags", flags(&arguments))
        .with("args", arguments.into_iter().collect::<Value>())
        .with("env", environment)
}

/// An image's path and tag. `ko` ends a path with a dash and 32 hexadecimal digits, which are dropped.
fn split_image(image: &str) -> (&str, &str) {
    let image = image.split('@').next().unwrap_or_default();
    let (path, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, ""));
    let unhashed = path
        .rsplit_once('-')
        .filter(|(_, end)| end.len() == 32 && end.bytes().all(|it| it.is_ascii_hexdigit()));
    (unhashed.map_or(path, |(path, _)| path), tag)
}

/// 1.6.3 as 1006003, so that profiles compare numbers; 0 where the tag is no release.
fn version_number(tag: &str) -> i64 {
    let parts =
        tag.trim_start_matches('v').split(['.', '-', '+']).take(3).map_while(|part| part.parse::<u16>().ok());
    match parts.map(i64::from).collect::<Vec<_>>().as_slice() {
        [major, minor] => (major * 1000 + minor) * 1000,
        [major, minor, patch] => (major * 1000 + minor) * 1000 + patch,
        _ => 0,
    }
}

fn environment(container: &Value, namespace: &str) -> Value {
    Value::map(container["env"].items().iter().map(|variable| {
        let is_namespace = variable["valueFrom"]["fieldRef"]["fieldPath"].str() == "metadata.namespace";
        (
            variable["name"].str().into(),
            if is_namespace { namespace.into() } else { variable["value"].clone() },
        )
    }))
}

fn arguments(container: &Value, environment: &Value) -> Vec<String> {
    let expand = |argument: &Value| {
        let variables = environment.entries().iter().filter(|_| argument.str().contains("$("));
        variables.fold(argument.str().to_owned(), |text, (name, value)| {
            text.replace(&format!("$({name})"), value.str())
        })
    };
    container["command"].items().iter().chain(container["args"].items()).map(expand).collect()
}

/// Reads `--name=value`, `--name value` and a bare `--name`, with one dash or two. The last one wins.
fn flags(arguments: &[String]) -> Value {
    arguments.iter().enumerate().filter(|(_, argument)| argument.starts_with('-')).fold(
        map! {},
        |flags, (at, flag)| {
            let following =
                arguments.get(at + 1).filter(|next| !next.starts_with('-')).map_or("true", String::as_str);
            let flag = flag.trim_start_matches('-');
            let (name, value) = flag.split_once('=').unwrap_or((flag, following));
            flags.with(name, value)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_path_and_version_from_an_image() {
        let cases = [
            ("example.com:5000/a/b:v1.6.3", "example.com:5000/a/b", 1_006_003),
            ("example.com:5000/a/b", "example.com:5000/a/b", 0),
            ("a/b:0.19-rc1@sha256:00", "a/b", 19_000),
            ("a/b:latest", "a/b", 0),
            ("ko://example.com/cmd/webhook", "ko://example.com/cmd/webhook", 0),
            ("a/webhook-0123456789abcdef0123456789abcdef:v0.0.0", "a/webhook", 0),
        ];
        for (image, path, version) in cases {
            let (found, tag) = split_image(image);
            assert_eq!((found, version_number(tag)), (path, version), "{image}");
        }
    }
}
