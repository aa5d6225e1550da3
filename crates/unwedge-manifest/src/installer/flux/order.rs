//! What Flux's objects say of order, waiting, retrying and deletion.

use unwedge_core::cel::{Bindings, Expression, Stop};
use unwedge_core::cluster::{Caveat, CaveatKind, Conduct, Installer, Release};
use unwedge_core::model::{ObjectId, resources};
use unwedge_core::value::{Path, Text, Value};
use unwedge_core::{list, map};

use crate::installer::caveats::KnownFields;
use crate::installer::context::{Context, is_true};

pub(in crate::installer) const KUSTOMIZATION: KnownFields = &[(
    "spec",
    "buildMetadata commonMetadata components decryption deletionPolicy dependsOn force healthCheckExprs healthChecks \
     ignore ignoreMissingComponents images interval kubeConfig namePrefix nameSuffix patches patchesJson6902 \
     patchesStrategicMerge path postBuild prune retryInterval serviceAccountName sourceRef suspend targetNamespace \
     timeout validation wait",
)];

pub(in crate::installer) const HELM_RELEASE: KnownFields = &[
    (
        "spec",
        "chart chartRef commonMetadata dependsOn driftDetection healthCheckExprs install interval kubeConfig maxHistory \
         persistentClient postRenderStrategy postRenderers releaseName rollback serviceAccountName storageNamespace \
         suspend targetNamespace test timeout uninstall upgrade values valuesFrom waitStrategy",
    ),
    (
        "spec.install",
        "crds createNamespace disableHooks disableOpenAPIValidation disableSchemaValidation disableTakeOwnership \
         disableWait disableWaitForJobs remediation replace serverSideApply skipCRDs strategy timeout",
    ),
    (
        "spec.upgrade",
        "chartNameChangeStrategy cleanupOnFail crds disableHooks disableOpenAPIValidation disableSchemaValidation \
         disableTakeOwnership disableWait disableWaitForJobs force preserveValues remediation serverSideApply strategy \
         timeout",
    ),
];

pub(in crate::installer) const RESOURCE_SET: KnownFields = &[(
    "spec",
    "commonMetadata dependsOn inputStrategy inputs inputsFrom resources resourcesTemplate serviceAccountName steps wait",
)];

/// What a Kustomization and a HelmRelease say alike.
fn common(context: &Context<'_>, installer: Installer, known: KnownFields, source: &Value) -> Release {
    let spec = context.spec();
    let pattern = |check: &Value| -> Text {
        let group = resources::split_api_version(check["apiVersion"].str()).0;
        format!("{group}/{}", check["kind"].as_str().unwrap_or("*")).into()
    };
    let mut release = Release {
        installer,
        own_health_checks: spec["healthCheckExprs"].items().iter().map(pattern).collect(),
        caveats: context.unknown_fields(known),
        ..Release::default()
    };
    if is_true(&spec["suspend"]) {
        release.caveats.push(context.caveat(CaveatKind::Halts, Path::of("spec.suspend")));
    }
    release.caveats.extend(impersonation(context));
    // A repository of charts in an OCI registry is never reconciled, so suspending it changes nothing.
    let found = context.find(source["kind"].str(), &source["namespace"], source["name"].str());
    if found.map(|it| &it.body["spec"]).is_some_and(|it| is_true(&it["suspend"]) && it["type"].str() != "oci")
    {
        let mut caveat = context.caveat(CaveatKind::Halts, Path::of("metadata.name"));
        caveat.field = format!("suspend of {} {}", source["kind"].str(), source["name"].str()).into();
        release.caveats.push(caveat);
    }
    for (at, id) in named(context, &spec["dependsOn"]).into_iter().enumerate() {
        match dependency(context, &id, &spec["dependsOn"].items()[at]["readyExpr"]) {
            Dependency::Ready => release.depends_on.push(id),
            Dependency::Stored => release.awaits.push(id),
            Dependency::Unknown => release.may_depend_on.push(id),
            Dependency::Never => {
                let field = Path::of("spec.dependsOn").index(at).key("readyExpr");
                release.caveats.push(context.caveat(CaveatKind::Halts, field));
            }
        }
    }
    release
}

/// The controller then has that account's rights, which other releases may grant later or never.
fn impersonation(context: &Context<'_>) -> Option<Caveat> {
    let account = context.spec()["serviceAccountName"].as_str()?;
    // These have the controllers' own rights, from Flux's install on.
    let is_own = matches!(account, "" | "kustomize-controller" | "helm-controller" | "flux-operator");
    (!is_own).then(|| context.caveat(CaveatKind::NotFollowed, Path::of("spec.serviceAccountName")))
}

/// What an entry of `dependsOn` waits for.
enum Dependency {
    Ready,
    Stored,
    Never,
    Unknown,
}

/// A `readyExpr` takes the place of the Ready condition, unless the controller is told to ask for both:
/// <https://fluxcd.io/flux/components/kustomize/kustomizations/#dependency-ready-expression>
fn dependency(context: &Context<'_>, id: &ObjectId, expression: &Value) -> Dependency {
    let Some(source) = expression.as_str().filter(|it| !it.is_empty()) else { return Dependency::Ready };
    let Ok(expression) = Expression::parse(source) else { return Dependency::Never };
    let Some(other) = context.find(&id.kind, &id.namespace.clone().into(), &id.name) else {
        return Dependency::Unknown;
    };
    let with_status = |status: Value| {
        let stored = |body: &Value| body.with_at(&Path::of("metadata.generation"), 1);
        let own = stored(context.body).with("status", Value::opaque("its own status"));
        expression.test(
            &Bindings::default().with("self", own).with("dep", stored(&other.body).with("status", status)),
        )
    };
    let with_condition = |is_ready: &str| {
        let condition = map! { "type" => "Ready", "status" => is_ready, "observedGeneration" => 1 };
        with_status(map! { "observedGeneration" => 1, "conditions" => list![condition] })
    };
    match with_status(Value::opaque("the status of the dependency")) {
        Ok(true) if is_additive(context) => Dependency::Ready,
        Ok(true) => Dependency::Stored,
        Ok(false) => Dependency::Never,
        Err(Stop::Unknown { .. })
            if (with_condition("True"), with_condition("False")) == (Ok(true), Ok(false)) =>
        {
            Dependency::Ready
        }
        Err(_) => Dependency::Unknown,
    }
}

fn is_additive(context: &Context<'_>) -> bool {
    let mut settings = context.of_kind("Deployment").chain(context.of_kind("FluxInstance"));
    settings.any(|it| it.body["spec"].to_json().to_string().contains("AdditiveCELDependencyCheck=true"))
}

pub(super) fn of_kustomization(context: &Context<'_>) -> Release {
    let spec = context.spec();
    let mut release = common(context, Installer::Flux, KUSTOMIZATION, &spec["sourceRef"]);
    release.wait_if(is_true(&spec["wait"]));
    // A health check has no namespace unless it names one, and is of the group `apps` unless it names another.
    let checks = spec["healthChecks"].items().iter().map(|it| it.with("namespace", it["namespace"].or("")));
    release.health_checks = named(context, &Value::from_iter(checks));
    release.prunes = Some(is_true(&spec["prune"]));
    release.forces = is_true(&spec["force"]);
    release.outlives_owner = match spec["deletionPolicy"].str() {
        _ if is_true(&spec["suspend"]) => true,
        "Delete" | "WaitForTermination" => false,
        "Orphan" => true,
        _ => !is_true(&spec["prune"]),
    };
    release
}

pub(super) fn of_helm_release(context: &Context<'_>) -> Release {
    let spec = context.spec();
    let source = spec.get("chartRef").unwrap_or(&spec["chart"]["spec"]["sourceRef"]);
    let mut release = common(context, Installer::Helm, HELM_RELEASE, source);
    let conduct = |action: &Value| {
        let retries = action["remediation"]["retries"].as_int().unwrap_or(0);
        Conduct {
            waits: !is_true(&action["disableWait"]),
            waits_for_jobs: !is_true(&action["disableWaitForJobs"]),
            waits_as_helm_3: spec["waitStrategy"]["name"].str() == "legacy",
            skips_hooks: is_true(&action["disableHooks"]),
            // The API's comment says that the default is `Skip`, but the controller takes `Create`.
            upgrades_crds: action["crds"].str() != "Skip",
            retries: u32::try_from(retries)
                .ok()
                .filter(|_| action["strategy"]["name"].str() != "RetryOnFailure"),
            uninstalls_to_retry: false,
        }
    };
    let (install, upgrade) = (&spec["install"], &spec["upgrade"]);
    (release.install, release.upgrade) = (conduct(install), conduct(upgrade));
    release.install.uninstalls_to_retry = install["strategy"]["name"].str() != "RetryOnFailure"
        && install["remediation"]["retries"].as_int().unwrap_or(0) != 0;
    release.takes_ownership = !is_true(&upgrade["disableTakeOwnership"]);
    release.outlives_owner = is_true(&spec["suspend"]);
    release.record_namespace =
        Some(spec["storageNamespace"].as_str().unwrap_or(&context.id.namespace).into());

    let unfollowed = [
        ("spec.test.enable", CaveatKind::NotFollowed, !is_true(&spec["test"]["ignoreFailures"])),
        // The chart is rendered once, for its install.
        ("spec.install.disableHooks", CaveatKind::NotFollowedInUpgrade, !release.upgrade.skips_hooks),
    ];
    for (field, kind, can_matter) in unfollowed {
        if can_matter && is_true(context.body.at(&Path::of(field))) {
            release.caveats.push(context.caveat(kind, Path::of(field)));
        }
    }
    release
}

/// <https://fluxoperator.dev/docs/crd/resourceset/#dependency-management>
pub(super) fn of_resource_set(context: &Context<'_>) -> Release {
    let spec = context.spec();
    let mut release = Release {
        installer: Installer::Flux,
        caveats: context.unknown_fields(RESOURCE_SET),
        ..Release::default()
    };
    release.wait_if(is_true(&spec["wait"]));
    for (at, entry) in spec["dependsOn"].items().iter().enumerate() {
        // An entry with no namespace is of a kind that has none.
        let id = named(context, &list![entry.with("namespace", entry["namespace"].or(""))]).remove(0);
        let is_release = id.group.ends_with("fluxcd.io") || id.kind == "ResourceSet";
        match (is_true(&entry["ready"]), entry["readyExpr"].is_null()) {
            (true, true) if is_release => release.depends_on.push(id),
            (true, false) if is_release => release.may_depend_on.push(id),
            // A definition is ready as soon as it is stored.
            (true, _) if id.kind != "CustomResourceDefinition" => {
                let field = Path::of("spec.dependsOn").index(at).key("ready");
                release.caveats.push(context.caveat(CaveatKind::NotFollowed, field));
                release.awaits.push(id);
            }
            _ => release.awaits.push(id),
        }
    }
    release.caveats.extend(impersonation(context));
    if spec["steps"].items().len() > 1 {
        release.caveats.push(context.caveat(CaveatKind::NotFollowed, Path::of("spec.steps")));
    }
    const RECONCILE: &str = "fluxcd.controlplane.io/reconcile";
    if context.body["metadata"]["annotations"][RECONCILE].str() == "disabled" {
        release
            .caveats
            .push(context.caveat(CaveatKind::Halts, Path::of("metadata.annotations").key(RECONCILE)));
        release.outlives_owner = true;
    }
    release
}

/// The objects that `references` name; of the object's own kind and namespace, unless they say.
fn named(context: &Context<'_>, references: &Value) -> Vec<ObjectId> {
    let own = context.id;
    let id = |it: &Value| ObjectId {
        kind: it["kind"].as_str().unwrap_or(&own.kind).into(),
        namespace: it["namespace"].as_str().unwrap_or(&own.namespace).into(),
        name: it["name"].str().into(),
        group: match (it["apiVersion"].as_str(), it["kind"].as_str()) {
            (Some(version), _) => resources::split_api_version(version).0.into(),
            (None, Some(kind)) => resources::called(kind).map_or(own.group.clone(), |it| it.group.into()),
            (None, None) => own.group.clone(),
        },
    };
    references.items().iter().map(id).collect()
}
