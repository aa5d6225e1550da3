//! What a reader can say, and what that changes in the cluster.

use std::sync::Arc;

use crate::cluster::{
    Awaited, BackendId, BackendRule, Barrier, Basis, Cluster, Dependency, DependencyId, Distrust,
    DistrustReason, Finalizer, FinalizerId, Gate, Given, IngressRule, Issuance, Misnomer, Need, NodePool,
    Player, PodMutation, Prerequisite, Requisite, RouteRule, RuleId, Scaler, StartupTaint, Wait, WorkloadId,
};
use crate::model::{Object, ObjectId, PodTemplate, Site};
use crate::profile::{Capability, ProfileError, Program, Request, StorageRole};
use crate::value::{Path, Text, Value};

/// One thing that is believed.
#[derive(Debug)]
pub(super) struct Claim {
    pub about: About,
    pub what: What,
    /// The field that it is read from; none for what is taken for granted.
    pub site: Option<Site>,
    pub basis: Basis,
}

/// What a claim is about.
#[derive(Debug)]
pub(super) enum About {
    Cluster,
    Workload(WorkloadId),
    Dependency(DependencyId),
    Backend(BackendId),
    Object(ObjectId),
    Finalizer(FinalizerId),
    Rule(RuleId),
}

/// What a claim says.
#[derive(Debug)]
pub(super) enum What {
    // Of the cluster.
    /// It has this object, or has it like this.
    Has(Arc<Object>),
    /// A backend follows this rule.
    HasRule(Box<BackendRule>),
    ProfileFails(ProfileError),
    Misnames(Misnomer),
    /// Requests from outside for a host name go to a Service.
    Routes {
        host: Text,
        prefix: Text,
        is_exact: bool,
        service: ObjectId,
        controller: Text,
    },
    /// The volumes that have this namespace, attribute and value are filled from an address.
    FillsVolumes([Text; 3], Text),
    /// Other kinds may allow traffic into a namespace, or into all if it is empty.
    OpensNamespace(Text),
    HasNodeGroup(Box<NodePool>),
    HasOwnNodeLabel(Text),
    HasPassingTaint(Text),
    /// The taint with this key, which a Node has, goes in the end.
    LosesTaint(Text),
    HasNodePool(Box<NodePool>),
    HasStartupTaint(StartupTaint),

    // Of a workload.
    Runs(Box<Program>),
    /// Its program creates or overwrites this object.
    Writes(Arc<Object>),
    Provides(Capability),
    /// It decides by the policies that the input has.
    IsPolicyEngine,
    IsMadeBy(WorkloadId),
    IsScaledBy(Scaler),
    RunsOnNodes(u32),
    /// It carries the routes of this controller or class.
    Carries(Text),
    IsPartOfDriver(Text, StorageRole),
    /// It lifts the taint with this key.
    Lifts(Text),
    WaitsFor(Awaited),
    Needs(Need),
    /// Those of its pods have this need that this gate has changed.
    NeedsIfMutatedBy(Gate, Need),
    /// Those have it that were made while this gate did not act.
    NeedsIfMissedBy(Gate, Need),
    /// Its stored pod template and its admitted pods are these, after these changes.
    IsMutated([Value; 2], Vec<PodMutation>),
    DoesNotNeed(ObjectId),
    /// The policy of a network plugin at the claim's site denies all calls to its pods that no rule allows.
    IsIsolated,
    TakesCalls(IngressRule),

    // Of an object.
    Requests(Box<Request>),
    IsIssued(Box<Issuance>),
    AsksForCa,
    GetsCaFrom(WorkloadId),
    IsReadyWith(Requisite),
    IsHeldBy(Box<Finalizer>),

    // Of a backend.
    ServesWith(ObjectId),
    /// Calls to this port are dropped, by the policy at the claim's site or else by the platform's firewall.
    IsBarred(Text),
    LacksCa(Gate),
    /// That it lacks one rests on this claim's basis.
    MayGetCa,
    /// This gate of it cannot verify its certificate after the upgrade.
    LosesTrust(Gate, DistrustReason),

    // Of a rule.
    /// A dry run was denied as it foretells.
    IsConfirmed,

    // Of a dependency, a finalizer, a backend's barrier, or a Namespace's lack of labels.
    /// It rests on this claim's basis, and no longer on its own.
    IsInDoubt,
}

impl Claim {
    /// A claim about the cluster that is read from `object`.
    pub fn of_cluster(object: &Object, what: What, basis: Basis) -> Self {
        Self { about: About::Cluster, what, site: Some(name_of(object)), basis }
    }

    /// A claim about a workload as a whole.
    pub fn of_workload(cluster: &Cluster, id: WorkloadId, what: What, basis: Basis) -> Self {
        Self { about: About::Workload(id), what, site: Some(name_of(&cluster[id].object)), basis }
    }

    /// A claim about a workload that is read from a field of its pod template.
    pub fn of_pod(cluster: &Cluster, id: WorkloadId, field: &Path, what: What, basis: Basis) -> Self {
        Self { about: About::Workload(id), what, site: Some(cluster[id].site(field)), basis }
    }

    /// The claim that `object` is not ready without something that its `field` calls for.
    pub fn of_readiness(object: &Object, field: Path, requisite: Requisite, basis: Basis) -> Self {
        let (about, site) = (About::Object(object.id.clone()), Some(object.site(field)));
        Self { about, what: What::IsReadyWith(requisite), site, basis }
    }

    /// Makes it part of `cluster`.
    pub fn apply(self, cluster: &mut Cluster) {
        let Self { about, what, site, basis } = self;
        match (about, what) {
            (About::Cluster, what) => apply_to_cluster(cluster, what, basis),
            (About::Workload(id), What::IsIsolated) => {
                let policies = cluster.plugin_policies.entry(id).or_default();
                policies.isolated_by = policies.isolated_by.take().or(site);
            }
            (About::Workload(id), what) => {
                apply_to_workload(cluster, id, what, site.map(|it| it.path).unwrap_or_default(), basis);
            }
            (About::Object(_), What::Requests(request)) => {
                if let Some(advice) = &request.advice {
                    for body in request.makes.items() {
                        let made = [body["kind"].str().into(), body["metadata"]["name"].str().into()];
                        cluster.advice.insert((request.object.id.clone(), made), advice.clone());
                    }
                }
                cluster.requests.push(*request);
            }
            (About::Object(secret), What::IsIssued(issuance)) => {
                cluster.issuances.entry(secret).or_insert(Issuance { basis, ..*issuance });
            }
            (About::Object(configuration), What::GetsCaFrom(workload)) => {
                cluster.ca_injectors.entry(configuration).or_insert(Player { workload, basis });
            }
            (About::Object(id), What::IsReadyWith(requisite)) => {
                let field = site.map(|it| it.path).unwrap_or_default();
                cluster.readiness.entry(id).or_default().push(Prerequisite { requisite, field, basis });
            }
            (About::Object(id), What::IsHeldBy(finalizer)) => {
                let finalizer = cluster.finalizers.push(Finalizer { basis, ..*finalizer });
                cluster.finalizers_by_object.entry(id).or_default().push(finalizer);
            }
            (About::Rule(id), What::IsConfirmed) => cluster.confirm_rule(id, basis),
            (About::Finalizer(id), What::IsInDoubt) => cluster.finalizers[id].basis = basis,
            (About::Backend(id), What::ServesWith(secret)) => cluster.backends[id].certificate = Some(secret),
            (About::Object(id), What::AsksForCa) => _ = cluster.asking_for_ca.insert(id),
            (About::Backend(id), What::LacksCa(gate)) => {
                cluster.gates_without_ca.insert(gate);
                // Of an admission webhook this is only a warning: see `finding/backends.rs`.
                if cluster.webhook(gate).is_none() {
                    cluster.backends[id].distrust.get_or_insert(Distrust {
                        gate,
                        reason: DistrustReason::NoCa,
                        basis,
                    });
                }
            }
            (About::Backend(id), What::LosesTrust(gate, reason)) => {
                cluster.backends[id].distrust_after_upgrade.get_or_insert(Distrust { gate, reason, basis });
            }
            (About::Backend(id), What::IsBarred(port)) => {
                cluster.backends[id].barrier = Some(Barrier { port, policy: site, basis });
            }
            (About::Backend(id), What::IsInDoubt) => {
                if let Some(barrier) = &mut cluster.backends[id].barrier {
                    barrier.basis = basis;
                }
            }
            (About::Backend(id), What::MayGetCa) => {
                if let Some(distrust) = &mut cluster.backends[id].distrust {
                    distrust.basis = basis;
                }
            }
            (About::Object(namespace), What::IsInDoubt) => {
                cluster.doubted_namespaces.insert(namespace.name, basis);
            }
            (About::Dependency(id), What::IsInDoubt) => cluster[id].basis = basis,
            (about, what) => unreachable!("{what:?} cannot be said of {about:?}"),
        }
    }
}

pub(super) fn name_of(object: &Object) -> Site {
    object.site(Path::of("metadata.name"))
}

/// The basis of what `object` says of itself.
pub(super) fn as_written(object: &Object) -> Basis {
    match &object.origin {
        crate::model::Origin::Program { profile, .. } => Basis::Profile(profile.clone()),
        _ if object.is_from_server() => Basis::Observed,
        _ => Basis::Stated,
    }
}

fn apply_to_cluster(cluster: &mut Cluster, what: What, basis: Basis) {
    match what {
        What::Has(object) => cluster.add(object),
        What::HasRule(rule) => cluster.add_rule(BackendRule { basis, ..*rule }),
        What::ProfileFails(error) => cluster.profile_errors.push(error),
        What::Misnames(misnomer) => cluster.misnomers.push(misnomer),
        What::Routes { host, prefix, is_exact, service, controller } => {
            cluster.routes.entry(host).or_default().push(RouteRule {
                prefix,
                is_exact,
                service,
                controller,
                basis,
            });
        }
        What::FillsVolumes(key, address) => _ = cluster.volume_sources.insert(key, (address, basis)),
        What::OpensNamespace(name) => _ = cluster.open_namespaces.insert(name),
        What::HasNodeGroup(group) => cluster.node_clues.groups.push(NodePool { basis, ..*group }),
        What::HasOwnNodeLabel(key) => _ = cluster.node_clues.own_labels.insert(key),
        What::HasPassingTaint(key) => _ = cluster.node_clues.passing_taints.insert(key),
        What::LosesTaint(key) => _ = cluster.node_clues.doubted_taints.insert(key, basis),
        What::HasNodePool(pool) => _ = cluster.node_pools.push(NodePool { basis, ..*pool }),
        What::HasStartupTaint(taint) => _ = cluster.startup_taints.push(taint),
        other => unreachable!("{other:?} cannot be said of the cluster"),
    }
}

fn apply_to_workload(cluster: &mut Cluster, id: WorkloadId, what: What, field: Path, basis: Basis) {
    match what {
        What::Runs(program) => cluster.workloads[id].add_program(*program),
        What::Writes(object) => {
            cluster.written_by.insert(object.id.clone(), id);
            cluster.add(object);
        }
        What::Provides(capability) => cluster.add_provider(id, capability, &basis),
        What::IsPolicyEngine => _ = cluster.policy_engines.insert(id),
        What::IsMadeBy(operator) => cluster.workloads[id].operator = Some(operator),
        What::IsScaledBy(scaler) => {
            let workload = &mut cluster.workloads[id];
            // An autoscaler leaves a workload at zero alone. Of two that name one workload, the first counts.
            if workload.pods > 0 && workload.scaler.is_none() {
                workload.pods = scaler.minimum();
            }
            workload.scaler.get_or_insert(scaler);
        }
        What::RunsOnNodes(count) => cluster.workloads[id].nodes = Some(count),
        What::Carries(name) => cluster.route_carriers.entry(name).or_default().push(id),
        What::IsPartOfDriver(name, role) => {
            let parts = cluster.drivers.entry(name).or_default().entry(role).or_default();
            parts.push(Player { workload: id, basis });
        }
        What::Lifts(key) => {
            cluster.node_clues.lifters.entry(key).or_default().push(Player { workload: id, basis })
        }
        What::WaitsFor(awaited) => cluster.workloads[id].waits.push(Wait { awaited, field, basis }),
        What::Needs(need) => {
            let in_pod = field.0.strip_prefix(&PodTemplate::path_in(&cluster[id].object.id.kind).0[..]);
            let mutator = in_pod.and_then(|steps| cluster[id].mutator_of(&Path(steps.to_vec())));
            let given = mutator
                .filter(|_| !matches!(need, Need::Mutation(_)))
                .map_or(Given::Always, Given::MutatedBy);
            add_dependency(cluster, id, Dependency { need, field, basis, given });
        }
        What::NeedsIfMutatedBy(gate, need) => {
            add_dependency(cluster, id, Dependency { need, field, basis, given: Given::MutatedBy(gate) })
        }
        What::NeedsIfMissedBy(gate, need) => {
            add_dependency(cluster, id, Dependency { need, field, basis, given: Given::MissedBy(gate) })
        }
        What::IsMutated(templates, mutations) => cluster.mutate(id, templates, mutations),
        What::TakesCalls(rule) => cluster.plugin_policies.entry(id).or_default().rules.push(rule),
        What::DoesNotNeed(target) => {
            let mut dependencies = std::mem::take(&mut cluster.workloads[id].dependencies);
            dependencies.retain(|dependency| !dependency.is_overruled_for(cluster, &target));
            cluster.workloads[id].dependencies = dependencies;
        }
        other => unreachable!("{other:?} cannot be said of a workload"),
    }
}

fn add_dependency(cluster: &mut Cluster, id: WorkloadId, mut dependency: Dependency) {
    if let Need::Object(object) = &dependency.need
        && object.namespace != cluster[id].object.id.namespace
    {
        cluster.users_elsewhere.entry(object.clone()).or_default().push(id);
    }
    if let Given::MutatedBy(gate) | Given::MissedBy(gate) = dependency.given {
        dependency.basis = Basis::weakest([&dependency.basis, &cluster.basis_of_mutator(gate)]);
    }
    cluster.workloads[id].add_dependency(dependency);
}
