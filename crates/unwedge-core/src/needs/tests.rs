//! Each edge: a fact that stays false for want of one thing, and holds once that is there.

use std::rc::Rc;

use super::{Doubt, Fact};
use crate::cluster::{BackendId, NodeState, PodState, WorkloadId};
use crate::event::Event;
use crate::fixture::{Fixture, gate};
use crate::graph::{CauseKind, Engine};
use crate::model::ObjectId;
use crate::profile::Capability;
use crate::state::{Calls, Course, EarlyLookup, Milestone, Order, Pending, State, Turn};

const CNI: &str = "hostNetwork: true, tolerations: [{operator: Exists}], volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]";

fn first_pod(progress: PodState) -> Fact {
    Fact::Pod(WorkloadId::new(0), progress)
}

/// Whether `fact` comes about after a cold start in which the backend `gate` stays down.
fn holds_without_gate(fixture: &Fixture, fact: &Fact, calls: Calls) -> bool {
    let engine = Engine::new(&fixture.input());
    let events = [Event::LoseNodes, Event::HoldDownBackend(BackendId::new(0)), Event::Hang(calls)];
    engine.failing(&engine.after(State::healthy(), events), vec![fact.clone()]).is_empty()
}

#[test]
fn a_fact_needs_its_writes_and_no_others() {
    let cases = [
        (first_pod(PodState::Created), ("CREATE", "pods"), ("CREATE", "pods/binding")),
        (first_pod(PodState::Bound), ("CREATE", "pods/binding"), ("UPDATE", "pods/status")),
        (first_pod(PodState::Started), ("CREATE", "serviceaccounts/token"), ("UPDATE", "pods/status")),
        (first_pod(PodState::Reported), ("UPDATE", "pods/status"), ("DELETE", "pods")),
        (Fact::Published(BackendId::new(0)), ("UPDATE", "endpointslices"), ("UPDATE", "endpoints")),
        (Fact::Controllers, ("CREATE", "leases"), ("CREATE", "nodes")),
        (Fact::Scheduler, ("UPDATE", "leases"), ("CREATE", "serviceaccounts/token")),
        (Fact::ApiServer, ("UPDATE", "clusterroles"), ("UPDATE", "roles")),
        (Fact::Node(NodeState::Registered), ("CREATE", "nodes"), ("UPDATE", "nodes/status")),
        (Fact::Node(NodeState::Ready), ("CREATE", "csinodes"), ("UPDATE", "nodes")),
        (Fact::Node(NodeState::Schedulable), ("UPDATE", "nodes"), ("DELETE", "nodes")),
        (Fact::Finalized("gate".into()), ("DELETE", "pods"), ("CREATE", "pods")),
        (Fact::Finalized("gate".into()), ("DELETE", "replicasets"), ("DELETE", "controllerrevisions")),
        (Fact::Finalized("gate".into()), ("UPDATE", "namespaces/finalize"), ("UPDATE", "namespaces")),
    ];
    for (fact, needed, other) in cases {
        let holds =
            |(operation, resource)| holds_without_gate(&gate(operation, resource), &fact, Calls::Fail);
        assert_eq!((holds(needed), holds(other)), (false, true), "{fact:?}");
    }
}

#[test]
fn a_pod_needs_what_its_spec_and_its_platform_call_for() {
    let plugin = || gate("CREATE", "pods").skipping("gate").workload("DaemonSet", "net/plugin", CNI);
    let started = || first_pod(PodState::Started);
    let early = |fixture: Fixture| fixture.pod("tolerations", "[{operator: Exists}]");
    let requests = || gate("CREATE", "certificatesigningrequests");
    let cases = [
        ("the pod network", plugin(), Fact::Provided(Capability::Network), false),
        ("a ready node", plugin().pod("hostNetwork", "true"), started(), false),
        ("an address", early(plugin()), started(), false),
        ("neither", early(plugin()).pod("hostNetwork", "true"), started(), true),
        (
            "no scheduler for a pinned pod",
            gate("CREATE", "pods/binding").pod("nodeName", "a"),
            started(),
            true,
        ),
        ("a kubelet's certificate", requests().on("kubeadm"), Fact::Node(NodeState::Registered), false),
        ("none on EKS", requests().on("eks"), Fact::Node(NodeState::Registered), true),
        ("a leader's Endpoints before 1.20", gate("UPDATE", "endpoints").version(19), Fact::Scheduler, false),
        ("none from then on", gate("UPDATE", "endpoints").version(20), Fact::Scheduler, true),
    ];
    for (name, fixture, fact, expected) in cases {
        assert_eq!(holds_without_gate(&fixture, &fact, Calls::Fail), expected, "{name}");
    }
}

#[test]
fn a_hanging_call_counts_against_its_callers_deadline() {
    let cases = [("3", Calls::Hang, true), ("10", Calls::Hang, false), ("10", Calls::Fail, true)];
    for (seconds, calls, expected) in cases {
        let open = gate("UPDATE", "leases").hook("failurePolicy", "Ignore").hook("timeoutSeconds", seconds);
        assert_eq!(holds_without_gate(&open, &Fact::Controllers, calls), expected, "{seconds} {calls:?}");
    }
}

#[test]
fn an_eviction_needs_room_in_exactly_one_budget() {
    let pods = |count| gate("CREATE", "secrets").replicas(count);
    let scaled = |fixture: Fixture, minimum| {
        let spec = format!(
            "spec: {{scaleTargetRef: {{kind: Deployment, name: gate}}, minReplicas: {minimum}, maxReplicas: 9}}"
        );
        fixture.with("autoscaling/v2", "HorizontalPodAutoscaler", "gate/gate", &spec)
    };
    let cases = [
        ("no budget", pods(1), true),
        ("the only pod", pods(1).budget("a", "minAvailable: 1"), false),
        ("one of two", pods(2).budget("a", "minAvailable: 1"), true),
        ("80% of four is all", pods(4).budget("a", "minAvailable: 80%"), false),
        ("80% of five is four", pods(5).budget("a", "minAvailable: 80%"), true),
        ("10% of one is one", pods(1).budget("a", "maxUnavailable: 10%"), true),
        ("none may go", pods(3).budget("a", "maxUnavailable: 0"), false),
        ("two budgets", pods(3).budget("a", "maxUnavailable: 1").budget("b", "maxUnavailable: 1"), false),
        ("scaled down to one", scaled(pods(3), 1).budget("a", "minAvailable: 1"), false),
        ("kept at two", scaled(pods(1), 2).budget("a", "minAvailable: 1"), true),
    ];
    for (name, fixture, expected) in cases {
        assert_eq!(
            holds_without_gate(&fixture, &Fact::Evictable(WorkloadId::new(0)), Calls::Fail),
            expected,
            "{name}"
        );
    }
}

#[test]
fn faults_compose() {
    let mounting = gate("CREATE", "configmaps").pod("volumes", "[{name: v, configMap: {name: settings}}]");
    let engine = Engine::new(&mounting.input());
    let lose_object = || Event::LoseObject("ConfigMap/gate/settings".parse().unwrap());
    let cases = [
        (vec![lose_object()], true),
        (vec![Event::LoseNodes], true),
        (vec![lose_object(), Event::LoseNodes], false),
        (vec![Event::LosePods(WorkloadId::new(0)), lose_object()], false),
    ];
    for (events, expected) in cases {
        let state = engine.after(State::healthy(), events.clone());
        assert_eq!(
            engine.failing(&state, vec![Fact::Serves(BackendId::new(0))]).is_empty(),
            expected,
            "{events:?}"
        );
    }
}

/// An empty cluster, into which `object` is applied later.
fn before_applying(engine: &Engine, object: &ObjectId) -> State {
    let mut state = State::before_install(&engine.cluster, None);
    state.pending.insert(object.clone(), Pending::Later);
    state
}

#[test]
fn helm_applies_a_definition_only_after_its_lookup() {
    let spec = "spec: {group: example.com, names: {kind: Widget, plural: widgets}, scope: Cluster}";
    let input = Fixture::default()
        .with("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec)
        .with("example.com/v1", "Widget", "first", "")
        .input();
    let engine = Engine::new(&input);
    let [definition, object] = [0, 1].map(|at| input.objects[at].id.clone());
    let lookup = Rc::new(EarlyLookup { object, definition });
    let cases =
        [("no lookup first", None, vec![]), ("a lookup first", Some(lookup.clone()), vec![CauseKind::Cycle])];
    for (name, first, expected) in cases {
        let mut state = before_applying(&engine, &lookup.definition);
        state.progress.lookup = first;
        let causes = engine.attempt(&state, vec![Fact::KindFound(lookup.clone())]).causes;
        assert_eq!(Vec::from_iter(causes.iter().map(|it| it.kind)), expected, "{name}");
    }
}

#[test]
fn an_unread_installer_may_bootstrap_a_secret() {
    let cases = [("Secret", true, true), ("Secret", false, false), ("ConfigMap", true, false)];
    for (kind, has_unread_installer, is_in_doubt) in cases {
        let mut input = Fixture::default().with("v1", kind, "default/values", "").input();
        input.settings.has_unread_installer = has_unread_installer;
        let (engine, id) = (Engine::new(&input), input.objects[0].id.clone());
        // One release, which reads the object before it applies it.
        let turn = Turn { writes: vec![(crate::state::Action::Apply, id.clone())], ..Turn::default() };
        let course = Course { objects: vec![id.clone()], turns: vec![turn], ..Course::default() };
        let steps_of = [(id.clone(), vec![Milestone::Step(0, 0)])].into_iter().collect();
        let mut state = before_applying(&engine, &id);
        state.progress.order = Rc::new(Order { courses: vec![course], steps_of });

        let causes = engine.attempt(&state, vec![Fact::exists(id.clone())]).causes;
        let found: Vec<_> = causes.into_iter().map(|it| (it.kind, it.is_certain, it.doubts)).collect();
        let doubts = if is_in_doubt { vec![Doubt::Bootstrap(id)] } else { Vec::new() };
        assert_eq!(found, [(CauseKind::Cycle, !is_in_doubt, doubts)], "{kind} {has_unread_installer}");
    }
}
