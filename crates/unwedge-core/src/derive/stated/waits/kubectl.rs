//! The objects that `kubectl`, or a tool with its arguments, is told to wait for.

use super::Probe;
use super::options::Arguments;
use crate::cluster::Awaited;
use crate::shell::{Behaviour, is_known};

const WITH_VALUE: &str = "n namespace l selector o output for timeout context kubeconfig request-timeout f";

pub(super) fn probe(words: &[String], home: &str) -> Option<Probe> {
    let arguments = Arguments::read(words, WITH_VALUE);
    if arguments.has("context kubeconfig A all-namespaces") {
        return None;
    }
    let asks_that_it_runs = |condition: &str| {
        !matches!(condition, "delete" | "create") && !condition.to_lowercase().ends_with("=false")
    };
    let (targets, otherwise) = match &arguments.operands[..] {
        ["wait", targets @ ..] if arguments.value("for").is_some_and(asks_that_it_runs) => {
            (targets, Behaviour::Fails)
        }
        ["rollout", "status", targets @ ..] if arguments.value("watch") != Some("false") => {
            (targets, Behaviour::Fails)
        }
        ["get", targets @ ..] if arguments.value("o output").is_some_and(|it| it.contains(".status.")) => {
            (targets, Behaviour::Silent)
        }
        _ => return None,
    };
    // A Service's own status says nothing of its pods.
    let awaited = awaited(&arguments, targets, home)
        .into_iter()
        .filter(|it| !matches!(it, Awaited::Object { kind, .. } if kind == "Service"));
    Some(Probe { otherwise, ..Probe::failing_without(awaited) })
}

/// <https://github.com/groundnuty/k8s-wait-for>, whose kinds may end in `-we` or `-wr`.
pub(super) fn k8s_wait_for(words: &[String], home: &str) -> Option<Probe> {
    let arguments = Arguments::read(words, WITH_VALUE);
    let (kind, names) = arguments.operands.split_first()?;
    let targets = [&[kind.split('-').next()?], names].concat();
    Some(Probe::failing_without(awaited(&arguments, &targets, home)))
}

/// `targets` are `KIND NAME…`, `KIND/NAME…`, or a kind beside a selector.
fn awaited(arguments: &Arguments<'_>, targets: &[&str], home: &str) -> Vec<Awaited> {
    let namespace = arguments.value("n namespace").unwrap_or(home);
    let object = |(kind, name): (&str, &str)| {
        is_known(name).then_some(Awaited::Object {
            kind: kind_called(kind)?.into(),
            namespace: namespace.into(),
            name: name.into(),
        })
    };
    match (targets, arguments.value("l selector")) {
        _ if !is_known(namespace) => Vec::new(),
        ([kind], Some(selector)) if is_known(selector) => {
            let selection = |kind: &str| Awaited::Selection {
                kind: kind.into(),
                namespace: namespace.into(),
                selector: selector.into(),
            };
            Vec::from_iter(kind_called(kind).map(selection))
        }
        ([kind, names @ ..], None) if !kind.contains('/') => {
            names.iter().filter_map(|name| object((kind, name))).collect()
        }
        _ => targets.iter().filter_map(|target| object(target.split_once('/')?)).collect(),
    }
}

fn kind_called(word: &str) -> Option<&'static str> {
    Some(match word.split('.').next()?.to_lowercase().as_str() {
        "job" | "jobs" => "Job",
        "deploy" | "deployment" | "deployments" => "Deployment",
        "sts" | "statefulset" | "statefulsets" => "StatefulSet",
        "ds" | "daemonset" | "daemonsets" => "DaemonSet",
        "po" | "pod" | "pods" => "Pod",
        "svc" | "service" | "services" => "Service",
        _ => return None,
    })
}
