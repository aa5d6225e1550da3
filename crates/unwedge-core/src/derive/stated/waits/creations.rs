//! The Secrets and ConfigMaps that a container's script creates, and that others can only wait for.

use super::files::Files;
use super::options::Arguments;
use super::{command_field, may_wait, tools};
use crate::cluster::{Basis, Cluster, Issuance};
use crate::derive::claim::{About, Claim, What};
use crate::model::{CommandLine, ObjectId};
use crate::shell::{self, Behaviour, Machine, Variables, is_known, program_name};

const WITH_VALUE: &str =
    "n namespace o output context kubeconfig type from-literal from-file from-env-file cert key";

/// A container in which every command may succeed or fail.
struct Witness<'a> {
    files: Files<'a>,
    namespace: &'a str,
    created: Vec<ObjectId>,
}

/// A live cluster shows by itself which objects it has.
pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, workload) in cluster.workloads().filter(|(_, it)| it.pods > 0 && !it.object.is_from_server()) {
        let namespace = &workload.object.id.namespace;
        for container in workload.template.all_containers() {
            let files = Files::new(cluster, workload, container);
            if !may_wait(container, &files) {
                continue;
            }
            let mut witness = Witness { files, namespace, created: Vec::new() };
            let environment = witness.files.environment();
            let line =
                CommandLine::of(container.body, |name| environment.variables.get(name).map(String::as_str));
            shell::follow(&[tools::entry_point(container), line.words].concat(), &environment, &mut witness);

            let account = (namespace.clone(), workload.template.service_account.clone());
            let issuance = Issuance { issuer: Some(id), account, is_copy: true, ..Issuance::default() };
            let is_new =
                |made: &ObjectId| !cluster.objects.contains_key(made) && !workload.needs().contains(made);
            claims.extend(witness.created.into_iter().filter(is_new).map(|made| Claim {
                about: About::Object(made),
                what: What::IsIssued(Box::new(issuance.clone())),
                site: Some(workload.site(&command_field(container))),
                basis: Basis::Stated,
            }));
        }
    }
    claims
}

/// What `kubectl` is told to create. With `--dry-run`, its output is taken to be applied.
fn created(words: &[String], home: &str) -> Option<ObjectId> {
    let arguments = Arguments::read(words, WITH_VALUE);
    let (kind, name) = match arguments.operands[..] {
        ["create", "secret", "generic" | "tls" | "docker-registry", name, ..] => ("Secret", name),
        ["create", "configmap" | "cm", name, ..] => ("ConfigMap", name),
        _ => return None,
    };
    let namespace = arguments.value("n namespace").unwrap_or(home);
    let is_here = is_known(name) && is_known(namespace) && !arguments.has("context kubeconfig");
    is_here.then(|| ObjectId::of(kind, namespace, name))
}

impl Machine for Witness<'_> {
    fn file(&mut self, path: &str) -> Option<String> {
        self.files.content(path).map(str::to_owned)
    }

    fn run(&mut self, words: &[String], _: &Variables) -> Behaviour {
        if matches!(program_name(&words[0]), "kubectl" | "oc") {
            self.created.extend(created(&words[1..], self.namespace));
        }
        Behaviour::Unknown
    }

    fn connect(&mut self, _: &str, _: &str) -> Behaviour {
        Behaviour::Unknown
    }
}
