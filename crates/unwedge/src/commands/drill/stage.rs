//! Turns the loaded input into the lab's. Only facts cross over, never a verdict: the objects, what
//! profiles say that programs do at run time, and what the platform runs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use unwedge_core::Analysis;
use unwedge_core::cluster::{Cluster, Input, Installer, Registration, Settings, Workload, WorkloadId};
use unwedge_core::installer::{Action, Procedure, Step};
use unwedge_core::model::{Object, ObjectId, Origin};
use unwedge_core::profile::Capability;
use unwedge_core::scenario::Scenario;
use unwedge_lab as lab;

use super::engines::{self, FindProgram};

/// Base64 of `{}`, which also passes as a registry's credentials. The real values were never loaded.
const SECRET_FILLER: &str = "e30=";

pub(super) fn lab_id(id: &ObjectId) -> lab::ObjectId {
    lab::ObjectId::new(&id.kind, &id.namespace, &id.name)
}

/// Whether `scenario` is staged with the real Helm.
pub(super) fn takes_helm(input: &Input, scenario: Scenario) -> bool {
    input.settings.installer == Some(Installer::Helm)
        && !input.settings.is_gitops()
        && matches!(scenario, Scenario::Install | Scenario::Upgrade)
}

/// The input, with its installer or that one's steps if `scenario` takes any. `helm` is the program, if it does.
pub(super) fn lab_input(
    analysis: &Analysis,
    scenario: Scenario,
    helm: Option<&Path>,
    find: FindProgram,
) -> lab::Input {
    let (mut input, given) = (one_version(analysis), analysis.input());
    if matches!(scenario, Scenario::Install | Scenario::Reinstall) {
        // In an empty cluster nobody waits for what it creates itself.
        for (_, workload) in analysis.cluster().workloads().filter(|(_, it)| !it.programs.is_empty()) {
            let own: Vec<_> = workload.programs.iter().flat_map(|it| &it.creates).map(lab_id).collect();
            input.program(lab_id(&workload.object.id)).needs.retain(|id| !own.contains(id));
        }
    }
    let installed = |input: lab::Input, analysis: &Analysis, procedure: Procedure| match helm {
        Some(program) => input.installed_as(release(analysis, program)),
        None => input.in_steps(steps(analysis.cluster(), &procedure)),
    };
    let mut input = match (scenario, analysis.upgrade_steps().zip(given.previous.as_ref())) {
        (Scenario::Install | Scenario::Reinstall, _) => installed(input, analysis, analysis.install_steps()),
        (Scenario::Upgrade, Some((procedure, previous))) => {
            let in_crds_folder = given.settings.before.in_crds_folder.clone();
            let before = Analysis::new(&Input::new(
                previous.to_vec(),
                Settings { in_crds_folder, ..given.settings.clone() },
            ));
            let mut running = installed(one_version(&before), &before, before.install_steps());
            engines::describe(before.cluster(), &mut running, find);
            installed(input.replacing(running), analysis, procedure)
        }
        _ => input,
    };
    engines::describe(analysis.cluster(), &mut input, find);
    input
}

/// The chart as it was rendered, so that Helm never gets the value of a Secret.
fn release(analysis: &Analysis, program: &Path) -> lab::Release {
    let (cluster, settings) = (analysis.cluster(), &analysis.input().settings);
    let objects = analysis.input().objects.iter().filter(|object| !object.id.is_core("Node"));
    let crds = settings.in_crds_folder.iter().map(|id| id.name.to_string()).collect();
    lab::Release {
        installer: lab::Installer::Helm { program: program.into(), waits: settings.helm_waits, crds },
        namespace: objects.clone().next().map_or("default", |object| &object.default_namespace).into(),
        objects: objects.map(|object| as_applied(cluster, object)).collect(),
    }
}

fn steps(cluster: &Cluster, procedure: &Procedure) -> Vec<lab::Step> {
    let operation = |(action, object): &(Action, Arc<Object>)| match action {
        Action::Apply | Action::Repeat if procedure.retries => {
            lab::Operation::Apply(as_applied(cluster, object))
        }
        Action::Apply | Action::Repeat => lab::Operation::ApplyOnce(as_applied(cluster, object)),
        Action::Recreate => lab::Operation::Recreate(as_applied(cluster, object)),
        Action::Delete => lab::Operation::Delete(to_json(object)),
    };
    let of_step = |step: &Step| lab::Step {
        operations: step.writes.iter().map(operation).collect(),
        awaits: step.awaited.workloads.iter().map(|id| lab_id(&cluster[*id].object.id)).collect(),
    };
    let record =
        |status| procedure.record_namespace.as_deref().map(|namespace| release_record(namespace, status));
    record("pending")
        .into_iter()
        .chain(procedure.steps.iter().map(of_step))
        .chain(record("deployed"))
        .collect()
}

/// Helm's write to its record of a release.
fn release_record(namespace: &str, status: &str) -> lab::Step {
    let labels = json!({"owner": "helm", "name": "drill", "status": status, "version": "1"});
    let metadata = json!({"namespace": namespace, "name": "sh.helm.release.v1.drill.v1", "labels": labels});
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": metadata,
        "type": "helm.sh/release.v1",
        "data": {"release": SECRET_FILLER},
    });
    lab::Step { operations: vec![lab::Operation::ApplyOnce(secret)], ..lab::Step::default() }
}

fn one_version(analysis: &Analysis) -> lab::Input {
    let cluster = analysis.cluster();
    let mut objects = namespaces_made_elsewhere(cluster);
    let of_platform = cluster.workloads().filter(|(_, workload)| workload.object.origin == Origin::Platform);
    objects.extend(of_platform.map(|(_, workload)| platform_workload(workload)));
    objects.extend(analysis.install_steps().applied().map(|object| as_applied(cluster, object)));
    objects.retain(|object| object["kind"] != "Node");
    objects.extend(super::machinery::nodes(cluster));
    let of_platform = cluster.settings.platform.iter().flat_map(|platform| platform.namespaces.keys());
    let platform_namespaces = of_platform.map(ToString::to_string).collect();
    let mut input = lab::Input::new(objects, "default").on_platform_with(platform_namespaces);

    for (at, workload) in cluster.workloads() {
        for profile in &workload.programs {
            let program = input.program(lab_id(&workload.object.id));
            program.needs.extend(profile.needs.iter().map(lab_id));
            let labels = profile.pod_labels.entries().iter();
            program.pod_labels.extend(labels.map(|(key, value)| (key.to_string(), value.str().to_owned())));
            let others = profile.registers.iter().filter(|object| object.webhooks().is_empty());
            program.applies.extend(others.map(|object| to_json(object)));
        }
        let registered = cluster
            .all_webhooks()
            .map(|(_, webhook)| webhook)
            .filter(|webhook| webhook.registration == Registration::RunTime(at));
        let mut configurations: Vec<_> = registered.map(|webhook| &webhook.configuration).collect();
        configurations.dedup_by_key(|configuration| &configuration.id);
        for configuration in configurations {
            let mut configuration = to_json(configuration);
            if engines::engine_of(workload).is_some() {
                engines::name_paths(&mut configuration);
            }
            input.program(lab_id(&workload.object.id)).applies.push(configuration);
        }
    }
    super::machinery::describe(cluster, &mut input);
    for (secret, issuer) in issued_secrets(cluster) {
        let metadata = json!({"namespace": secret.namespace, "name": secret.name});
        let program = input.program(lab_id(&cluster[issuer].object.id));
        program.applies.insert(0, json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}));
    }
    input
}

/// The Secrets that pods mount and the input lacks, each with the workload that would write it.
fn issued_secrets(cluster: &Cluster) -> BTreeSet<(ObjectId, WorkloadId)> {
    let needed = cluster.workloads().flat_map(|(_, workload)| workload.needs()).cloned();
    let absent = needed.filter(|id| id.is_core("Secret") && !cluster.applied.contains_key(id));
    absent.filter_map(|secret| Some((secret.clone(), cluster.issuance(&secret)?.issuer?))).collect()
}

/// An object as the platform and the configuration file leave it.
fn as_applied(cluster: &Cluster, object: &Object) -> Value {
    let shipped = cluster
        .all_webhooks()
        .map(|(_, webhook)| webhook)
        .filter(|webhook| matches!(webhook.registration, Registration::Applied | Registration::Shipped));
    let narrowed =
        shipped.map(|webhook| &webhook.configuration).find(|configuration| configuration.id == object.id);
    let mut json = to_json(narrowed.map_or(object, |configuration| configuration));
    if object.id.is_core("Namespace") {
        json["metadata"]["labels"] = cluster.namespace_labels(&object.id.name).to_json();
    }
    json
}

fn to_json(object: &Object) -> Value {
    let mut json = object.body.to_json();
    if !object.id.namespace.is_empty()
        && let Some(Value::Object(metadata)) = json.get_mut("metadata")
    {
        metadata.insert("namespace".into(), object.id.namespace.as_str().into());
    }
    if object.id.is_core("Secret")
        && let Some(Value::Object(data)) = json.get_mut("data")
    {
        data.values_mut().for_each(|value| *value = SECRET_FILLER.into());
    }
    json
}

/// The namespaces whose labels come from the platform or the configuration file alone.
fn namespaces_made_elsewhere(cluster: &Cluster) -> Vec<Value> {
    let of_platform = cluster.settings.platform.iter().flat_map(|platform| platform.namespaces.keys());
    let names: BTreeSet<_> = of_platform.chain(cluster.settings.namespace_labels.keys()).collect();
    let undeclared =
        names.into_iter().filter(|name| !cluster.applied.contains_key(&ObjectId::namespace(name)));
    let namespace = |name: &str| {
        let metadata = json!({"name": name, "labels": cluster.namespace_labels(name).to_json()});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    };
    undeclared.map(|name| namespace(name)).collect()
}

/// One of the platform's system workloads, completed so that a server takes it.
fn platform_workload(workload: &Workload) -> Value {
    let mut json = to_json(&workload.object);
    let own_label = json!({"unwedge.invalid/workload": workload.object.id.name});
    let template = &mut json["spec"]["template"];
    template["metadata"]["labels"]["unwedge.invalid/workload"] = workload.object.id.name.as_str().into();
    template["spec"]["containers"][0]["image"] = "system".into();
    if workload.provides.contains(&Capability::Network) {
        template["spec"]["volumes"] = json!([{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}]);
    }
    json["spec"]["selector"] = json!({"matchLabels": own_label});
    json
}
