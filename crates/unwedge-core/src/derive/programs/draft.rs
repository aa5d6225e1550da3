//! Drafts a profile from the webhooks that a program has registered with a server.

use indexmap::{IndexMap, IndexSet};

use crate::cluster::{Cluster, Webhook, Workload, WorkloadId};
use crate::model::{Endpoint, NAME_LABEL, Object, ObjectId};
use crate::profile::{API_VERSION, literal, upstream_name};
use crate::value::{Path, Value, text};
use crate::{list, map};

/// Stands for the program's namespace, which may be another one elsewhere.
const HOME: &str = "${ns}";

pub(crate) fn draft_profile(cluster: &Cluster, id: &ObjectId) -> Result<Value, String> {
    let at = cluster
        .workload(id)
        .ok_or_else(|| format!("there is no workload {id}; write it as Kind/namespace/name"))?;
    let workload = &cluster[at];
    if !workload.object.is_from_server() {
        return Err(format!(
            "{id:#} is a manifest, which has registered nothing: give a snapshot, or no PATH"
        ));
    }
    let webhooks = registered_by(cluster, at);
    if webhooks.is_empty() {
        return Err(format!(
            "no webhook calls {id:#} or a workload beside it; if it has run and registers none, accept the finding \
             unknown-registrar"
        ));
    }
    let backends: IndexSet<_> = webhooks.iter().filter_map(|webhook| webhook.backend).collect();
    let services: IndexSet<&ObjectId> = backends.iter().map(|it| &cluster[*it].service).collect();
    let services = services.into_iter().filter_map(|it| cluster.objects.get(it)).map(|it| service(it));
    let others: IndexSet<_> = backends.iter().flat_map(|it| &cluster[*it].workloads).collect();
    let others = others.into_iter().filter(|it| **it != at).map(|it| outline(&cluster[*it]));

    let mut configurations: IndexMap<&ObjectId, Value> = IndexMap::new();
    for webhook in webhooks {
        let object = &webhook.configuration;
        let body = configurations.entry(&object.id).or_insert_with(|| configuration(object));
        let written = portable(object.body.at(&webhook.spec.path), &id.namespace);
        *body = body.with("webhooks", body["webhooks"].extended([written]));
    }
    let registers: Value = services.chain(others).chain(configurations.into_values()).collect();
    let image = main_container(workload)["image"].str();
    let is_taken = cluster.settings.profiles.has_program(&id.name);
    Ok(map! {
        "apiVersion" => API_VERSION,
        "kind" => "ProgramProfile",
        "name" => if is_taken { text!("{}-draft", id.name) } else { id.name.clone() },
        "source" => text!("what {image} had registered on Kubernetes {}", cluster.version),
        "match" => map! { "images" => list![upstream_name(image)] },
        "facts" => list![map! { "registers" => registers }],
    })
}

/// The webhooks that call the workload; or for an operator, which has none, those that call its namespace.
fn registered_by(cluster: &Cluster, id: WorkloadId) -> Vec<&Webhook> {
    let stored = cluster.running_webhooks().map(|(_, it)| it).filter(|it| it.configuration.is_from_server());
    let home = &cluster[id].object.id.namespace;
    let local = stored.filter(|it| it.backend.is_some_and(|it| cluster[it].service.namespace == *home));
    let (own, others): (Vec<_>, Vec<_>) =
        local.partition(|it| it.backend.is_some_and(|it| cluster[it].workloads.contains(&id)));
    if own.is_empty() { others } else { own }
}

/// A sidecar's image would also match other programs.
fn main_container(workload: &Workload) -> &Value {
    workload.main_container().map_or(&Value::Null, |container| container.body)
}

fn skeleton(object: &Object) -> Value {
    let metadata = map! { "name" => &object.id.name };
    map! { "apiVersion" => &object.body["apiVersion"], "kind" => &object.id.kind, "metadata" => metadata }
}

fn service(object: &Object) -> Value {
    let spec = &object.body["spec"];
    let port = |it: &Value| map! { "port" => &it["port"], "targetPort" => &it["targetPort"] };
    let ports: Value = spec["ports"].items().iter().map(port).collect();
    skeleton(object).with("spec", map! { "selector" => &spec["selector"], "ports" => ports })
}

/// What admission and a Service see of a workload. Its arguments and environment may be secret.
fn outline(workload: &Workload) -> Value {
    let container =
        |it: &Value| map! { "name" => &it["name"], "image" => &it["image"], "ports" => &it["ports"] };
    let spec = &workload.template.body["spec"];
    let template = map! {
        "metadata" => map! { "labels" => workload.template.labels() },
        "spec" => map! {
            "hostNetwork" => &spec["hostNetwork"],
            "tolerations" => &spec["tolerations"],
            "containers" => workload.template.containers().iter().map(container).collect::<Value>(),
        },
    };
    let own = &workload.object.body["spec"];
    let spec =
        map! { "replicas" => &own["replicas"], "selector" => &own["selector"], "template" => &template };
    let body = skeleton(&workload.object);
    literal(&if workload.object.id.kind == "Pod" { template.merged(&body) } else { body.with("spec", spec) })
}

/// A platform may read its labels and this one annotation.
fn configuration(object: &Object) -> Value {
    let opt_out = "admissions.enforcer/disabled";
    let annotations = object.annotation(opt_out).map(|value| map! { opt_out => value });
    let metadata =
        map! { "name" => &object.id.name, "labels" => object.labels(), "annotations" => annotations };
    literal(&skeleton(object).with("metadata", metadata))
}

/// A webhook without its CA or a URL's token, and with the program's namespace as a variable.
fn portable(webhook: &Value, home: &str) -> Value {
    let client = &webhook["clientConfig"];
    let client = match client["url"].as_str().map(Endpoint::from_url) {
        Some(Endpoint::Service(service, port)) => {
            map! { "service" => map! { "name" => service.name, "namespace" => HOME, "port" => port } }
        }
        Some(Endpoint::Host(host, port)) => map! { "url" => text!("https://{host}:{port}") },
        None => map! { "service" => literal(&client["service"]).with("namespace", HOME) },
    };
    let at_home = |term: &Value| {
        let name = |it: &Value| if it.str() == home { HOME.into() } else { it.clone() };
        match term["key"].str() {
            NAME_LABEL if !home.starts_with("kube-") => term
                .with("values", term.get("values").map(|it| it.items().iter().map(name).collect::<Value>())),
            _ => term.clone(),
        }
    };
    let (webhook, terms) =
        (literal(webhook).with("clientConfig", client), Path::of("namespaceSelector.matchExpressions"));
    match webhook.at(&terms).items() {
        [] => webhook.clone(),
        written => webhook.with_at(&terms, written.iter().map(at_home).collect::<Value>()),
    }
}
