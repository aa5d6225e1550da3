//! What roles let each ServiceAccount do: <https://kubernetes.io/docs/reference/access-authn-authz/rbac/>

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::{Cluster, Workload, WorkloadId};
use crate::model::{Object, ObjectId, Selector, Site, Truth};
use crate::value::{Path, Text, Value, text};

const GROUP: &str = "rbac.authorization.k8s.io";

/// The rights that an input grants.
pub(in crate::derive) struct Rights {
    /// The ClusterRoles, by name.
    roles: FxHashMap<Text, Arc<Object>>,
    /// The names of the ClusterRoles that each user and group has everywhere.
    bound: FxHashMap<Text, Vec<Text>>,
    /// The RoleBindings of each user and group.
    local: FxHashMap<Text, Vec<Arc<Object>>>,
}

/// The rules that let workloads update something, by the namespace that they hold in, which is empty for all, and
/// by resource. A built-in role that the input does not spell out has no rule.
#[derive(Default)]
pub(in crate::derive) struct Updaters<'a>(FxHashMap<(&'a str, &'a str), Grants<'a>>);

type Grants<'a> = Vec<(WorkloadId, Option<Grant<'a>>)>;

/// A workload that may update an object.
pub(in crate::derive) struct Updater {
    pub workload: WorkloadId,
    /// Whether its rule names the resource or its API group, and so is not one for everything.
    pub is_named: bool,
    /// Whether it may do so everywhere, and not only by a RoleBinding beside the object.
    pub is_cluster_wide: bool,
}

/// One rule of a role.
#[derive(Clone, Copy)]
pub(in crate::derive) struct Grant<'a> {
    role: &'a Object,
    at: usize,
}

impl Rights {
    pub fn new(cluster: &Cluster) -> Self {
        let mut bound: FxHashMap<Text, Vec<Text>> = FxHashMap::default();
        for binding in cluster.of_kind(GROUP, "ClusterRoleBinding") {
            for subject in subjects(binding) {
                bound.entry(subject).or_default().push(binding.body["roleRef"]["name"].str().into());
            }
        }
        let mut local: FxHashMap<Text, Vec<Arc<Object>>> = FxHashMap::default();
        for binding in cluster.of_kind(GROUP, "RoleBinding") {
            for subject in subjects(binding) {
                local.entry(subject).or_default().push(binding.clone());
            }
        }
        let roles = cluster.of_kind(GROUP, "ClusterRole").map(|role| (role.id.name.clone(), role.clone()));
        Self { roles: roles.collect(), bound, local }
    }

    /// Who may update what.
    pub fn updaters<'a>(&'a self, cluster: &'a Cluster) -> Updaters<'a> {
        let mut updaters = Updaters::default();
        for (id, workload) in cluster.workloads() {
            for name in self.role_names(workload) {
                updaters.add(id, "", name, self.with_aggregated(self.roles.get(name).into_iter().collect()));
            }
            for binding in names_of(workload).iter().filter_map(|name| self.local.get(name)).flatten() {
                let (namespace, name) = (&binding.id.namespace, binding.body["roleRef"]["name"].str());
                let role = match binding.body["roleRef"]["kind"].str() {
                    "ClusterRole" => self.roles.get(name),
                    _ => cluster.objects.get(&ObjectId::of("Role", namespace, name)),
                };
                updaters.add(id, namespace, name, self.with_aggregated(role.into_iter().collect()));
            }
        }
        updaters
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
        let allows = |grant: Grant<'_>| grant.allows_change(&object.id, plural);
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
        names_of(workload).into_iter().filter_map(|subject| self.bound.get(&subject)).flatten()
    }

    fn grants(&self, workload: &Workload) -> impl Iterator<Item = Grant<'_>> + use<'_> {
        self.with_aggregated(self.role_names(workload).filter_map(|name| self.roles.get(name)).collect())
    }

    /// The rules of `roles`, and of the ClusterRoles that they take in.
    fn with_aggregated<'a>(
        &'a self,
        mut roles: Vec<&'a Arc<Object>>,
    ) -> impl Iterator<Item = Grant<'a>> + use<'a> {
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

impl<'a> Updaters<'a> {
    fn add(
        &mut self,
        id: WorkloadId,
        namespace: &'a str,
        role: &str,
        grants: impl Iterator<Item = Grant<'a>>,
    ) {
        if role == "cluster-admin" {
            self.0.entry((namespace, "*")).or_default().push((id, None));
        }
        for grant in grants {
            for resource in grant.field("resources") {
                self.0.entry((namespace, resource.str())).or_default().push((id, Some(grant)));
            }
        }
    }

    /// Those that may update `object`, whose resource is `plural`.
    pub fn of(&self, object: &ObjectId, plural: &str) -> Vec<Updater> {
        let mut found: IndexMap<WorkloadId, Updater> = IndexMap::new();
        for key in
            [("", plural), ("", "*"), (object.namespace.as_str(), plural), (object.namespace.as_str(), "*")]
        {
            for (workload, grant) in self.0.get(&key).into_iter().flatten() {
                if grant.is_none_or(|it| it.allows_change(object, plural)) {
                    let updater = found.entry(*workload).or_insert(Updater {
                        workload: *workload,
                        is_named: false,
                        is_cluster_wide: false,
                    });
                    updater.is_cluster_wide |= key.0.is_empty();
                    updater.is_named |= grant.is_some_and(|it| {
                        it.lists("resources", plural) || it.lists("apiGroups", &object.group)
                    });
                }
            }
        }
        found.into_values().collect()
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

    fn allows_change(&self, object: &ObjectId, plural: &str) -> bool {
        ["update", "patch"].iter().any(|verb| self.allows(verb, plural, &object.group))
            && (self.names().is_empty() || self.lists("resourceNames", &object.name))
    }

    fn allows(&self, verb: &str, plural: &str, group: &str) -> bool {
        let wanted = [("verbs", verb), ("resources", plural), ("apiGroups", group)];
        wanted.iter().all(|(field, entry)| self.lists(field, entry) || self.lists(field, "*"))
    }
}

/// The users and groups that a binding is for.
fn subjects(binding: &Object) -> impl Iterator<Item = Text> {
    let home = binding.id.home().unwrap_or(&binding.default_namespace);
    binding.body["subjects"].items().iter().map(move |subject| match subject["kind"].str() {
        "ServiceAccount" => user(subject["namespace"].as_str().unwrap_or(home), subject["name"].str()),
        _ => subject["name"].str().into(),
    })
}

/// The user that a workload's pods write as, and its namespace's group.
fn names_of(workload: &Workload) -> [Text; 2] {
    let namespace = &workload.object.id.namespace;
    [user(namespace, &workload.template.service_account), text!("system:serviceaccounts:{namespace}")]
}

fn user(namespace: &str, account: &str) -> Text {
    text!("system:serviceaccount:{namespace}:{account}")
}
