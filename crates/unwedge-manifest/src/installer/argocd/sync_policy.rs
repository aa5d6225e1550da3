//! What an Application or an ApplicationSet says of order, retrying and deletion.

use unwedge_core::cluster::{Caveat, CaveatKind, Conduct, Installer, Release};
use unwedge_core::value::{Path, Value};

use crate::installer::caveats::KnownFields;
use crate::installer::context::{Context, is_true, namespace};

/// The finalizer by which an Application's objects are deleted with it.
pub(super) const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// How often an automated sync is tried again, unless it has a `retry` of its own.
const DEFAULT_RETRIES: i64 = 5;

pub(in crate::installer) const APPLICATION: KnownFields = &[
    (
        "spec",
        "destination ignoreDifferences info project revisionHistoryLimit source sources sourceHydrator syncPolicy",
    ),
    ("spec.syncPolicy", "automated managedNamespaceMetadata retry syncOptions"),
    ("spec.syncPolicy.automated", "allowEmpty enabled prune selfHeal"),
];

pub(in crate::installer) const APPLICATION_SET: KnownFields = &[
    (
        "spec",
        "applyNestedSelectors generators goTemplate goTemplateOptions ignoreApplicationDifferences preservedFields \
         strategy syncPolicy template templatePatch",
    ),
    ("spec.syncPolicy", "applicationsSync preserveResourcesOnDeletion"),
];

pub(in crate::installer) const SYNC_OPTIONS: &str = "ApplyOutOfSyncOnly ClientSideApplyMigration CreateNamespace Delete \
    FailOnSharedResource Force Prune PruneLast PrunePropagationPolicy Replace RespectIgnoreDifferences ServerSideApply \
    SkipDryRunOnMissingResource Validate";

fn has_option(policy: &Value, option: &str) -> bool {
    policy["syncOptions"].items().iter().any(|it| it.str() == option)
}

/// Without `automated`, a person is taken to sync it as often as needed, and not to ask for pruning.
pub(super) fn order(context: &Context<'_>) -> Release {
    let (metadata, policy) = (&context.body["metadata"], &context.spec()["syncPolicy"]);
    let is_automated = !policy["automated"].is_null() && policy["automated"]["enabled"] != Value::Bool(false);
    let limit = policy.get("retry").map_or(DEFAULT_RETRIES, |retry| retry["limit"].as_int().unwrap_or(0));
    let conduct =
        Conduct { retries: u32::try_from(limit).ok().filter(|_| is_automated), ..Conduct::default() };

    let mut caveats = context.unknown_fields(APPLICATION);
    const SKIP: &str = "argocd.argoproj.io/skip-reconcile";
    if metadata["annotations"][SKIP].str() == "true" {
        caveats.push(context.caveat(CaveatKind::Halts, Path::of("metadata.annotations").key(SKIP)));
    }
    for (at, option) in policy["syncOptions"].items().iter().map(Value::str).enumerate() {
        if SYNC_OPTIONS.split_whitespace().all(|name| option.split('=').next() != Some(name)) {
            let caveat =
                context.caveat(CaveatKind::NotFollowed, Path::of("spec.syncPolicy.syncOptions").index(at));
            caveats.push(Caveat { field: option.into(), ..caveat });
        }
    }
    let ignored = context.spec()["ignoreDifferences"].items().iter().position(hides_change_of_webhook);
    let ignored = ignored.map(|at| Path::of("spec.ignoreDifferences").index(at));
    caveats.extend(ignored.map(|field| context.caveat(CaveatKind::NotFollowedInUpgrade, field)));
    Release {
        installer: Installer::Argocd,
        install: conduct,
        upgrade: conduct,
        sync_options: policy["syncOptions"].items().iter().map(|it| it.str().into()).collect(),
        prunes: Some(is_automated && is_true(&policy["automated"]["prune"])),
        outlives_owner: metadata["finalizers"].items().iter().all(|it| !it.str().starts_with(FINALIZER)),
        caveats,
        ..Release::default()
    }
}

/// A change that Argo CD does not see may never be applied.
fn hides_change_of_webhook(entry: &Value) -> bool {
    let fields = entry["jsonPointers"].items().iter().chain(entry["jqPathExpressions"].items());
    entry["kind"].str().ends_with("WebhookConfiguration")
        && fields.map(Value::str).any(|it| !it.ends_with("caBundle"))
}

pub(super) fn of_application_set(context: &Context<'_>) -> Release {
    let (spec, mut caveats) = (context.spec(), context.unknown_fields(APPLICATION_SET));
    if spec["strategy"]["type"].str() == "RollingSync" {
        let caveat = context.caveat(CaveatKind::NotFollowed, Path::of("spec.strategy.type"));
        caveats.push(Caveat { field: "RollingSync".into(), ..caveat });
    }
    // Whether these count is a setting of the controller.
    if !matches!(spec["syncPolicy"]["applicationsSync"].str(), "" | "sync") {
        caveats.push(
            context.caveat(CaveatKind::NotFollowedInUpgrade, Path::of("spec.syncPolicy.applicationsSync")),
        );
    }
    if !spec["ignoreApplicationDifferences"].items().is_empty() {
        caveats.push(
            context.caveat(CaveatKind::NotFollowedInUpgrade, Path::of("spec.ignoreApplicationDifferences")),
        );
    }
    Release { installer: Installer::Kubectl, caveats, ..Release::default() }
}

pub(super) fn namespace_to_create(context: &Context<'_>, name: &str) -> Option<Value> {
    let policy = &context.spec()["syncPolicy"];
    has_option(policy, "CreateNamespace=true")
        .then(|| namespace(name, policy["managedNamespaceMetadata"]["labels"].clone()))
}
