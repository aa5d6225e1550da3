//! What a profile says that its program needs of other programs, of Services and of people.

use super::{programs, running};
use crate::cluster::{Awaited, Basis, Cluster, Need, WorkloadId};
use crate::derive::claim::{Claim, What};
use crate::profile::Program;
use crate::value::Path;

pub(in crate::derive) fn read(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster) {
        let mut task = program.machinery.needs_person.as_ref();
        for needed in &program.machinery.needs_programs {
            let Some(other) = running(cluster, &needed.program) else { continue };
            if needed.instead_of_person {
                task = None;
            }
            // It may be a sidecar.
            if !cluster[id].runs(&needed.program) {
                claims.push(claim(
                    cluster,
                    id,
                    program,
                    What::Needs(Need::Workload { id: other, once: needed.once }),
                ));
            }
        }
        claims.extend(task.map(|task| claim(cluster, id, program, What::Needs(Need::Person(task.clone())))));
    }
    claims
}

/// A profile's `needsServices` are waits like those that a command states.
pub(in crate::derive) fn services(cluster: &Cluster) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (id, program) in programs(cluster) {
        for address in &program.needs_services {
            claims.push(claim(
                cluster,
                id,
                program,
                What::WaitsFor(Awaited::Answer { address: address.clone() }),
            ));
        }
    }
    claims
}

fn claim(cluster: &Cluster, id: WorkloadId, program: &Program, what: What) -> Claim {
    let image = Path::of("spec.containers").index(program.container).key("image");
    Claim::of_pod(cluster, id, &image, what, Basis::of_program(program))
}
