//! What the built-in profiles say of the programs that most clusters run.

use crate::fixture::*;
use crate::profiles::{config_map, running};

/// A workload in `namespace` that runs `image`, with more fields in its container and its pod.
fn program(kind: &str, name: &str, namespace: &str, image: &str, [container, pod]: [&str; 2]) -> String {
    workload(kind, name, namespace, pod)
        .replace(&format!("'example.com/{name}:1'"), &format!("'{image}', {container}"))
}

fn cilium() -> String {
    program("DaemonSet", "cilium", "kube-system", "quay.io/cilium/cilium:v1.18.0", ["", NETWORK_PLUGIN])
}

fn definition(group: &str, kind: &str, more: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let versions = "versions: [{name: v1, served: true, storage: true}, {name: v2, served: true}]";
    let spec = format!(
        "spec: {{group: {group}, scope: Cluster, names: {{kind: {kind}, plural: {plural}}}, {versions}, {more}}}"
    );
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("name: {plural}.{group}"), &spec)
}

#[test]
fn rancher_keeps_out_its_own_ca() {
    let rancher = |version: &str, manages: &str| {
        let env = format!("env: [{{name: ENABLE_MCM, value: '{manages}'}}]");
        service("rancher-webhook").replace("namespace: rancher-webhook", "namespace: cattle-system")
            + &program(
                "Deployment",
                "rancher-webhook",
                "cattle-system",
                &format!("rancher/rancher-webhook:{version}"),
                [&env, ""],
            )
    };
    let cases = [
        ("v0.11.0", "true", "deadlock"),
        ("v0.11.0", "false", "recovers"),
        ("v0.9.0", "true", "recovers"),
        ("v0.4.0", "true", "deadlock"),
    ];
    for (version, manages, expected) in cases {
        assert_eq!(verdict("--scenario lost-object", &rancher(version, manages)), expected, "{version}");
    }
    assert_eq!(verdict("--scenario install", &rancher("v0.11.0", "true")), "recovers");
}

#[test]
fn one_kubewarden_policy_on_pods_blocks_the_network() {
    let server = "{kind: PolicyServer, metadata: {name: default}, spec: {replicas: 1}}";
    let kubewarden =
        running("kubewarden/kubewarden-controller:v1.30.0", "args: [--defaults-configmap-name=defaults]")
            + &config_map("defaults", &format!("server.yaml: '{server}'"))
            + &cilium();
    let cases = [
        ("ClusterAdmissionPolicy", String::new(), "deadlock"),
        ("ClusterAdmissionPolicyGroup", "mutating: true".into(), "deadlock"),
        ("ClusterAdmissionPolicy", skipping("kube-system"), "recovers"),
        ("ClusterAdmissionPolicy", "failurePolicy: Ignore".into(), "recovers"),
        ("ClusterAdmissionPolicy", "policyServer: elsewhere".into(), "unknown"),
        ("AdmissionPolicy", String::new(), "recovers"),
    ];
    for (kind, more, expected) in cases {
        let policy =
            object("policies.kubewarden.io/v1", kind, "name: p", &format!("spec: {{{PODS}, {more}}}"));
        assert_eq!(verdict("--platform kubeadm", &(kubewarden.clone() + &policy)), expected, "{policy}");
    }
}

#[test]
fn datadog_deadlocks_only_if_it_fails_closed_on_every_pod() {
    let datadog = |policy: &str, unlabelled: &str| {
        let set = [
            ("ENABLED", "true"),
            ("SERVICE_NAME", "gate"),
            ("FAILURE_POLICY", policy),
            ("MUTATE_UNLABELLED", unlabelled),
        ];
        let env =
            set.map(|(name, value)| format!("{{name: DD_ADMISSION_CONTROLLER_{name}, value: '{value}'}}"));
        running("cluster-agent:7.60.0", &format!("env: [{}]", env.join(", ")))
    };
    let verdicts =
        [("Fail", "true"), ("Fail", "false"), ("Ignore", "true")].map(|it| verdict("", &datadog(it.0, it.1)));
    assert_eq!(verdicts, ["deadlock", "recovers", "recovers"]);
    assert_eq!(verdict("", &run("fix - -o yaml", datadog("Fail", "true")).stdout), "recovers");
}

#[test]
fn kubevirt_and_crossplane_register_what_stops_with_them() {
    let kubevirt = running("virt-operator:v1.9.0", "") + &object("kubevirt.io/v1", "KubeVirt", "name: k", "");
    let init = "initContainers: [{name: init, env: [{name: WEBHOOK_SERVICE_NAME, value: gate}, {name: WEBHOOK_SERVICE_PORT, value: '443'}]}]";
    let crossplane =
        service("gate") + &program("Deployment", "gate", "gate", "crossplane/crossplane:v2.3.4", ["", init]);
    for (manifest, down, refused) in
        [(kubevirt, "virt-api", "virtualmachines"), (crossplane, "gate", "DELETE")]
    {
        assert_eq!(ids(&check("", &manifest)), [""; 0]);
        let said = run(&format!("explain - --down Deployment/gate/{down}"), manifest).stdout;
        assert!(said.contains(refused), "{said}");
    }
}

#[test]
fn infrastructure_has_to_write_before_it_works() {
    let calico = program(
        "DaemonSet",
        "calico",
        "kube-system",
        "calico/node:v3.32.1",
        ["envFrom: [{configMapRef: {name: calico-config}}]", NETWORK_PLUGIN],
    ) + &object(
        "v1",
        "ConfigMap",
        "name: calico-config, namespace: kube-system",
        "data: {cni_network_config: calico-ipam}",
    );
    let karpenter = program("Deployment", "karpenter", "kube-system", "karpenter/controller:1.8.0", ["", ""]);
    // Only the autoscaler's own pod gets onto the one node that is always there.
    let karpenter = karpenter
        + &object(
            "v1",
            "Node",
            "name: system",
            "spec: {taints: [{key: eks.amazonaws.com/compute-type, effect: NoSchedule}]}",
        );
    for (program, resource) in
        [(cilium(), "ciliumnodes"), (calico.clone(), "ipamhandles"), (karpenter, "nodeclaims")]
    {
        let manifest = program + &gate(&rules("CREATE", resource));
        assert_eq!(verdict("--platform eks", &manifest), "deadlock", "{resource}");
        let fixed = run("fix - -o yaml --platform eks", manifest).stdout;
        assert!(
            fixed.contains("system:serviceaccount:kube-system:default") && !fixed.contains("Ignore"),
            "{fixed}"
        );
        assert_eq!(verdict("--platform eks", &fixed), "recovers");
    }
    assert_eq!(
        verdict("", &(calico.replace("calico-ipam", "host-local") + &gate(&rules("CREATE", "ipamhandles")))),
        "recovers"
    );

    let issued = |flag: &str| {
        program(
            "Deployment",
            "issuer",
            "certs",
            "cert-manager-controller:v1.19.0",
            [&format!("args: [{flag}]"), ""],
        ) + &backend("gate", "volumes: [{name: tls, secret: {secretName: tls}}]")
            + &object(
                "cert-manager.io/v1",
                "Certificate",
                "name: c, namespace: gate",
                "spec: {secretName: tls}",
            )
            + &webhook("gate", &format!("{}, {}", rules("UPDATE", "leases"), skipping("kube-system")))
    };
    let verdicts = ["--leader-election-namespace=certs", "--v=2"]
        .map(|it| verdict("--scenario cert-expiry", &issued(it)));
    assert_eq!(verdicts, ["deadlock", "recovers"]);
}

#[test]
fn a_custom_kind_has_the_scope_of_its_definition() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = gate(&format!("{}, {}", rules("CREATE", "licences"), skipping("gate")));
    for (fact, scenario) in [
        ("writes: [{operation: CREATE, apiVersion: example.com/v1, kind: Licence}]", "pod-loss"),
        ("needs: [Licence/ours]", "lost-object"),
    ] {
        let profile = format!(
            "{{apiVersion: unwedge/v1, kind: ProgramProfile, name: a, source: a, match: {{images: [gate]}}, facts: [{{{fact}}}]}}"
        );
        std::fs::write(folder.path().join("p.yaml"), profile).unwrap();
        let status = |scope| {
            let manifest = definition("example.com", "Licence", "").replace("Cluster", scope) + &manifest;
            run_in(folder.path(), &format!("check - --profile p.yaml --scenario {scenario}"), manifest).status
        };
        assert_eq!([status("Cluster"), status("Namespaced")], [1, 0], "{fact}");
    }
}

#[test]
fn what_a_program_sets_right_at_run_time_is_no_finding() {
    let harmless = webhook("gate", &rules("DELETE", "nodes"));
    let conversion = "conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: a, namespace: replaceme}}}}";
    let dapr = running("dapr/operator:1.18.3", "")
        .replace("Service, metadata: {name: gate", "Service, metadata: {name: dapr-webhook")
        + &definition("dapr.io", "Subscription", conversion);
    let hami = running("projecthami/hami:v2.10.0", "args: [--leader-elect=true]")
        .replace("selector: {app: gate}", "selector: {app: gate, hami.io/scheduler-role: leader}")
        + &harmless;
    let beside = |image: &str, container: &str, pod: &str| {
        backend("gate", "volumes: [{name: tls, secret: {secretName: tls}}]")
            + &program("Deployment", "sibling", "gate", image, [container, pod])
            + &harmless
    };
    let consul =
        beside(
            "consul-k8s-control-plane:2.0.3",
            "args: [webhook-cert-manager]",
            "volumes: [{name: c, configMap: {name: webhook-cert-manager-config}}]",
        ) + &config_map("webhook-cert-manager-config", "webhook-config.json: '[{\"secretName\": \"tls\"}]'");
    let piraeus = beside("piraeus-operator:v2.6.0", "args: [--webhook-tls-secret-name=tls]", "");
    let keda =
        beside("kedacore/keda:2.20.2", "args: [--enable-cert-rotation=true, --cert-secret-name=tls]", "");
    for manifest in [dapr, hami, consul, piraeus, keda] {
        assert_eq!(ids(&check("", &manifest)), [""; 0], "{manifest}");
        assert_ne!(
            ids(&check("", &manifest.replace("', args", "', other").replace("dapr/operator", "a"))),
            [""; 0]
        );
    }
}

#[test]
fn consul_waits_for_its_server() {
    let injector = "args: [inject-connect], env: [{name: CONSUL_ADDRESSES, value: server.gate.svc}]";
    let skips_itself = "objectSelector: {matchExpressions: [{key: app, operator: NotIn, values: [gate]}]}";
    let consul = running("consul-k8s-control-plane:2.0.3", injector)
        + &service("server").replace("namespace: server", "namespace: gate")
        + &workload("StatefulSet", "server", "gate", "");
    assert_eq!(
        verdict("", &(consul.clone() + &webhook("gate", &format!("{PODS}, {skips_itself}")))),
        "deadlock"
    );

    let monitored = "namespaceSelector: {matchExpressions: [{key: openshift.io/cluster-monitoring, operator: DoesNotExist}]}";
    let shipped =
        webhook("gate", &format!("{PODS}, {}, {monitored}", skips_itself.replace("gate", "gate, server")));
    assert_eq!(verdict("--platform openshift", &(consul + &shipped)), "recovers");
}

#[test]
fn multus_leaves_the_platforms_network_plugin_in_place() {
    let only_netd = gate(&format!("{PODS}, objectSelector: {{matchLabels: {{k8s-app: netd}}}}"));
    let beside = |image| {
        let plugin = program("DaemonSet", "plugin", "kube-system", image, ["", NETWORK_PLUGIN]);
        verdict("--platform gke", &(plugin + &only_netd))
    };
    assert_eq!(["multus-cni:v4.3.0", "flannel:v0.28.9"].map(beside), ["deadlock", "recovers"]);
}

#[test]
fn advice_fits_the_program() {
    let advice = |manifest: &str| check("", manifest)["findings"][0]["fix"].as_str().unwrap().to_owned();
    let autoscaler = |flag: &str| {
        running(
            "vpa-admission-controller:1.4.0",
            &format!("args: [--webhook-service=gate, --webhook-failure-policy-fail, {flag}]"),
        )
    };
    assert!(advice(&autoscaler("--v=4")).contains("--ignored-vpa-object-namespaces=gate"));
    assert!(
        advice(&autoscaler("--vpa-object-namespace=shop")).contains("--webhook-failure-policy-fail=false")
    );

    let karpenter = |version| {
        running(&format!("karpenter/controller:{version}"), "")
            + &webhook("gate", &rules("CREATE", "configmaps"))
    };
    let needs_settings =
        |version| run("check -", karpenter(version)).stdout.contains("karpenter-global-settings");
    assert_eq!(["v0.16.3", "v0.31.0", "v0.33.0"].map(needs_settings), [false, true, false]);

    let chaos =
        gate(&rules("CREATE", "remotecluster").replace("apiGroups: ['*']", "apiGroups: [example.com]"));
    assert!(
        advice(&(definition("example.com", "RemoteCluster", "") + &chaos)).contains("write `remoteclusters`")
    );
    assert!(!advice(&chaos).contains("remove"));

    let budget = "spec: {maxUnavailable: 0, selector: {matchLabels: {app: gate}}}";
    let held = gate(&rules("DELETE", "nodes"))
        + &object("policy/v1", "PodDisruptionBudget", "name: b, namespace: gate", budget);
    assert!(!advice(&held).contains("replica"));
}

#[test]
fn consul_keeps_out_the_storage_that_its_server_needs() {
    let injector = "args: [inject-connect], env: [{name: CONSUL_ADDRESSES, value: server.gate.svc}]";
    let class = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: driver.longhorn.io, metadata: \
                 {name: longhorn, annotations: {storageclass.kubernetes.io/is-default-class: \"true\"}}}";
    let claims = "spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {}}], template:";
    let both = running("consul-k8s-control-plane:2.0.3", injector)
        + &service("server").replace("namespace: server", "namespace: gate")
        + &workload("StatefulSet", "server", "gate", "").replace("spec: {template:", claims)
        + &program(
            "Deployment",
            "driver",
            "longhorn",
            "longhorn-manager:v1.12.1",
            ["args: [deploy-driver]", ""],
        )
        + &config_map("longhorn-storageclass", &format!("storageclass.yaml: '{class}'"))
            .replace("namespace: gate", "namespace: longhorn");
    let sparing = |namespaces| {
        verdict("", &(both.clone() + &webhook("gate", &format!("{PODS}, {}", skipping(namespaces)))))
    };
    assert_eq!(["gate", "gate, longhorn"].map(sparing), ["deadlock", "recovers"]);
}
