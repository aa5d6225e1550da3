//! Who takes finalizers off.

use super::{Table, empty, table};
use crate::fixture::Fixture;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub(crate) const BUCKET_RULE: &str = "{apiGroups: [example.com], resources: [buckets], verbs: [patch]}";
pub(crate) const ANY_RULE: &str = "{apiGroups: ['*'], resources: ['*'], verbs: ['*']}";

/// A custom resource in the namespace `store`, with a finalizer.
pub(crate) fn bucket() -> Fixture {
    empty().with("example.com/v1", "Bucket", "store/logs", "").set(
        "Bucket",
        "metadata finalizers",
        "[example.com/clean-up]",
    )
}

/// Adds a Deployment whose account has this rule everywhere.
pub(crate) fn granting(fixture: Fixture, workload: &str, rule: &str) -> Fixture {
    let (namespace, name) = workload.split_once('/').unwrap();
    let subject = format!("{{kind: ServiceAccount, name: {name}, namespace: {namespace}}}");
    fixture
        .workload("Deployment", workload, &format!("serviceAccountName: {name}"))
        .with(RBAC, "ClusterRole", name, &format!("rules: [{rule}]"))
        .with(RBAC, "ClusterRoleBinding", name, &format!("roleRef: {{name: {name}}}, subjects: [{subject}]"))
}

pub(super) fn tables() -> Vec<Table> {
    let by_role = |namespace: &str| {
        let binding = "roleRef: {kind: Role, name: own}, subjects: [{kind: ServiceAccount, name: default, namespace: store}]";
        let fixture = bucket().workload("Deployment", "store/operator", "");
        let fixture =
            fixture.with(RBAC, "Role", &format!("{namespace}/own"), &format!("rules: [{BUCKET_RULE}]"));
        fixture.with(RBAC, "RoleBinding", &format!("{namespace}/own"), binding)
    };
    let own = || granting(bucket(), "store/operator", BUCKET_RULE);
    let finalizers = table("finalizers")
        .claims("a ClusterRole", own(), "clean-up of [operator]")
        .claims("a Role", by_role("store"), "clean-up of [operator]")
        .never("a Role of another namespace", by_role("other"), "")
        .claims(
            "a role for everything besides",
            granting(own(), "gitops/agent", ANY_RULE),
            "clean-up of [operator]",
        )
        .never(
            "a role that only reads",
            granting(bucket(), "store/operator", &BUCKET_RULE.replace("patch", "get")),
            "",
        )
        .never(
            "one of Kubernetes' own",
            own().set("Bucket", "metadata finalizers", "[foregroundDeletion]"),
            "",
        );
    vec![finalizers]
}
