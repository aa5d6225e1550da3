//! Every kind of finding, declared once.

use crate::cluster::BasisKind;

/// A kind of finding.
#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    /// Names it in output, in config files and in the docs.
    pub id: &'static str,
    /// What it catches, in one line.
    pub summary: &'static str,
    /// What a finding of this kind rests on, unless its chain says otherwise.
    pub basis: BasisKind,
}

macro_rules! kinds {
    ($($name:ident = $id:literal, $basis:ident: $summary:literal;)*) => {
        $(#[doc = $summary] pub const $name: &Kind = &Kind { id: $id, summary: $summary, basis: BasisKind::$basis };)*

        /// All kinds.
        pub const ALL: &[&Kind] = &[$($name),*];
    };
}

kinds! {
    SELF_DEADLOCK = "self-deadlock", Enforced: "A webhook must approve a write that its own backend needs.";
    WEBHOOK_CYCLE = "webhook-cycle", Enforced: "Webhooks must approve each other's backends.";
    CONTROL_PLANE_DEADLOCK = "control-plane-deadlock", Enforced: "A webhook blocks leader election, controllers' tokens or nodes.";
    SYSTEM_DEADLOCK = "system-deadlock", Enforced: "A webhook blocks a system workload that its backend needs, such as the network plugin.";
    SLOW_DEADLOCK = "slow-deadlock", Enforced: "Calls to fail-open webhooks hang for longer than their caller waits.";
    LOST_OBJECT = "lost-object", Enforced: "A webhook guards an object without which its backend does not start.";
    INSTALL_DEADLOCK = "install-deadlock", Enforced: "An install or reinstall can never finish.";
    UNINSTALL_STUCK = "uninstall-stuck", Enforced: "A namespace can never finish terminating.";
    UPGRADE_DEADLOCK = "upgrade-deadlock", Enforced: "An upgrade can never finish, or leaves a webhook behind with no backend.";
    DELETED_HOOK = "deleted-hook", Enforced: "A pod needs an object that its installer deletes as a finished hook.";
    STARTUP_CYCLE = "startup-cycle", Enforced: "Workloads wait for each other, with no webhook on the way.";
    POD_REFUSED = "pod-refused", Enforced: "Pod Security, a quota or another built-in plugin refuses a pod that recovery or a rollout needs.";
    UNSCHEDULABLE = "unschedulable", Enforced: "No kind of node takes a pod that recovery needs.";
    CANNOT_START = "cannot-start", Enforced: "A kubelet does not start a pod that recovery or a rollout needs.";
    JOB_NEVER_ENDS = "job-never-ends", Profile: "An injected container keeps a Job that something waits for from completing.";
    PEERS_WAIT = "peers-wait", Stated: "The pods of a StatefulSet are not ready without peers that come only once they are.";
    ROLLOUT_STUCK = "rollout-stuck", Enforced: "A rollout waits for a new pod that gets no place.";
    ROLLOUT_AT_RISK = "rollout-at-risk", Enforced: "A rolling update keeps the old pod that holds the new pod's volume.";
    NOWHERE_TO_GO = "nowhere-to-go", Enforced: "A drain waits for an evicted pod that no other node takes.";
    NAME_UNRESOLVED = "name-unresolved", Enforced: "A pod that recovery needs waits for a Service whose name its resolver does not know.";
    WEBHOOK_UNREACHABLE = "webhook-unreachable", Enforced: "A NetworkPolicy or a firewall keeps the API server from a backend's port.";
    UNTRUSTED_BACKEND = "untrusted-backend", Enforced: "The API server has no CA with which to verify a backend's certificate.";
    CERTIFICATE_DEADLOCK = "certificate-deadlock", Enforced: "A webhook blocks the issuing of its own certificate.";
    CONDITION_ERROR = "condition-error", Enforced: "A CEL expression fails on a write that recovery needs, which refuses it.";
    POLICY_REFUSES = "policy-refuses", Stated: "An admission policy refuses a write that recovery needs.";
    BACKEND_DENIES = "backend-denies", Stated: "A backend that is up denies a pod that has to be made again, or an object that has to be applied.";
    BARE_POD = "bare-pod", Enforced: "A backend is a Pod that no controller would make again.";
    NEEDS_RETRY = "needs-retry", Enforced: "A first apply fails, and repeating it succeeds.";
    UNKNOWN = "unknown", Enforced: "A verdict depends on something that the input does not show.";
    UNKNOWN_REGISTRAR = "unknown-registrar", Guessed: "A program may register webhooks once it runs, and no profile says which.";
    UNKNOWN_VERSION = "unknown-version", Profile: "An image names no release, and its program's releases differ in verdict.";
    MISSING_BACKEND = "missing-backend", Guessed: "A webhook's Service, port or workload is not in the input.";
    NO_RULES = "no-rules", Stated: "A webhook has no rules, and no profile says which its program writes.";
    SYSTEM_NAMESPACE = "system-namespace", Profile: "A fail-closed webhook covers the pods of the network plugin or DNS.";
    PLATFORM_SKIPS = "platform-skips", Profile: "The platform keeps a webhook out of a namespace that it asks for.";
    API_SERVER_START = "api-server-start", Enforced: "A fail-closed webhook covers writes without which the API server does not start.";
    DRAIN_BLOCKED = "drain-blocked", Enforced: "A disruption budget lets no pod of a workload be evicted.";
    UNUSED_WEBHOOK = "unused-webhook", Profile: "A webhook serves an integration that is off, or a resource that nobody defines.";
    MISSING_WEBHOOK = "missing-webhook", Profile: "An integration is on, but its webhook is not registered.";
    NO_SUCH_RESOURCE = "no-such-resource", Enforced: "A rule names a resource that its built-in API group does not have.";
    NOT_RENDERED = "not-rendered", Stated: "An application was not rendered, so what it installs was not checked.";
    NOT_READ = "not-read", Stated: "A file or an object stands for manifests that could not be read.";
    DIFFERING_COPIES = "differing-copies", Stated: "Files define one object differently, and which is applied last changes a verdict.";
    PROFILE_FAILED = "profile-failed", Profile: "A program was recognised, but its settings could not be read.";
    WEDGED = "wedged", Observed: "A live cluster is deadlocked right now.";
    ORPHANED_CONFIGURATION = "orphaned-configuration", Observed: "A live webhook's Service, port or workload does not exist.";
    NO_ENDPOINTS = "no-endpoints", Observed: "A live webhook's Service has no ready endpoint.";
    EXPIRED_CA_BUNDLE = "expired-ca-bundle", Observed: "Every certificate in a live webhook's caBundle has expired.";
    CALLS_FAIL = "calls-fail", Observed: "The API server's calls to a live webhook fail although its backend is up.";
    CERTIFICATE_EXPIRING = "certificate-expiring", Observed: "A live webhook's certificate is near its end.";
    LEFTOVER_CUT = "leftover-cut", Observed: "A rescue loosened an object, and has not restored it.";
    FORBIDDEN = "forbidden", Observed: "A resource could not be listed, so verdicts that depend on it are unknown.";
    GUARD_STUCK = "guard-stuck", Enforced: "The guard itself would not come back from an outage.";
    UNPREDICTED = "unpredicted", Observed: "A drill saw an outage that check did not predict.";
}

/// The kind with this id.
pub fn find(id: &str) -> Option<&'static Kind> {
    ALL.iter().copied().find(|kind| kind.id == id)
}
