//! The ways in which manifests say that a pod needs something, each beside a like one that does not.

use crate::fixture::*;

fn cold_start(flags: &str, manifest: &str) -> String {
    verdict(&format!("--scenario cold-start {flags}"), manifest)
}

/// The backend `gate`, and a `store` whose pod it must approve.
fn before_a_store(pod_spec: &str) -> String {
    backend("gate", pod_spec)
        + &backend("store", "")
        + &webhook("gate", &format!("{PODS}, {}", skipping("gate")))
}

fn running(manifest: String, name: &str, image: &str, fields: &str) -> String {
    manifest.replace(&format!("image: 'example.com/{name}:1'"), &format!("image: '{image}', {fields}"))
}

fn network(fields: &str) -> String {
    workload("DaemonSet", "network", "kube-system", &format!("{NETWORK_PLUGIN}, {fields}"))
}

fn dns() -> String {
    running(
        workload("Deployment", "dns", "kube-system", "dnsPolicy: Default"),
        "dns",
        "coredns/coredns:1.12.0",
        "",
    )
}

fn node(taint: &str) -> String {
    object("v1", "Node", "name: first", &format!("spec: {{taints: [{{key: {taint}, effect: NoSchedule}}]}}"))
}

#[test]
fn an_init_container_waits_only_if_it_goes_on_only_with_its_peer() {
    let script = |text: &str| format!("image: busybox, command: [sh, -c, '{text}']");
    let cases = [
        (script("until (echo > /dev/tcp/store.store/443); do sleep 1; done"), true),
        (script("until mysqladmin ping -hstore.store; do sleep 1; done"), true),
        (script("until vault status -address=https://store.store.svc; do sleep 1; done"), true),
        (script("until pg_isready; do sleep 1; done") + ", env: [{name: PGHOST, value: store.store}]", true),
        (
            script("until nc -z $H 443; do :; done")
                + ", env: [{name: H, valueFrom: {configMapKeyRef: {name: given, key: host}}}]",
            true,
        ),
        (
            "image: busybox, command: [sh, /s/run.sh], volumeMounts: [{name: given, mountPath: /s}]".into(),
            true,
        ),
        ("image: kubectl, args: [wait, --for=condition=Ready, pod, -l, app=store, -n, store]".into(), true),
        ("image: k8s-wait-for, args: [service, store, -n, store]".into(), true),
        ("image: dockerize, args: [-wait, 'tcp://store.store:443']".into(), true),
        ("image: wait, env: [{name: WAIT_HOSTS, value: 'store.store:443'}]".into(), true),
        (script("wait-for-it.sh store.store:443 --strict -- true"), true),
        (script("wait-for-it.sh store.store:443 -t 15 -- true"), false),
        (script("curl https://store.store/notify || echo going on"), false),
        (script("for i in 1 2 3; do nc -z store.store 443 && break; done; exit 0"), false),
        ("image: kubectl, args: [wait, --for=delete, pod, -l, app=store, -n, store]".into(), false),
        ("image: kubectl, args: [wait, --for=condition=Ready, pod, -l, app=other, -n, store]".into(), false),
    ];
    let data = "data: {host: store.store, run.sh: 'until nc -z store.store 443; do sleep 1; done'}";
    let given = object("v1", "ConfigMap", "name: given, namespace: gate", data);
    for (container, waits) in cases {
        let spec = format!(
            "initContainers: [{{name: first, {container}}}], volumes: [{{name: given, configMap: {{name: given}}}}]"
        );
        let expected = if waits { "deadlock" } else { "recovers" };
        assert_eq!(cold_start("", &(before_a_store(&spec) + &given)), expected, "{container}");
    }
}

#[test]
fn a_sidecar_holds_its_pod_up_only_by_a_probe() {
    for (probe, expected) in [("", "recovers"), ("startupProbe: {exec: {command: [ready]}}", "deadlock")] {
        let wait = "command: [sh, -c, 'until nc -z store.store 443; do sleep 1; done; exec serve']";
        let spec = format!(
            "initContainers: [{{name: beside, image: busybox, restartPolicy: Always, {wait}, {probe}}}]"
        );
        assert_eq!(cold_start("", &before_a_store(&spec)), expected);
    }
}

#[test]
fn a_wait_for_any_name_needs_the_pods_resolver() {
    let wait = |host: &str| {
        format!(
            "initContainers: [{{name: first, image: busybox, command: [sh, -c, 'until nslookup {host}; do :; done']}}]"
        )
    };
    let cases = [
        ("ClusterFirstWithHostNet", "api.example.com", "deadlock"),
        ("ClusterFirstWithHostNet", "api.example.com 192.0.2.53", "recovers"),
        ("Default", "api.example.com", "recovers"),
    ];
    for (policy, host, expected) in cases {
        assert_eq!(
            cold_start("", &(dns() + &network(&format!("dnsPolicy: {policy}, {}", wait(host))))),
            expected,
            "{policy} {host}"
        );
    }
    let on_host = backend("gate", &format!("hostNetwork: true, {}", wait("store.store.svc.cluster.local")));
    assert_eq!(
        cold_start("", &(on_host + &backend("store", "") + &webhook("gate", &rules("CREATE", "ingresses")))),
        "unknown"
    );
}

#[test]
fn a_cloud_controller_is_told_from_what_is_published_beside_it() {
    let on_host = "hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet, tolerations: [{operator: Exists}]";
    let cases = [
        ("example.com/sky-cloud-controller-manager:1", "", "deadlock"),
        ("example.com/cloud-provider-sky/manager:1", "", "recovers"),
        ("example.com/cloud-provider-sky/csi-driver:1", "", "recovers"),
        ("example.com/sky-cloud-controller-manager:1", "args: ['--controllers=*,-cloud-node']", "recovers"),
    ];
    for (image, fields, expected) in cases {
        let sky = running(workload("DaemonSet", "sky", "kube-system", on_host), "sky", image, fields);
        assert_eq!(cold_start("", &(network("") + &dns() + &sky)), expected, "{image}");
    }
    let intolerant = running(
        workload("Deployment", "sky", "kube-system", "hostNetwork: true"),
        "sky",
        "example.com/sky-cloud-controller-manager:1",
        "",
    );
    assert_eq!(cold_start("", &(dns() + &intolerant)), "deadlock");
    assert_eq!(cold_start("", &(dns() + &node("node.cloudprovider.kubernetes.io/uninitialized"))), "unknown");
}

#[test]
fn a_node_group_with_a_minimum_is_there_without_its_autoscaler() {
    for (minimum, expected) in [(0, "deadlock"), (1, "recovers")] {
        let autoscaler = workload("Deployment", "scaler", "kube-system", "tolerations: [{operator: Exists}]");
        let flags = format!("args: ['--nodes={minimum}:5:workers']");
        let autoscaler = running(autoscaler, "scaler", "autoscaling/cluster-autoscaler:v1.33.0", &flags);
        assert_eq!(
            cold_start("", &(autoscaler + &dns() + &node("node-role.kubernetes.io/control-plane"))),
            expected
        );
    }
}

#[test]
fn a_plugin_that_routes_services_alone_needs_another_address_of_the_api_server() {
    let operator = workload(
        "Deployment",
        "operator",
        "tigera-operator",
        "hostNetwork: true, tolerations: [{operator: Exists}]",
    );
    let operator = running(operator, "operator", "quay.io/tigera/operator:v1.38.0", "");
    for (dataplane, expected) in [("BPF", "deadlock"), ("Iptables", "recovers")] {
        let spec = format!("spec: {{calicoNetwork: {{linuxDataplane: {dataplane}}}}}");
        let installation = object("operator.tigera.io/v1", "Installation", "name: default", &spec);
        assert_eq!(cold_start("", &(operator.clone() + &installation)), expected);
    }
    for (address, expected) in [("", "deadlock"), ("https://192.0.2.1", "recovers")] {
        let data = format!(
            "data: {{antrea-agent.conf: '{{antreaProxy: {{proxyAll: true}}, kubeAPIServerOverride: \"{address}\"}}'}}"
        );
        let config = object("v1", "ConfigMap", "name: antrea-config, namespace: kube-system", &data);
        assert_eq!(
            cold_start(
                "",
                &(running(network(""), "network", "antrea/antrea-agent-ubuntu:v2.4.0", "") + &config)
            ),
            expected
        );
    }
}

#[test]
fn every_kind_of_route_leads_to_a_registry() {
    let routes = [
        (
            "networking.istio.io/v1",
            "VirtualService",
            "{hosts: [images.example.com], gateways: [public], http: [{route: [{destination: {host: store}}]}]}",
        ),
        (
            "projectcontour.io/v1",
            "HTTPProxy",
            "{virtualhost: {fqdn: images.example.com}, routes: [{services: [{name: store}]}]}",
        ),
        (
            "gateway.networking.k8s.io/v1",
            "HTTPRoute",
            "{hostnames: [images.example.com], rules: [{backendRefs: [{name: store}]}]}",
        ),
    ];
    for (api_version, kind, spec) in routes {
        let route = object(api_version, kind, "name: images, namespace: store", &format!("spec: {spec}"));
        for (host, expected) in [("images", "deadlock"), ("other", "recovers")] {
            let store = running(backend("store", ""), "store", &format!("{host}.example.com/store:1"), "");
            assert_eq!(cold_start("", &(store + &route)), expected, "{kind}");
        }
    }
}

#[test]
fn a_volume_needs_what_serves_it() {
    let served = before_a_store("volumes: [{name: data, nfs: {server: 10.96.7.7, path: /}}]");
    let at = |address: &str| {
        served.replace(
            "{selector: {app: store}, ports: [{port: 443}]",
            &format!("{{clusterIP: {address}, selector: {{app: store}}, ports: [{{port: 2049}}]"),
        )
    };
    assert_eq!(
        [cold_start("", &at("10.96.7.7")), cold_start("", &at("10.96.7.8"))],
        ["deadlock", "recovers"]
    );

    let claim = object(
        "v1",
        "PersistentVolumeClaim",
        "name: data, namespace: gate",
        "spec: {storageClassName: ceph}",
    );
    let claiming =
        before_a_store("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]") + &claim;
    let rook = running(claiming, "store", "rook/ceph:v1.17.0", "args: [ceph, operator]");
    for (provisioner, expected) in [("store.rbd.csi.ceph.com", "deadlock"), ("disk.example.com", "recovers")]
    {
        let class =
            object("storage.k8s.io/v1", "StorageClass", "name: ceph", &format!("provisioner: {provisioner}"));
        assert_eq!(cold_start("", &(rook.clone() + &class)), expected);
    }
}

#[test]
fn an_operator_cannot_make_the_secret_that_it_starts_from() {
    let requests = [
        (
            "external-secrets",
            object(
                "external-secrets.io/v1",
                "ClusterExternalSecret",
                "name: token",
                "spec: {namespaces: [maker], externalSecretSpec: {}}",
            ),
        ),
        (
            "sops-secrets-operator",
            object(
                "isindir.github.com/v1alpha3",
                "SopsSecret",
                "name: all, namespace: maker",
                "spec: {secretTemplates: [{name: token}]}",
            ),
        ),
    ];
    for (image, request) in requests {
        let maker = backend("maker", "volumes: [{name: token, secret: {secretName: token}}]");
        let maker = running(maker, "maker", &format!("example.com/{image}:1"), "");
        assert_eq!(verdict("--scenario install", &(maker + &request)), "deadlock", "{image}");
    }
}

#[test]
fn standing_refusals_reach_limits_and_a_platforms_own_pods() {
    for (most, expected) in [("256Mi", "deadlock"), ("1Gi", "recovers")] {
        let spec = format!("spec: {{limits: [{{type: Container, max: {{memory: {most}}}}}]}}");
        let range = object("v1", "LimitRange", "name: small, namespace: gate", &spec);
        let gate = running(
            gate(&rules("CREATE", "ingresses")),
            "gate",
            "example.com/gate:1",
            "resources: {limits: {memory: 1Gi}}",
        );
        assert_eq!(cold_start("", &(gate + &range)), expected);
    }
    let quota = |hard: &str| {
        object(
            "v1",
            "ResourceQuota",
            "name: all, namespace: kube-system",
            &format!("spec: {{hard: {{{hard}: 20}}}}"),
        )
    };
    let level = |name: &str| {
        object(
            "v1",
            "Namespace",
            &format!("name: kube-system, labels: {{pod-security.kubernetes.io/enforce: {name}}}"),
            "",
        )
    };
    let cases = [
        (quota("limits.cpu"), "deadlock"),
        (quota("pods"), "recovers"),
        (level("baseline"), "deadlock"),
        (level("privileged"), "recovers"),
    ];
    for (manifest, expected) in cases {
        assert_eq!(cold_start("--platform kubeadm", &manifest), expected, "{manifest}");
    }
}
