//! The clusters that Argo CD knows, and which of them is checked.

use unwedge_core::finding::Reason;
use unwedge_core::map;
use unwedge_core::value::Value;

use crate::installer::context::{Context, entries_of};
use crate::installer::plan::Plan;
use crate::unread::Obstacle;

pub(super) const OWN_NAME: &str = "in-cluster";
pub(super) const OWN_SERVER: &str = "https://kubernetes.default.svc";

/// The `name`, `server`, `project` and `metadata` of each cluster that a Secret or the user describes.
/// `take` gets each of those values that only a Secret knows.
pub(super) fn clusters(context: &Context<'_>, take: impl Fn(&str)) -> Vec<Value> {
    const TYPE: &str = "argocd.argoproj.io/secret-type";
    let secrets = context
        .of_kind("Secret")
        .map(|it| &it.body)
        .filter(|it| it["metadata"]["labels"][TYPE].str() == "cluster");
    let of_secret = |secret: &Value| {
        let (entries, metadata) = (entries_of(secret), &secret["metadata"]);
        let entry = |key| entries.get(key).map_or("", String::as_str);
        let is_known = |value: &str| value == OWN_NAME || value == OWN_SERVER || value == "default";
        let in_the_clear =
            map! { "name" => &metadata["name"], "labels" => &metadata["labels"] }.to_json().to_string();
        for value in ["name", "server", "project"].map(entry) {
            if !is_known(value) && !in_the_clear.contains(value) {
                take(value);
            }
        }
        let metadata = map! { "labels" => &metadata["labels"], "annotations" => &metadata["annotations"] };
        map! { "name" => entry("name"), "server" => entry("server"), "project" => entry("project"), "metadata" => metadata }
    };
    let mut clusters: Vec<Value> = secrets.map(of_secret).collect();
    if let Some(metadata) = &context.options.cluster_metadata {
        let name = context.options.destination.as_deref().unwrap_or(OWN_NAME);
        let metadata = metadata.with("labels", metadata["labels"].with(TYPE, "cluster"));
        clusters.retain(|it| it["name"].str() != name && it["server"].str() != name);
        let server = if name == OWN_NAME { OWN_SERVER } else { name };
        clusters.push(map! { "name" => name, "server" => server, "project" => "", "metadata" => metadata });
    }
    clusters
}

/// One name for a cluster, whether it is called by its name or by its address.
fn canonical<'a>(written: &'a str, clusters: &'a [Value]) -> &'a str {
    let server =
        clusters.iter().find(|it| it["name"].str() == written).map_or(written, |it| it["server"].str());
    if server.is_empty() || server.starts_with(OWN_SERVER) { OWN_NAME } else { server }
}

fn written(spec: &Value) -> &str {
    spec["destination"]["name"]
        .as_str()
        .filter(|it| !it.is_empty())
        .unwrap_or(spec["destination"]["server"].str())
}

/// The address of the Application's cluster, if it is known.
pub(super) fn server(context: &Context<'_>) -> Option<String> {
    let written = written(context.spec());
    if written.contains("://") {
        return Some(written.to_owned());
    }
    match canonical(written, &clusters(context, |_| ())) {
        OWN_NAME => Some(OWN_SERVER.to_owned()),
        server => server.contains("://").then(|| server.to_owned()),
    }
}

/// Applications for different clusters are never merged. One for a cluster that is checked too gets an empty plan.
pub(super) fn plan_if_elsewhere(context: &Context<'_>) -> Result<Option<Plan>, Obstacle> {
    // The usual case needs no search for the clusters' Secrets.
    if context.options.destination.is_none() && written(context.spec()) == OWN_SERVER {
        return Ok(None);
    }
    let (clusters, options) = (clusters(context, |_| ()), context.options);
    let own = canonical(written(context.spec()), &clusters);
    let is_for = |wanted: &Option<String>| own == canonical(wanted.as_deref().unwrap_or(OWN_NAME), &clusters);
    let mut applications =
        context.of_kind("Application").filter(|it| it.body["apiVersion"].str().starts_with("argoproj.io/"));
    if is_for(&options.destination) {
        Ok(None)
    } else if options.other_destinations.iter().any(is_for) {
        Ok(Some(Plan::default()))
    } else if options.destination.is_none()
        && applications.all(|it| canonical(written(&it.body["spec"]), &clusters) == own)
    {
        Ok(None)
    } else {
        Err(Obstacle::new(
            Reason::OtherCluster,
            format!("it goes to another cluster, {}", written(context.spec())),
        ))
    }
}
