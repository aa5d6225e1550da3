//! What the API server's own admission plugins refuse.

use super::{Table, table};
use crate::cluster::Input;
use crate::fixture::{Fixture, gate};
use crate::value::yaml;

pub(super) fn tables() -> Vec<Table> {
    vec![
        baseline(),
        restricted(),
        exemptions(),
        limit_ranges(),
        quotas(),
        objects(),
        classes(),
        refused_versions(),
        accounts(),
    ]
}

fn backend() -> Fixture {
    gate("CREATE", "ingresses")
}

fn enforcing(level: &str) -> Fixture {
    backend().set("Namespace", "metadata labels pod-security.kubernetes.io/enforce", level)
}

impl Fixture {
    fn pinned(self, version: &str) -> Self {
        self.set("Namespace", "metadata labels pod-security.kubernetes.io/enforce-version", version)
    }

    fn container(self, field: &str, value: &str) -> Self {
        self.pod(&format!("containers 0 {field}"), value)
    }

    fn annotated(self, key: &str, value: &str) -> Self {
        self.set("Deployment", &format!("spec template metadata annotations {key}"), value)
    }

    fn range(self, name: &str, item: &str) -> Self {
        self.with("v1", "LimitRange", &format!("gate/{name}"), &format!("spec: {{limits: [{{{item}}}]}}"))
    }

    fn quota(self, spec: &str) -> Self {
        self.with("v1", "ResourceQuota", "gate/most", &format!("spec: {{{spec}}}"))
    }
}

fn baseline() -> Table {
    const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/main";
    const SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
    let plain = || enforcing("baseline");
    let context = |value| plain().container("securityContext", value);
    let sysctl = |name| plain().pod("securityContext sysctls", &format!("[{{name: {name}, value: '1'}}]"));
    let engine = || context("{seLinuxOptions: {type: container_engine_t}}");
    let unmasked = || context("{procMount: Unmasked}").pod("hostUsers", "false");
    let probing = || plain().container("livenessProbe", "{tcpSocket: {host: example.com, port: 80}}");
    let hooked = plain().container("lifecycle", "{preStop: {httpGet: {host: example.com, port: 80}}}");
    let overridden = context("{seccompProfile: {type: RuntimeDefault}}");
    table("refusals")
        .never("a plain pod", plain(), "")
        .claims("the node's network", plain().pod("hostNetwork", "true"), "hostNetwork")
        .never("a server without the plugin", plain().pod("hostNetwork", "true").version(22), "")
        .claims("a host process", context("{windowsOptions: {hostProcess: true}}"), "Windows")
        .claims("privileges", context("{privileged: true}"), "privileged container")
        .claims("a capability", context("{capabilities: {add: [NET_RAW]}}"), "capabilities")
        .never("a usual one", context("{capabilities: {add: [CHOWN]}}"), "")
        .claims("a host path", plain().pod("volumes", "[{name: a, hostPath: {path: /}}]"), "hostPath")
        .claims("a host port", plain().container("ports", "[{containerPort: 1, hostPort: 1}]"), "hostPort")
        .claims("a probe of another host", probing(), "a probe")
        .claims("a hook to another host", hooked, "a hook")
        .never("the same under older rules", probing().pinned("v1.33"), "")
        .never("newer rules than the server has", probing().pinned("v1.40").version(33), "")
        .claims("AppArmor", context("{appArmorProfile: {type: Unconfined}}"), "AppArmor")
        .claims("its annotation", plain().annotated(APP_ARMOR, "unconfined"), "AppArmor")
        .never("a confined one", plain().annotated(APP_ARMOR, "runtime/default"), "")
        .claims("an SELinux role", plain().pod("securityContext", "{seLinuxOptions: {role: r}}"), "SELinux")
        .claims("a type before its time", engine().pinned("v1.30"), "SELinux")
        .never("the same later", engine(), "")
        .claims("an unmasked /proc", unmasked().version(34), "/proc")
        .never("the same from 1.35", unmasked().version(35), "")
        .claims(
            "seccomp",
            overridden.pod("securityContext", "{seccompProfile: {type: Unconfined}}"),
            "seccomp",
        )
        .claims("its annotation", plain().annotated(SECCOMP, "unconfined").pinned("v1.18"), "seccomp")
        .never("that annotation today", plain().annotated(SECCOMP, "unconfined"), "")
        .claims("a sysctl", sysctl("net.core.somaxconn"), "sysctl")
        .never("a safe one", sysctl("net.ipv4.tcp_rmem"), "")
        .claims("the same before its time", sysctl("net.ipv4.tcp_rmem").version(31), "sysctl")
}

fn restricted() -> Table {
    const HARDENED: &str = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, \
                            seccompProfile: {type: RuntimeDefault}}";
    let hardened = || enforcing("restricted").container("securityContext", HARDENED);
    let with = |field, value| hardened().container(&format!("securityContext {field}"), value);
    let as_root = || with("runAsNonRoot", "null").pod("hostUsers", "false");
    let windows =
        || enforcing("restricted").pod("os", "{name: windows}").pod("securityContext runAsNonRoot", "true");
    let annotated = || {
        with("seccompProfile", "null")
            .annotated("seccomp.security.alpha.kubernetes.io/pod", "runtime/default")
    };
    table("refusals")
        .never("a hardened pod", hardened(), "")
        .claims("a misspelt level", enforcing("Privileged"), "restricted")
        .never("a placeholder", enforcing("'${LEVEL}'"), "")
        .never("a secret value", enforcing("unwedge-unknown-levelx"), "")
        .claims("NFS", hardened().pod("volumes", "[{name: a, nfs: {server: b}}]"), "a volume")
        .claims("root for the pod", hardened().pod("securityContext runAsNonRoot", "false"), "runAsNonRoot")
        .claims("user 0", with("runAsUser", "0"), "runAsUser")
        .never("the same under older rules", with("runAsUser", "0").pinned("v1.22"), "")
        .never("root in its own user namespace", as_root(), "")
        .claims("the same under older rules", as_root().pinned("v1.34"), "runAsNonRoot")
        .claims("an unmasked /proc there", with("procMount", "Unmasked").pod("hostUsers", "false"), "/proc")
        .claims("escalation", with("allowPrivilegeEscalation", "null"), "allowPrivilegeEscalation")
        .claims("a capability", with("capabilities add", "[CHOWN]"), "capabilities")
        .claims("seccomp by annotation", annotated(), "seccompProfile")
        .never("the same where it is copied", annotated().version(26), "")
        .never("Windows", windows(), "")
        .claims("the same under older rules", windows().pinned("v1.24"), "allowPrivilegeEscalation")
}

fn exemptions() -> Table {
    let under = |fields: &str| {
        let pod = backend().container("securityContext", "{seLinuxOptions: {type: container_engine_t}}");
        let mut input = Input::from(pod.pod("runtimeClassName", "box"));
        input.settings.pod_security = yaml::parse(&format!("{{{fields}}}")).unwrap().parse().unwrap();
        input
    };
    let exempting = |list| under(&format!("enforce: restricted, {list}"));
    let controller = "exemptUsernames: ['system:serviceaccount:kube-system:replicaset-controller']";
    table("refusals")
        .claims("somebody else", exempting("exemptUsernames: [admin]"), "is_default: true")
        .never("its controller", exempting(controller), "PodSecurity")
        .never("its namespace", exempting("exemptNamespaces: [gate]"), "PodSecurity")
        .never("its runtime", exempting("exemptRuntimeClasses: [box]"), "PodSecurity")
        .never("the newest rules", under("enforce: baseline"), "PodSecurity")
        .claims("older ones", under("enforce: baseline, enforceVersion: v1.30"), "SELinux")
}

fn sized(resources: &str) -> Fixture {
    backend().container("resources", resources)
}

fn limit_ranges() -> Table {
    let requesting = || sized("{requests: {cpu: 1}}");
    let limited = || sized("{requests: {cpu: 1}, limits: {cpu: 2}}");
    let low_default = || requesting().range("low", "type: Container, default: {cpu: 500m}");
    let with_sidecar = || {
        limited().pod("initContainers", "[{name: b, restartPolicy: Always, resources: {limits: {cpu: 1}}}]")
    };
    let shared = || backend().pod("resources", "{requests: {cpu: 1}}");
    table("refusals")
        .never("within", limited().range("l", "type: Container, min: {cpu: 1000m}, max: {cpu: 2}"), "")
        .claims("above", limited().range("l", "type: Container, max: {cpu: 1999m}"), "limits.cpu")
        .claims("below", limited().range("l", "type: Container, min: {cpu: 1001m}"), "requests.cpu")
        .never("a ratio", limited().range("l", "type: Container, maxLimitRequestRatio: {cpu: 2}"), "")
        .claims(
            "a lower one",
            limited().range("l", "type: Container, maxLimitRequestRatio: {cpu: 1.5}"),
            "ratio",
        )
        .claims(
            "one with no limit",
            requesting().range("l", "type: Container, maxLimitRequestRatio: {cpu: 2}"),
            "ratio",
        )
        .claims("a default below the request", low_default(), "Inconsistent { range: Some")
        .never(
            "another default that passes",
            low_default().range("high", "type: Container, default: {cpu: 2}"),
            "",
        )
        .claims(
            "a default beyond the pod's own",
            shared().range("l", "type: Container, min: {cpu: 2}"),
            "Inconsistent",
        )
        .claims(
            "a pod with no limit",
            requesting().range("l", "type: Pod, max: {cpu: 2}"),
            "total limits.cpu",
        )
        .claims("a sidecar", with_sidecar().range("l", "type: Pod, max: {cpu: 2}"), "total limits.cpu")
        .never(
            "the same before sidecars",
            with_sidecar().range("l", "type: Pod, max: {cpu: 2}").version(28),
            "",
        )
}

fn quotas() -> Table {
    let beyond = |resource: &str, name: &str| {
        sized(&format!("{{limits: {{{resource}: 2}}}}")).quota(&format!("hard: {{{name}: 1}}"))
    };
    let none_of = |fixture: Fixture, scope| fixture.quota(&format!("hard: {{pods: 0}}, scopes: [{scope}]"));
    let far = "{podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [a]}]}}";
    let class =
        |fixture: Fixture| fixture.with("scheduling.k8s.io/v1", "PriorityClass", "a", "globalDefault: true");
    let heavy = sized("{requests: {cpu: 1}}").pod("runtimeClassName", "box");
    let heavy = heavy.with("node.k8s.io/v1", "RuntimeClass", "box", "overhead: {podFixed: {cpu: 1m}}");
    let shared = |replicas| {
        backend().workload("Deployment", "gate/other", "").replicas(replicas).quota("hard: {pods: 3}")
    };
    table("refusals")
        .claims("no limit", sized("{requests: {cpu: 1}}").quota("hard: {limits.cpu: 9}"), "Unstated")
        .never(
            "one for the pod",
            backend().pod("resources", "{limits: {cpu: 1}}").quota("hard: {limits.cpu: 9}"),
            "",
        )
        .never("no storage", backend().quota("hard: {requests.ephemeral-storage: 1}"), "")
        .claims("storage", beyond("ephemeral-storage", "limits.ephemeral-storage"), "Exceeded")
        .claims("huge pages", beyond("hugepages-2Mi", "hugepages-2Mi"), "Exceeded")
        .claims("a device", beyond("example.com/gpu", "requests.example.com/gpu"), "Exceeded")
        .never("its limit", beyond("example.com/gpu", "limits.example.com/gpu"), "")
        .claims("overhead", heavy.quota("hard: {cpu: 1}"), "Exceeded")
        .claims("best effort", none_of(sized("{requests: {cpu: 0}}"), "BestEffort"), "Exceeded")
        .never("more than that", none_of(sized("{requests: {cpu: 1}}"), "BestEffort"), "")
        .never("no deadline", none_of(backend(), "Terminating"), "")
        .claims(
            "far affinity",
            none_of(backend().pod("affinity", far), "CrossNamespacePodAffinity"),
            "Exceeded",
        )
        .never("none", none_of(backend(), "CrossNamespacePodAffinity"), "")
        .claims("the default class", none_of(class(backend()), "PriorityClass"), "Exceeded")
        .never("no class", none_of(backend(), "PriorityClass"), "")
        .claims("others that fill it", shared(3), "UsedUp")
        .never("others that leave room", shared(2), "")
        .never("others that are refused", shared(3).pod("priority", "1"), "")
}

fn objects() -> Table {
    const CLAIM: &str = "spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}";
    let scratch = || {
        backend().pod("volumes", &format!("[{{name: a, ephemeral: {{volumeClaimTemplate: {{{CLAIM}}}}}}}]"))
    };
    let claiming = backend().pod("volumes", "[{name: a, persistentVolumeClaim: {claimName: data}}]");
    let small = "type: PersistentVolumeClaim, max: {storage: 1Gi}";
    let of_class = |class| format!("hard: {{{class}.storageclass.storage.k8s.io/requests.storage: 1Gi}}");
    let balanced =
        || backend().set("Service", "spec type", "LoadBalancer").quota("hard: {services.nodeports: 0}");
    let mounting = || {
        backend().pod("volumes", "[{name: a, configMap: {name: a}}]").with("v1", "ConfigMap", "gate/a", "")
    };
    table("refusals")
        .claims("a large claim for each pod", scratch().range("l", small), "Claim")
        .claims("its class", scratch().quota(&of_class("fast")), "Claim")
        .never("another class", scratch().quota(&of_class("slow")), "")
        .claims(
            "a large claim",
            claiming.with("v1", "PersistentVolumeClaim", "gate/data", CLAIM).range("l", small),
            "Object",
        )
        .claims("its ReplicaSet", backend().quota("hard: {count/replicasets.apps: 0}"), "Object")
        .claims("a node port", balanced(), "Object")
        .never("none", balanced().set("Service", "spec allocateLoadBalancerNodePorts", "false"), "")
        .claims("a ConfigMap beside the root CA", mounting().quota("hard: {configmaps: 1}"), "Object")
        .never("room for both", mounting().quota("hard: {configmaps: 2}"), "")
}

fn classes() -> Table {
    let high = || backend().pod("priorityClassName", "high");
    let with_high = || high().with("scheduling.k8s.io/v1", "PriorityClass", "high", "value: 1");
    let boxed = || backend().pod("runtimeClassName", "box");
    let class = "scheduling: {nodeSelector: {a: b}}, overhead: {podFixed: {cpu: 1}}";
    let with_box = || boxed().with("node.k8s.io/v1", "RuntimeClass", "box", class);
    let default = |fixture: Fixture, name| {
        fixture.with("scheduling.k8s.io/v1", "PriorityClass", name, "value: 1, globalDefault: true")
    };
    table("refusals")
        .claims("a missing class", high(), "NoPriorityClass")
        .claims("one of two defaults", default(default(high(), "low"), "high"), "SecondDefaultClass")
        .never("the only default", default(high(), "high"), "")
        .never("a class that is there", with_high().pod("priority", "1"), "")
        .claims("another priority", with_high().pod("priority", "2"), "field: priority")
        .claims(
            "a policy with no class",
            backend().pod("preemptionPolicy", "Never"),
            "field: preemptionPolicy",
        )
        .claims("a missing runtime", boxed(), "NoRuntimeClass")
        .never(
            "one that agrees",
            with_box().pod("overhead", "{cpu: 1000m}").pod("nodeSelector", "{a: b}"),
            "",
        )
        .claims("another selector", with_box().pod("nodeSelector", "{a: c}"), "field: nodeSelector")
        .claims("overhead with no class", backend().pod("overhead", "{cpu: 1}"), "field: overhead")
}

fn accounts() -> Table {
    let listing =
        |fixture: Fixture| fixture.with("v1", "ServiceAccount", "gate/default", "secrets: [{name: a}]");
    let strict = |fixture| {
        listing(fixture).set(
            "ServiceAccount",
            "metadata annotations kubernetes.io/enforce-mountable-secrets",
            "'true'",
        )
    };
    let mounting = |name| backend().pod("volumes", &format!("[{{name: v, secret: {{secretName: {name}}}}}]"));
    table("refusals")
        .never("a listed Secret", strict(mounting("a")), "")
        .claims("another", strict(mounting("b")), "UnlistedSecret")
        .never("an ordinary account", listing(mounting("b")), "")
        .claims(
            "variables",
            strict(backend().container("envFrom", "[{secretRef: {name: b}}]")),
            "UnlistedSecret",
        )
        .claims(
            "a pull secret",
            strict(backend().pod("imagePullSecrets", "[{name: a}]")),
            "list: imagePullSecrets",
        )
}

fn refused_versions() -> Table {
    let app = |level: &str, image: &str| {
        let labels = format!("{{pod-security.kubernetes.io/enforce: {level}}}");
        let fixture = Fixture::default().backend("shop").set("Namespace", "metadata labels", &labels);
        fixture.pod("containers 0 image", image)
    };
    let on_host = |level, image| app(level, image).pod("hostPID", "true");
    let with_class = app("baseline", "new").pod("priorityClassName", "high");
    table("refused-versions")
        .claims(
            "a pod that asks for more",
            on_host("baseline", "new").replacing(app("baseline", "old")),
            "PodSecurity",
        )
        .claims(
            "a stricter level",
            on_host("baseline", "new").replacing(on_host("privileged", "old")),
            "PodSecurity",
        )
        .never(
            "the old one was no better",
            on_host("baseline", "new").replacing(on_host("baseline", "old")),
            "",
        )
        .never("a class from elsewhere", with_class.replacing(app("baseline", "old")), "")
}
