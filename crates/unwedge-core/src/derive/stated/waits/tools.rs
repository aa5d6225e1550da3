//! Tools that are there to wait.

use indexmap::IndexSet;

use super::clients::answer;
use super::options::Arguments;
use super::{Probe, kubectl};
use crate::cluster::Awaited;
use crate::model::Container;
use crate::shell::Behaviour;

/// The name of each image whose entry point is a tool, and that tool.
const ENTRY_POINTS: [(&str, &str); 7] = [
    ("kubectl", "kubectl"),
    ("k8s-wait-for", "wait_for.sh"),
    ("dockerize", "dockerize"),
    ("wait4x", "wait4x"),
    ("wait-for-it", "wait-for-it"),
    ("wait-on", "wait-on"),
    ("curl", "curl"),
];

/// What the image of `container` puts before its arguments, if that is known and not overridden.
pub(super) fn entry_point(container: Container<'_>) -> Vec<String> {
    let found = ENTRY_POINTS.iter().find(|(image, _)| *image == container.image().name());
    let first = container.body["args"].items().first().map(|it| it.str());
    match found {
        // Some of these images run their first argument, if that is a program.
        Some((_, tool))
            if container.body["command"].is_null()
                && first.is_some_and(|it| ![tool, "sh", "/bin/sh"].contains(&it)) =>
        {
            vec![(*tool).to_owned()]
        }
        _ => Vec::new(),
    }
}

pub(super) fn is_tool(name: &str) -> bool {
    ENTRY_POINTS.iter().any(|(_, tool)| *tool == name)
        || matches!(name, "oc" | "wait-for-it.sh" | "wait-for" | "wait-for.sh")
}

/// What the tool of this name waits for, in a pod of `namespace`.
pub(super) fn probe(name: &str, words: &[String], namespace: &str) -> Option<Probe> {
    match name {
        "kubectl" | "oc" => kubectl::probe(words, namespace),
        "wait_for.sh" => kubectl::k8s_wait_for(words, namespace),
        "wait-for-it" | "wait-for-it.sh" => wait_for_it(words),
        "wait-for" | "wait-for.sh" => Some(with_addresses(Arguments::read(words, "t timeout"), |it| {
            it.operands.first().copied().into_iter().collect()
        })),
        "dockerize" => {
            let arguments = Arguments::read(
                words,
                "wait timeout template stdout stderr wait-retry-interval wait-http-header",
            );
            Some(with_addresses(arguments, |it| it.values("wait").collect()))
        }
        "wait4x" => {
            let arguments = Arguments::read(words, "t timeout i interval expect-status-code");
            (!arguments.has("v invert-check"))
                .then(|| with_addresses(arguments, |it| it.operands.iter().skip(1).copied().collect()))
        }
        "wait-on" => Some(with_addresses(Arguments::read(words, "t timeout i interval d delay"), |it| {
            it.operands.iter().map(|it| it.strip_prefix("tcp:").unwrap_or(it)).collect()
        })),
        _ => None,
    }
}

/// An address here has a port or a scheme, so that no other operand is taken for one.
fn with_addresses<'a>(arguments: Arguments<'a>, addresses: impl Fn(&Arguments<'a>) -> Vec<&'a str>) -> Probe {
    let addresses =
        addresses(&arguments).into_iter().filter(|it| it.contains(':') && !it.starts_with("file:"));
    Probe {
        then: arguments.rest.to_vec(),
        ..Probe::failing_without(addresses.filter_map(|it| answer(it, None)))
    }
}

/// It runs its command when its time is up, unless it is strict or has no time limit:
/// <https://github.com/vishnubob/wait-for-it>
fn wait_for_it(words: &[String]) -> Option<Probe> {
    let arguments = Arguments::read(words, "h host p port t timeout");
    let address = arguments.value("h host").or(arguments.operands.first().copied())?;
    let then = arguments.rest.to_vec();
    let goes_on = !then.is_empty() && !arguments.has("s strict") && arguments.value("t timeout") != Some("0");
    Some(Probe {
        awaited: Vec::from_iter(answer(address, arguments.value("p port").and_then(|it| it.parse().ok()))),
        otherwise: if goes_on { Behaviour::Runs(then.clone()) } else { Behaviour::Fails },
        then,
    })
}

/// The lists that <https://opendev.org/airship/kubernetes-entrypoint> and
/// <https://github.com/ufoscout/docker-compose-wait> take.
pub(super) fn by_variables(container: Container<'_>, home: &str) -> IndexSet<Awaited> {
    let listed = |name| {
        let entries = container.variable(name).into_iter().flat_map(|it| it["value"].str().split(','));
        entries.map(str::trim).filter(|entry| !entry.is_empty())
    };
    let mut awaited: IndexSet<Awaited> =
        listed("WAIT_HOSTS").filter_map(|address| answer(address, None)).collect();
    for (variable, kind) in [("DEPENDENCY_SERVICE", "Service"), ("DEPENDENCY_JOBS", "Job")] {
        for (namespace, name) in listed(variable).map(|entry| entry.split_once(':').unwrap_or((home, entry)))
        {
            awaited.insert(Awaited::Object {
                kind: kind.into(),
                namespace: namespace.into(),
                name: name.into(),
            });
        }
    }
    awaited
}
