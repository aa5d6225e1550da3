use crate::admission::Admission;
use crate::cluster::ExceptionEdit;
use crate::fixture::Fixture;
use crate::model::ObjectId;
use crate::policy_engine::kyverno::tests::{answers_in, installed, requests};
use crate::value::{Path, Value, yaml};

const PODS: &str = "matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}";

fn with_policy(fixture: Fixture, kind: &str, name: &str, spec: &str) -> Fixture {
    fixture.with("policies.kyverno.io/v1", kind, name, &format!("spec: {{{PODS}, {spec}}}"))
}

fn requiring(test: &str) -> String {
    format!("validations: [{{expression: \"{test}\"}}]")
}

fn web() -> ObjectId {
    ObjectId::of("Deployment", "shop", "web")
}

fn answers(fixture: &Fixture) -> [&'static str; 2] {
    answers_in(&crate::derive::cluster(&fixture.input()))
}

#[test]
fn a_namespace_selector_stops_autogen_before_1_19() {
    let selector = "{matchLabels: {kubernetes.io/metadata.name: shop}}";
    let on = |version: &str| {
        let image = format!("kyverno/kyverno:v{version}");
        let fixture =
            installed("").workload("Deployment", "kyverno/kyverno", "").pod("containers 0 image", &image);
        let fixture = with_policy(fixture, "ValidatingPolicy", "p", &requiring("false"));
        answers(&fixture.set("ValidatingPolicy", "spec matchConstraints namespaceSelector", selector))
    };
    assert_eq!([on("1.18.2"), on("1.19.0")], [["denies", "passes"], ["denies", "denies"]]);
}

#[test]
fn a_validating_policy_judges_pods_and_their_controllers() {
    let never = requiring("false");
    let lookup = "variables: [{name: found, expression: \"resource.Get('v1', 'configmaps', 'a', 'b')\"}]";
    let failing = "matchConditions: [{name: a, expression: 'variables.absent'}]";
    let cases = [
        (requiring("object.spec.containers.all(c, image(c.image).tag() == '1')"), ["passes"; 2]),
        (requiring("'team' in object.metadata.labels"), ["denies"; 2]),
        (requiring("object.spec.absent") + ", failurePolicy: Ignore", ["denies"; 2]),
        (requiring("request.name.endsWith('b')"), ["unknown", "passes"]),
        (format!("{never}, validationActions: [Audit]"), ["no rule"; 2]),
        (format!("{never}, autogen: {{podControllers: {{controllers: [jobs]}}}}"), ["denies", "passes"]),
        (
            format!("{never}, matchConditions: [{{name: a, expression: 'has(object.spec.hostPID)'}}]"),
            ["passes"; 2],
        ),
        (format!("{never}, {failing}, failurePolicy: Ignore"), ["passes"; 2]),
        (format!("{}, {lookup}", requiring("has(variables.found.data)")), ["not evaluated"; 2]),
        (
            format!("{}, {lookup}", requiring("!has(object.spec.hostPID) || has(variables.found.data)")),
            ["passes"; 2],
        ),
        (requiring("unheard.of()"), ["not evaluated"; 2]),
    ];
    for (spec, expected) in cases {
        assert_eq!(
            answers(&with_policy(installed(""), "ValidatingPolicy", "rule", &spec)),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn each_kind_counts_where_it_should() {
    let cases = [
        ("NamespacedValidatingPolicy", "shop/rule", "denies"),
        ("NamespacedValidatingPolicy", "other/rule", "passes"),
        ("ImageValidatingPolicy", "rule", "not evaluated"),
        ("GeneratingPolicy", "rule", "no rule"),
    ];
    for (kind, name, expected) in cases {
        assert_eq!(
            answers(&with_policy(installed(""), kind, name, &requiring("false"))),
            [expected; 2],
            "{kind} {name}"
        );
    }
}

#[test]
fn the_exception_on_offer_frees_the_workload() {
    for arguments in ["", "--enablePolicyException=true, --exceptionNamespace=kyverno"] {
        let fixture = with_policy(installed(arguments), "ValidatingPolicy", "rule", &requiring("false"));
        let cluster = crate::derive::cluster(&fixture.input());
        let (_, rule) = cluster.rules().next().unwrap();
        let excepting = |workload: &ObjectId| match rule
            .logic
            .exception(rule, &cluster[cluster.workload(workload).unwrap()])
            .unwrap()
            .edit
        {
            ExceptionEdit::Object(id, body) => fixture.clone().with(
                "policies.kyverno.io/v1",
                &id.kind,
                &format!("{}/{}", id.namespace, id.name),
                &format!("spec: {}", body["spec"].to_json()),
            ),
            ExceptionEdit::Item(_, item) => fixture.clone().set(
                "ValidatingPolicy",
                "spec matchConditions",
                &format!("[{}]", item.to_json()),
            ),
        };
        assert_eq!(answers(&excepting(&web())), ["passes"; 2], "{arguments}");
        assert_eq!(
            answers(&excepting(&ObjectId::of("Deployment", "kyverno", "kyverno"))),
            ["denies"; 2],
            "{arguments}"
        );
    }
}

#[test]
fn an_exception_may_only_hand_images_to_the_policy() {
    let test = requiring("object.spec.containers.all(c, c.image in exceptions.allowedImages)");
    let heeding = "--enablePolicyException=true, '--exceptionNamespace=*'";
    for (arguments, image, expected) in
        [(heeding, "web:1", "passes"), (heeding, "db:1", "denies"), ("", "web:1", "denies")]
    {
        let spec =
            format!("spec: {{policyRefs: [{{name: rule, kind: ValidatingPolicy}}], images: ['{image}']}}");
        let fixture = with_policy(installed(arguments), "ValidatingPolicy", "rule", &test);
        let fixture = fixture.with("policies.kyverno.io/v1", "PolicyException", "shop/images", &spec);
        assert_eq!(answers(&fixture), [expected; 2], "{arguments} {image}");
    }
}

#[test]
fn a_mutating_policy_changes_pods_and_their_templates() {
    let applying = "{patchType: ApplyConfiguration, applyConfiguration: {expression: \
        'Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{name: c.name, tty: true})}}'}}";
    let patching = "{patchType: JSONPatch, jsonPatch: {expression: \"object.spec.containers.map(c, JSONPatch{op: 'add', \
        path: '/spec/containers/' + string(object.spec.containers.indexOf(c)) + '/tty', value: true})\"}}";
    for (mutation, expected) in [(applying, "[true, true]"), (patching, "[true, null]")] {
        let fixture =
            with_policy(installed(""), "MutatingPolicy", "rule", &format!("mutations: [{mutation}]"));
        let cluster = crate::derive::cluster(&fixture.input());
        let results = requests(&cluster)
            .into_iter()
            .zip(["spec.containers", "spec.template.spec.containers"])
            .map(|(request, list)| {
                Admission::new(&cluster, &request).admitted().at(&Path::of(list).index(0))["tty"].clone()
            });
        assert_eq!(results.collect::<Value>(), yaml::parse(expected).unwrap(), "{mutation}");
    }
}

#[test]
fn a_classic_rule_validates_in_cel() {
    let by_param = |name: &str| {
        format!(
            "paramKind: {{apiVersion: v1, kind: ConfigMap}}, paramRef: {{name: {name}}}, \
             expressions: [{{expression: 'object.metadata.labels.app == params.data.app'}}]"
        )
    };
    let cases = [
        ("true", "expressions: [{expression: 'size(object.spec.containers) == 1'}]", "passes"),
        ("true", "expressions: [{expression: 'has(object.spec.hostPID)'}]", "denies"),
        ("has(object.spec.hostPID)", "expressions: [{expression: 'false'}]", "passes"),
        ("true", &by_param("limits"), "denies"),
        ("true", &by_param("absent"), "not evaluated"),
    ];
    for (precondition, cel, expected) in cases {
        let spec = format!(
            "spec: {{validationFailureAction: Enforce, rules: [{{name: rule, match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, \
             celPreconditions: [{{name: a, expression: '{precondition}'}}], validate: {{cel: {{{cel}}}}}}}]}}"
        );
        let fixture = installed("").with("v1", "ConfigMap", "shop/limits", "data: {app: db}");
        assert_eq!(
            answers(&fixture.with("kyverno.io/v1", "ClusterPolicy", "rule", &spec)),
            [expected; 2],
            "{cel}"
        );
    }
}
