//! The one door for knowledge: readers turn a cluster into claims, and each claim says why it is believed.
//!
//! A reader is a pure function. The readers of one stage all see the cluster as the stage before left it, and only
//! [`Claim::apply`] adds to it; a stage may then index what it has claimed. Only `programs`, `stated` and the profiles know any program by name, and only `guesses`
//! makes a guess.

mod claim;
mod declared;
mod guesses;
mod kubernetes;
mod mutations;
mod observed;
mod peers;
mod programs;
pub mod reads;
mod routing;
mod stated;
#[cfg(test)]
pub(crate) mod tests;
mod waits;

pub(crate) use guesses::registrars::unknown_registrars;
pub(crate) use programs::draft::draft_profile;
pub(crate) use programs::labels::is_read_by_platform;

use self::claim::Claim;
use crate::cluster::{Cluster, Input};

/// A reader, with its name. If it reads fields that no other does, `reads/fields.yaml` lists them under that name.
type Reader = (&'static str, fn(&Cluster) -> Vec<Claim>);

/// Readers that do not depend on one another.
struct Stage {
    readers: &'static [Reader],
    /// Indexes what has been claimed so far.
    then: Option<fn(&mut Cluster)>,
}

/// Which programs the input's workloads run.
const PROGRAMS: Stage = Stage { readers: &[("programs", programs::recognition::in_input)], then: None };

/// What each custom resource asks of its operator.
const REQUESTS: Stage = Stage { readers: &[("requests", programs::requests::read)], then: None };

/// The objects that programs make once they run.
const MADE_OBJECTS: Stage = Stage {
    readers: &[("registered", programs::objects::registered), ("made", programs::objects::made)],
    then: None,
};

/// An operator's workloads may be known programs too.
const MADE_PROGRAMS: Stage =
    Stage { readers: &[("made-programs", programs::recognition::in_made_workloads)], then: None };

/// What each workload is to the cluster, and what its program overwrites.
const ROLES: Stage = Stage {
    readers: &[
        ("rewrites", programs::rewrites::webhooks),
        ("conversions", programs::rewrites::conversions),
        ("providers", programs::roles::providers),
        ("operators", programs::roles::operators),
        ("network-plugins", stated::network_plugins::read),
        ("resource-effects", programs::effects::read),
        ("autoscalers", kubernetes::autoscalers::read),
    ],
    then: None,
};

/// The platform's workloads, where the input brings none in their place.
const PLATFORM: Stage = Stage { readers: &[("platform", programs::platform::workloads)], then: None };

/// What it takes to link each gate to its backend.
const PLATFORM_ROLES: Stage = Stage {
    readers: &[
        ("platform-providers", programs::platform::providers),
        ("ingresses", kubernetes::ingresses::read),
        ("routes", programs::routes::read),
    ],
    then: Some(Cluster::link),
};

/// What each backend denies or changes while it is up.
const RULES: Stage = Stage {
    readers: &[("policies", programs::policies::read), ("injectors", programs::injectors::read)],
    then: None,
};

/// What a live cluster shows beside that.
const SEEN_MUTATIONS: Stage =
    Stage { readers: &[("seen-mutations", observed::mutations)], then: Some(Cluster::order_mutators) };

/// What those rules, and mutating policies, make of each pod.
const MUTATIONS: Stage =
    Stage { readers: &[("mutations", mutations::read), ("seen-denials", observed::denials)], then: None };

/// What stands between workloads, and what each is said to wait for.
const NAMES: Stage = Stage {
    readers: &[
        ("plugin-policies", programs::network_policies::read),
        ("machinery", programs::roles::machinery),
        ("drivers", programs::storage::read),
        ("waits", stated::waits::read),
        ("needed-services", programs::needs::services),
        ("declared", declared::needs),
    ],
    then: None,
};

/// Who makes each Secret and each `caBundle`.
const SECRETS: Stage = Stage {
    readers: &[
        ("secrets", programs::secrets::read),
        ("certificates", programs::certificates::read),
        ("scripted-objects", stated::waits::creations::read),
    ],
    then: None,
};

/// The roles that nothing has settled, and that something suggests.
const GUESSED_ROLES: Stage = Stage {
    readers: &[
        ("certificate-jobs", guesses::certificate_jobs::read),
        ("driver-names", guesses::drivers::read),
        ("cloud-controllers", guesses::cloud_controllers::read),
    ],
    then: None,
};

/// What each pod needs of the rest of the cluster.
const DEPENDENCIES: Stage = Stage {
    readers: &[
        ("volumes", kubernetes::volumes::read),
        ("images", kubernetes::images::read),
        ("api-access", programs::api_server::read),
        ("needed-programs", programs::needs::read),
        ("awaited", waits::read),
        ("peers", peers::read),
        ("probes", kubernetes::probes::read),
        ("neighbours", kubernetes::nodes::neighbours::read),
        ("schedulers", stated::schedulers::read),
        ("outsiders", kubernetes::outsiders::read),
        ("proxies", programs::proxies::read),
        ("serving-certificates", programs::certificates::of_backends),
        ("volume-attributes", programs::readiness::of_volumes),
        ("api-clients", guesses::api_clients::read),
        ("unseen-services", guesses::unseen_services::read),
    ],
    then: None,
};

/// The user has the last word on those.
const DENIALS: Stage =
    Stage { readers: &[("denials", declared::denials)], then: Some(Cluster::mark_essential_workloads) };

const TAINTS: Stage = Stage { readers: &[("taint-names", guesses::taints::read)], then: None };

const NODES: Stage = Stage {
    readers: &[
        ("node-pools", kubernetes::nodes::pools::read),
        ("daemon-sets", kubernetes::nodes::daemon_sets::read),
    ],
    then: None,
};

/// What keeps a pod from being admitted, placed or called.
const OBSTACLES: Stage = Stage {
    readers: &[
        ("placement", kubernetes::nodes::placement::read),
        ("refusals", kubernetes::refusals::read),
        ("unmutated", kubernetes::unmutated::read),
        ("trust", kubernetes::trust::read),
        ("defects", kubernetes::defects::read),
        ("finalizers", kubernetes::finalizers::read),
        ("new-nodes", guesses::new_nodes::read),
    ],
    then: None,
};

/// The same where it matters which nodes a pod gets.
const ON_NODES: Stage = Stage {
    readers: &[("room", kubernetes::nodes::room::read), ("barriers", kubernetes::barriers::read)],
    then: None,
};

/// Those obstacles that rest on the absence of something which may be there.
const DOUBTS: Stage = Stage {
    readers: &[
        ("absences", guesses::absences::read),
        ("finalizer-controllers", guesses::finalizers::read),
        ("api-server-place", guesses::api_server_place::read),
    ],
    then: None,
};

/// What each object takes until an installer that waits for it goes on.
const READINESS: Stage = Stage {
    readers: &[("readiness", kubernetes::readiness::read), ("resource-readiness", programs::readiness::read)],
    then: Some(Cluster::mark_deleted_hooks),
};

/// The same where nothing has settled that.
const GUESSED_READINESS: Stage = Stage {
    readers: &[
        ("controllers", guesses::readiness::controllers),
        ("references", guesses::readiness::references),
        ("namespace-makers", guesses::readiness::namespace_makers),
    ],
    then: None,
};

/// What only the two sides of an upgrade show together.
const UPGRADE: Stage = Stage {
    readers: &[
        ("replaced-ca", kubernetes::trust::read_upgrade),
        ("refused-versions", kubernetes::refusals::read_upgrade),
        ("defective-versions", kubernetes::defects::read_upgrade),
    ],
    then: None,
};

const STAGES: [Stage; 22] = [
    PROGRAMS,
    REQUESTS,
    MADE_OBJECTS,
    MADE_PROGRAMS,
    ROLES,
    PLATFORM,
    PLATFORM_ROLES,
    RULES,
    SEEN_MUTATIONS,
    MUTATIONS,
    NAMES,
    SECRETS,
    GUESSED_ROLES,
    DEPENDENCIES,
    DENIALS,
    TAINTS,
    NODES,
    OBSTACLES,
    ON_NODES,
    DOUBTS,
    READINESS,
    GUESSED_READINESS,
];

/// The cluster that `input` would make.
pub(crate) fn cluster(input: &Input) -> Cluster {
    read(input, |_, _, _| {})
}

/// Runs all stages, and shows `watch` each claim with its reader's name.
fn read(input: &Input, mut watch: impl FnMut(&Cluster, &'static str, &Claim)) -> Cluster {
    let mut cluster = Cluster::indexing(input);
    for stage in &STAGES {
        stage.run(&mut cluster, &mut watch);
    }
    if let Some(objects) = &input.previous {
        cluster.follow(&self::cluster(&Input { previous: None, ..input.with_objects(objects.to_vec()) }));
        UPGRADE.run(&mut cluster, &mut watch);
    }
    cluster
}

impl Stage {
    fn run(&self, cluster: &mut Cluster, watch: &mut impl FnMut(&Cluster, &'static str, &Claim)) {
        let mut claims = Vec::new();
        for (name, reader) in self.readers {
            claims.extend(reader(cluster).into_iter().inspect(|claim| watch(cluster, name, claim)));
        }
        for claim in claims {
            claim.apply(cluster);
        }
        if let Some(index) = self.then {
            index(cluster);
        }
    }
}
