//! Commands for a person to paste: the equivalent of a cut, and how to pause whoever undoes it.

use unwedge_core::cluster::{Cluster, Input};
use unwedge_core::model::{Object, ObjectId};
use unwedge_core::value::Value;

use super::Cut;
use crate::journal::between;

/// Quotes text for a POSIX shell, so that nothing from a cluster is ever run.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_./:=@,".contains(it));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// kubectl's arguments for cutting one object by hand, and for undoing that.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Commands {
    /// Makes the cut.
    pub cut: String,
    /// Undoes it.
    pub undo: String,
}

impl Commands {
    /// A pair for each object that `cuts` touch.
    pub fn of(cuts: &[Cut]) -> Vec<Self> {
        let firsts = cuts
            .iter()
            .enumerate()
            .filter(|(at, cut)| cuts[..*at].iter().all(|it| it.object.id != cut.object.id));
        let each = firsts.map(|(_, Cut { object, .. })| {
            let steps = cuts.iter().filter(|it| it.object.id == object.id).flat_map(|it| &it.steps);
            let after = steps.fold(object.body.clone(), |body, step| step.applied_to(&body));
            let patch = |from, to| {
                // As a JSON escape, CEL's quote needs no escaping for the shell.
                let json = between(from, to)
                    .into_iter()
                    .collect::<Value>()
                    .to_json()
                    .to_string()
                    .replace('\'', "\\u0027");
                let name = format!("{}/{}", object.id.kind.to_lowercase(), object.id.name);
                format!("patch {} --type=json -p {}", shell_word(&name), shell_word(&json))
            };
            Self { cut: patch(&object.body, &after), undo: patch(&after, &object.body) }
        });
        each.collect()
    }
}

/// Whoever keeps an object as it was.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// Names it in a sentence.
    pub name: String,
    /// Stops it.
    pub pause: String,
    /// Starts it again.
    pub resume: String,
}

impl Owner {
    /// Tells the owner by its tracking labels, or by the profile of the webhook's own program.
    pub fn of(object: &Object, input: &Input) -> Option<Self> {
        let tracked = object.annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
        let label = |key: &str| object.labels()[key].as_str();
        let flux = |group: &str, kind: &str| {
            let (name, namespace) = (
                label(&format!("{group}.toolkit.fluxcd.io/name"))?,
                label(&format!("{group}.toolkit.fluxcd.io/namespace"))?,
            );
            let command =
                |verb| format!("flux {verb} {kind} -n {} -- {}", shell_word(namespace), shell_word(name));
            Some(Self {
                name: format!("Flux {kind} {namespace}/{name}"),
                pause: command("suspend"),
                resume: command("resume"),
            })
        };
        (flux("helm", "helmrelease").or_else(|| flux("kustomize", "kustomization")))
            .or_else(|| tracked.or(label("argocd.argoproj.io/instance")).map(Self::argo))
            .or_else(|| Self::program(&object.id, input))
            // Argo CD before 3.0 tracks by this label, but so do many charts.
            .or_else(|| {
                label("app.kubernetes.io/instance")
                    .map(Self::argo)
                    .map(|it| Self { name: format!("perhaps {}", it.name), ..it })
            })
    }

    fn argo(application: &str) -> Self {
        let name = shell_word(&application.replace('_', "/"));
        Self {
            name: format!("Argo CD application {application}"),
            pause: format!("argocd app set --self-heal=false -- {name}"),
            resume: format!("argocd app set --self-heal -- {name}"),
        }
    }

    fn program(configuration: &ObjectId, input: &Input) -> Option<Self> {
        let cluster = Cluster::new(input);
        let backends = cluster
            .running_webhooks()
            .filter(|(_, it)| it.configuration.id == *configuration)
            .filter_map(|(_, it)| it.backend);
        let (workload, _) =
            backends.flat_map(|id| cluster.programs_of(id)).find(|(_, program)| program.reverts_edits)?;
        let id = &workload.object.id;
        let name = shell_word(&format!("{}/{}", id.kind.to_lowercase(), id.name));
        let scale =
            |replicas| format!("kubectl scale -n {} {name} --replicas={replicas}", shell_word(&id.namespace));
        Some(Self {
            name: format!("the program in {id:#}"),
            pause: scale(0),
            resume: scale(workload.template.replicas),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_word_reaches_the_command_unchanged() {
        for text in ["plain", "", "a b", "it's", "$(echo no)", "`echo no`; echo \"no\""] {
            let output = std::process::Command::new("sh")
                .arg("-c")
                .arg(format!("printf %s {}", shell_word(text)))
                .output();
            assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), text);
        }
    }
}
