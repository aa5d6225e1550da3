//! What Argo CD does to each object after a tool has rendered it: it may drop it, label it, and give it a namespace.

use unwedge_core::model::Document;
use unwedge_core::value::{Path, Text, Value, yaml};

use super::application::Application;
use super::destination;
use super::pattern::Pattern;
use crate::unread::documents::group_and_kind;

/// The groups and kinds that no setting brings back:
/// <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/settings/resources_filter.go>
const NEVER_APPLIED: [(&str, Option<&str>); 4] = [
    ("events.k8s.io", None),
    ("metrics.k8s.io", None),
    ("", Some("Event")),
    ("coordination.k8s.io", Some("Lease")),
];

const DEFAULT_LABEL: &str = "app.kubernetes.io/instance";
/// This one is also put on the templates of pods.
const LEGACY_LABEL: &str = "applications.argoproj.io/app-name";
const MAX_LABEL_BYTES: usize = 63;

/// What happens to the objects of one Application.
#[derive(Debug)]
pub(crate) struct Amendment {
    /// The destination's, whatever `helm.namespace` has told a chart.
    namespace: Text,
    exclusions: Vec<Kinds>,
    /// If there are any, all else is excluded.
    inclusions: Vec<Kinds>,
    /// The key and value of the label by which Argo CD tracks its objects, unless it uses only an annotation.
    label: Option<(String, String)>,
}

/// One entry of `resource.exclusions` or `resource.inclusions`. An empty list matches all.
#[derive(Debug)]
struct Kinds {
    groups: Vec<Pattern>,
    kinds: Value,
}

impl Amendment {
    pub(super) fn of(application: &Application<'_>) -> Self {
        Self {
            namespace: application.namespace.into(),
            exclusions: entries_of(application, "resource.exclusions"),
            inclusions: entries_of(application, "resource.inclusions"),
            label: tracking_label(application),
        }
    }

    /// The object as it is applied; none if it is not.
    pub fn apply(&self, mut document: Document) -> Option<Document> {
        let (group, kind) = group_and_kind(&document.body);
        let is_among = |entries: &[Kinds]| entries.iter().any(|entry| entry.holds(group, kind));
        let is_never_applied =
            NEVER_APPLIED.iter().any(|it| it.0 == group && it.1.is_none_or(|it| it == kind));
        let is_included = self.inclusions.is_empty() || is_among(&self.inclusions);
        if is_never_applied || is_among(&self.exclusions) || !is_included {
            return None;
        }
        let labels = Path::of("metadata.labels");
        // Labels that are no map stay as they are, to be reported.
        let takes_label = kind != "CustomResourceDefinition"
            && matches!(document.body.at(&labels), Value::Null | Value::Map(_));
        if let Some((key, value)) = self.label.as_ref().filter(|_| takes_label) {
            document.body =
                document.body.with_at(&labels, document.body.at(&labels).with(key, value.as_str()));
        }
        document.default_namespace = self.namespace.clone();
        Some(document)
    }
}

impl Kinds {
    fn holds(&self, group: &str, kind: &str) -> bool {
        let kinds = self.kinds.items();
        (self.groups.is_empty() || self.groups.iter().any(|pattern| pattern.matches(group)))
            && (kinds.is_empty() || kinds.iter().any(|it| it.str() == "*" || it.str() == kind))
    }
}

/// Those entries under `key` that are for the Application's cluster.
fn entries_of(application: &Application<'_>, key: &str) -> Vec<Kinds> {
    let Some(text) = application.settings.get(key) else { return Vec::new() };
    let Ok(entries @ (Value::List(_) | Value::Null)) = yaml::parse(text) else {
        application.note_gap(format_args!("the `{key}` of argocd-cm are no YAML list"));
        return Vec::new();
    };
    let patterns = |list: &Value| list.items().iter().map(|it| Pattern::new(it.str())).collect::<Vec<_>>();
    let is_for_cluster = |entry: &&Value| {
        let clusters = entry["clusters"].items();
        if clusters.is_empty() || clusters.contains(&"*".into()) {
            return true;
        }
        let Some(server) = destination::server(application.context) else {
            application.note_gap(format_args!(
                "the `{key}` of argocd-cm go by its cluster's address, which is not known"
            ));
            return false;
        };
        patterns(&entry["clusters"]).iter().any(|pattern| pattern.matches(&server))
    };
    let own = entries.items().iter().filter(is_for_cluster);
    own.map(|entry| Kinds { groups: patterns(&entry["apiGroups"]), kinds: entry["kinds"].clone() }).collect()
}

/// A selector may go by this label, which replaces a chart's own of that name:
/// <https://argo-cd.readthedocs.io/en/stable/user-guide/resource_tracking/>
fn tracking_label(application: &Application<'_>) -> Option<(String, String)> {
    let (settings, name) = (&application.settings, application.instance_name());
    let value = match settings.get("application.resourceTrackingMethod")? {
        "label" => name.as_str(),
        "annotation+label" => {
            name[..name.floor_char_boundary(MAX_LABEL_BYTES)].trim_end_matches(['-', '_', '.'])
        }
        _ => return None,
    };
    let key = settings.get("application.instanceLabelKey").unwrap_or(DEFAULT_LABEL);
    if key == LEGACY_LABEL {
        application.note_gap(format_args!("the label {LEGACY_LABEL} is not put on its pods"));
    }
    Some((key.to_owned(), value.to_owned()))
}
