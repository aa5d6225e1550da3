//! How one installation is set up, and the requests that it passes over whatever its policies say:
//! <https://kyverno.io/docs/installation/customization/#configmap-keys>

use super::kinds::KindSelector;
use super::matching::{has_role, is_in_group, is_named};
use super::wildcard::{fits, value_fits};
use crate::cluster::Cluster;
use crate::model::{Stage, Truth};
use crate::profile::Program;
use crate::request::Request;
use crate::value::{Text, Value};

#[derive(Clone, Debug)]
pub(super) struct Settings {
    /// The `x` of its version `1.x`.
    pub minor: i64,
    /// The namespace whose PolicyExceptions it heeds, or `*` for all; none if it heeds none.
    pub exception_namespace: Option<Text>,
    /// Whether an error lets a request through, whatever a policy's `failurePolicy`.
    pub always_fails_open: bool,
    /// The registry of an image that names none.
    pub default_registry: Text,
    /// The kind, namespace and name of each of its `resourceFilters`.
    filters: Vec<[Text; 3]>,
    /// The `data` of its ConfigMap.
    config: Value,
}

/// The `x` of the version `1.x` that `program` has; the newest if that is not known.
pub(crate) fn minor_version(program: &Program) -> i64 {
    if program.version == 0 { i64::MAX } else { program.version / 1000 - 1000 }
}

impl Settings {
    pub fn of(program: &Program) -> Self {
        let (minor, config) = (minor_version(program), program.variable("settings"));
        let exception_namespace = match program.variable("exceptionNamespace").as_str() {
            // Before 1.13 no namespace stood for all.
            Some("") if minor < 13 => Some("*".into()),
            Some("") | None => None,
            Some(namespace) => Some(namespace.into()),
        };
        let written = config["resourceFilters"].str().split('[').filter_map(|it| it.split_once(']'));
        let filters = written.map(|(filter, _)| {
            let mut parts = filter.split(',').map(str::trim);
            [(); 3].map(|()| Text::from(parts.next().unwrap_or_default()))
        });
        Self {
            minor,
            exception_namespace,
            always_fails_open: program.variable("lenient") == true.into(),
            default_registry: config["defaultRegistry"].as_str().unwrap_or("docker.io").into(),
            filters: filters.collect(),
            config,
        }
    }

    /// Whether no policy gets to see `request`.
    pub fn passes_over(&self, cluster: &Cluster, request: &Request, stage: Stage) -> Truth {
        let name =
            if stage == Stage::Mutating && request.generates_name { &Value::Null } else { &request.name };
        let is_filtered = self.filters.iter().fold(Truth::No, |any, [kind, namespace, pattern]| {
            any.or(|| match fits(namespace, &request.namespace) && KindSelector::new(kind).selects(request) {
                true if request.is_on_namespace() && namespace != "*" => Truth::Yes,
                true => value_fits(pattern, name),
                false => Truth::No,
            })
        });
        is_filtered.or(|| {
            self.lists_user(cluster, request, false).and(|| self.lists_user(cluster, request, true).negated())
        })
    }

    /// Whether the user is among the exclusions, or among those that a `!` takes out of them.
    fn lists_user(&self, cluster: &Cluster, request: &Request, is_negated: bool) -> Truth {
        let mut found = Truth::No;
        for key in ["excludeGroups", "excludeUsernames", "excludeRoles", "excludeClusterRoles"] {
            let entries = self.config[key].str().split(',').map(str::trim).filter(|it| !it.is_empty());
            for entry in
                entries.filter(|it| it.starts_with('!') == is_negated).map(|it| it.trim_start_matches('!'))
            {
                let is_listed = match key {
                    "excludeGroups" => is_in_group(request, entry),
                    "excludeUsernames" => is_named(request, entry),
                    _ => has_role(cluster, request, &[entry.into()]),
                };
                // Whoever applies manifests is neither a kubelet nor the scheduler.
                let is_of_control_plane =
                    entry.starts_with("system:node") || entry.starts_with("system:kube-");
                if is_listed == Truth::Yes || !is_of_control_plane {
                    found = found.or(|| is_listed);
                }
            }
        }
        found
    }
}
