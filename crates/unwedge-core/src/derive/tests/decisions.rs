//! What backends deny and change while they are up.

use std::sync::Arc;

use super::{Table, table};
use crate::cluster::{Answers, DeniedPod, Input, Observed};
use crate::fixture::{Fixture, gate};
use crate::model::ObjectId;
use crate::value::yaml;

pub(super) fn tables() -> Vec<Table> {
    let denying = || kyverno("validationFailureAction: Enforce", "validate: {deny: {}}");
    let patching =
        |spec: &str| kyverno("", &format!("mutate: {{patchStrategicMerge: {{spec: {{{spec}}}}}}}"));
    let dns = |fixture: Fixture, pod: &str| {
        let labels = "{pod-security.kubernetes.io/enforce: baseline}";
        let namespace =
            fixture.with("v1", "Namespace", "dns", "").set("Namespace", "metadata labels", labels);
        namespace.running("Deployment", "dns/coredns", "coredns/coredns:1", "", pod).set(
            "Deployment",
            "spec template metadata labels",
            "{k8s-app: kube-dns}",
        )
    };
    let istio = |fixture: Fixture| fixture.pod("containers 0 image", "istio/pilot:1.26.0");
    let web = || ObjectId::of("Deployment", "shop", "web");
    let pod = yaml::parse("{spec: {tolerations: [{operator: Exists}]}}").unwrap();
    let running = || Answers { running: [(web(), pod.clone())].into(), ..Answers::default() };
    let denied = |webhook: &str| {
        let denial = DeniedPod { webhook: webhook.into(), message: "no".into() };
        Answers { denied: [(web(), vec![denial])].into(), ..Answers::default() }
    };
    vec![
        table("policies").claims("an enforced rule", denying(), "has a rule of ClusterPolicy/p").never(
            "one that audits",
            kyverno("", "validate: {deny: {}}"),
            "has a rule",
        ),
        table("injectors")
            .claims("Istio's webhook", istio(mutating()), "has a rule of MutatingWebhookConfiguration/gate")
            .never("its validating one", istio(gate("CREATE", "pods")), ""),
        table("mutations")
            .claims("a patch", dns(patching("hostPID: false"), "hostPID: true"), "coredns is mutated")
            .never("a denial", dns(denying(), ""), ""),
        table("unmutated")
            .claims(
                "a pod that needs it",
                dns(patching("hostPID: false"), "hostPID: true"),
                "coredns Needs(Mutation",
            )
            .never("one that does without", dns(patching("hostPID: false"), ""), ""),
        table("seen-mutations").claims("a running pod", live(mutating(), running()), "has a rule").never(
            "no webhook that mutates",
            live(gate("CREATE", "pods"), running()),
            "",
        ),
        table("seen-denials")
            .claims("a dry run", live(mutating(), denied("gate.example.com")), "has a rule")
            .never("a webhook that is gone", live(mutating(), denied("other.example.com")), ""),
    ]
}

/// The backend `gate`, behind a mutating webhook on pods.
pub(super) fn mutating() -> Fixture {
    gate("CREATE", "pods").set("ValidatingWebhook", "kind", "MutatingWebhookConfiguration")
}

fn kyverno(spec: &str, rule: &str) -> Fixture {
    let rules = format!("rules: [{{name: r, match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, {rule}}}]");
    Fixture::default()
        .backend("gate")
        .pod(
            "containers 0",
            "{name: main, image: 'kyverno/kyverno:v1.17.1', env: [{name: KYVERNO_SVC, value: gate}]}",
        )
        .with("kyverno.io/v1", "ClusterPolicy", "p", &format!("spec: {{{rules}, {spec}}}"))
}

fn live(fixture: Fixture, answers: Answers) -> Input {
    let stored = |fixture: Fixture, kind| fixture.set(kind, "metadata resourceVersion", "'1'");
    let kind = fixture.input().objects.last().unwrap().id.kind.clone();
    let fixture = stored(stored(fixture, &kind).workload("Deployment", "shop/web", ""), "Deployment");
    Input { observed: Some(Arc::new(Observed { answers, ..Observed::default() })), ..fixture.input() }
}
