//! What ClusterRoles let each ServiceAccount do: <https://kubernetes.io/docs/reference/access-authn-authz/rbac/>

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::{Cluster, Workload};
use crate::model::{Object, Selector, Site, Truth};
use crate::value::{Path, Text, Value, text};

const GROUP: &str = "rbac.authorization.k8s.io";

/// The cluster-wide rights that an input grants.
pub(in crate::derive) struct Rights {
    roles: FxHashMap<Text, Arc<Object>>,
    /// The names of the roles of each user and group.
    bound: FxHashMap<Text, Vec<Text>>,
}

/// One rule of a ClusterRole.
pub(in crate::derive) struct Grant<'a> {
    role: &'a Object,
    at: usize,
}

impl Rights {
    pub fn new(cluster: &Cluster) -> Self {
        let mut bound: FxHashMap<Text, Vec<Text>> = FxHashMap::default();
        for binding in cluster.of_kind(GROUP, "ClusterRoleBinding") {
            for subject in binding.body["subjects"].items() {
                let (name, namespace) = (subject["name"].str(), subject["namespace"].as_str());
                let name = match subject["kind"].str() {
                    "ServiceAccount" => user(namespace.unwrap_or(&binding.default_namespace), name),
                    _ => name.into(),
                };
                bound.entry(name).or_default().push(binding.body["roleRef"]["name"].str().into());
            }
        }
        let roles = cluster.of_kind(GROUP, "ClusterRole").map(|role| (role.id.name.clone(), role.clone()));
        Self { roles: roles.collect(), bound }
    }

    /// The rule that lets `workload` create `resource`, and that is about that resource or its group.
    /// A rule for everything says nothing of what a program does.
    pub fn to_create(&self, workload: &Workload, resource: &str) -> Option<Grant<'_>> {
        let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
        self.grants(workload).find(|grant| {
            let is_named = grant.lists("resources", plural) || grant.lists("apiGroups", group);
            is_named && grant.allows("create", plural, group)
        })
    }

    /// Whether `workload` may change `object`, by any rule.
    pub fn may_change(&self, workload: &Workload, object: &Object, plural: &str) -> bool {
        let allows = |grant: Grant<'_>| {
            ["update", "patch"].iter().any(|verb| grant.allows(verb, plural, &object.id.group))
                && (grant.names().is_empty() || grant.lists("resourceNames", &object.id.name))
        };
        self.role_names(workload).any(|name| name == "cluster-admin") || self.grants(workload).any(allows)
    }

    /// The resources whose status `workload` may write, each with its group. All of a group that is named are `*`.
    pub fn statuses(&self, workload: &Workload) -> Vec<(&str, &str)> {
        let mut statuses = Vec::new();
        for grant in self
            .grants(workload)
            .filter(|it| ["update", "patch", "*"].iter().any(|verb| it.lists("verbs", verb)))
        {
            let resources = grant.field("resources").iter().map(Value::str);
            for plural in
                resources.filter_map(|it| if it == "*" { Some(it) } else { it.strip_suffix("/status") })
            {
                statuses.extend(grant.field("apiGroups").iter().map(|group| (group.str(), plural)));
            }
        }
        statuses
    }

    /// Whether a rule that names Namespaces lets `workload` create them.
    pub fn creates_namespaces(&self, workload: &Workload) -> bool {
        self.grants(workload)
            .any(|it| it.lists("resources", "namespaces") && it.allows("create", "namespaces", ""))
    }

    fn role_names(&self, workload: &Workload) -> impl Iterator<Item = &Text> + use<'_> {
        let namespace = &workload.object.id.namespace;
        let subjects = [
            user(namespace, &workload.template.service_account),
            text!("system:serviceaccounts:{namespace}"),
        ];
        subjects.into_iter().filter_map(|subject| self.bound.get(&subject)).flatten()
    }

    fn grants(&self, workload: &Workload) -> impl Iterator<Item = Grant<'_>> + use<'_> {
        let mut roles: Vec<&Arc<Object>> =
            self.role_names(workload).filter_map(|name| self.roles.get(name)).collect();
        let mut seen: FxHashSet<&Text> = roles.iter().map(|role| &role.id.name).collect();
        let mut done = 0;
        while let Some(role) = roles.get(done).copied() {
            let list = Path::of("aggregationRule.clusterRoleSelectors");
            for at in 0..role.body.at(&list).items().len() {
                let Ok(selector) = Selector::read(&role.body, &list.index(at)) else { continue };
                let selected = self.roles.values().filter(|it| selector.matches(it.labels()) == Truth::Yes);
                roles.extend(selected.filter(|it| seen.insert(&it.id.name)));
            }
            done += 1;
        }
        roles.into_iter().flat_map(|role| (0..role.body["rules"].items().len()).map(|at| Grant { role, at }))
    }
}

impl<'a> Grant<'a> {
    /// Where its verbs are written.
    pub fn site(&self) -> Site {
        self.role.site(Path::of("rules").index(self.at).key("verbs"))
    }

    /// The objects that it is limited to; none if it is for all.
    pub fn names(&self) -> &[Value] {
        self.field("resourceNames")
    }

    fn field(&self, field: &str) -> &'a [Value] {
        self.role.body["rules"].items()[self.at][field].items()
    }

    fn lists(&self, field: &str, entry: &str) -> bool {
        self.field(field).iter().any(|it| it.str() == entry)
    }

    fn allows(&self, verb: &str, plural: &str, group: &str) -> bool {
        let wanted = [("verbs", verb), ("resources", plural), ("apiGroups", group)];
        wanted.iter().all(|(field, entry)| self.lists(field, entry) || self.lists(field, "*"))
    }
}

fn user(namespace: &str, account: &str) -> Text {
    text!("system:serviceaccount:{namespace}:{account}")
}
