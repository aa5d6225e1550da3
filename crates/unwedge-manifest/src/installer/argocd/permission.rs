//! What keeps an Application from being synced at all: its project, or another that has the same objects.
//!
//! <https://argo-cd.readthedocs.io/en/stable/user-guide/projects/>

use std::collections::HashMap;
use std::sync::Arc;

use glob::Pattern;
use unwedge_core::cluster::{Caveat, CaveatKind, Installer, Release};
use unwedge_core::model::{Object, ObjectId};
use unwedge_core::value::{Path, Value};

pub(crate) fn heed_permissions(releases: &mut [&mut Release], objects: &[Arc<Object>]) {
    let own = objects.iter().filter(|it| it.id.group == "argoproj.io");
    let own: HashMap<&ObjectId, &Object> = own.map(|object| (&object.id, &**object)).collect();
    let mut claimants: HashMap<ObjectId, usize> = HashMap::new();
    for release in releases.iter().filter(|it| it.installer == Installer::Argocd) {
        for id in release.objects.iter().filter(|id| !release.first.contains(id)) {
            *claimants.entry(id.clone()).or_default() += 1;
        }
    }
    for release in releases.iter_mut().filter(|it| it.installer == Installer::Argocd) {
        let Some(application) = release.owner.as_ref().and_then(|id| own.get(id)) else { continue };
        let halts = |field: String, path| Caveat {
            kind: CaveatKind::Halts,
            field: field.into(),
            site: application.site(Path::of(path)),
        };
        const OPTION: &str = "FailOnSharedResource=true";
        let is_shared = |id: &ObjectId| claimants.get(id).is_some_and(|count| *count > 1);
        if release.sync_options.iter().any(|it| it == OPTION) && release.objects.iter().any(is_shared) {
            release.caveats.push(halts(OPTION.into(), "spec.syncPolicy.syncOptions"));
        }
        let name = application.body["spec"]["project"].str();
        let id = ObjectId { kind: "AppProject".into(), name: name.into(), ..application.id.clone() };
        let Some(project) = own.get(&id) else { continue };
        // Argo CD makes the default project by itself.
        release.needs.extend((name != "default").then_some(id));
        // `CreateNamespace` asks for nothing where another Application has made the Namespace.
        let is_sent = |id: &&ObjectId| !release.first.contains(id) || !claimants.contains_key(id);
        let mut sent = release.objects.iter().filter(is_sent);
        if let Some(field) = sent.find_map(|id| forbidding_field(&project.body["spec"], id)) {
            release.caveats.push(halts(format!("{field} of project {name}"), "spec.project"));
        }
    }
}

fn forbidding_field(project: &Value, id: &ObjectId) -> Option<&'static str> {
    let matches = |pattern: &str, name: &str| Pattern::new(pattern).is_ok_and(|it| it.matches(name));
    let lists = |field: &str| {
        project[field].items().iter().any(|entry| {
            matches(entry["group"].str(), &id.group)
                && matches(entry["kind"].str(), &id.kind)
                && entry["name"].as_str().is_none_or(|name| matches(name, &id.name))
        })
    };
    let [allowed, denied] = match id.namespace.is_empty() {
        true => ["clusterResourceWhitelist", "clusterResourceBlacklist"],
        false => ["namespaceResourceWhitelist", "namespaceResourceBlacklist"],
    };
    if lists(denied) {
        return Some(denied);
    }
    // With no list, every kind that has a namespace is allowed, and no other.
    if !lists(allowed) && (id.namespace.is_empty() || !project[allowed].is_null()) {
        return Some(allowed);
    }
    let mut namespaces = project["destinations"].items().iter().map(|it| it["namespace"].str());
    // Without its definition, an object that has no namespace may have been given one.
    let is_placed = !id.namespace.is_empty() && unwedge_core::model::resources::is_built_in_group(&id.group);
    (is_placed && !namespaces.any(|it| it.starts_with('!') || matches(it, &id.namespace)))
        .then_some("destinations")
}
