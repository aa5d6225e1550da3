//! A table for each reader: inputs of which it must claim something, and like ones of which it must not.

mod decisions;
pub(crate) mod deletion;
mod guesses;
mod kubernetes;
pub(crate) mod pods;
mod programs;
mod properties;
mod readiness;
mod refusals;
mod resources;
mod trust;
mod waits;

use super::claim::{About, Claim, What};
use super::{STAGES, UPGRADE, read, reads};
use crate::cluster::{BasisKind, Cluster, Input, Need, Requisite, Route, WorkloadId};
use crate::fixture::Fixture;

/// One input, and what one reader has to say of it.
struct Row {
    reader: &'static str,
    name: String,
    input: Input,
    /// Part of a claim, as [`told`] puts it.
    part: &'static str,
    must_claim: bool,
}

/// Gathers the rows of one reader.
struct Table(&'static str, Vec<Row>);

fn table(reader: &'static str) -> Table {
    Table(reader, Vec::new())
}

impl Table {
    fn claims(self, name: &str, input: impl Into<Input>, part: &'static str) -> Self {
        self.row(name, input.into(), part, true)
    }

    fn never(self, name: &str, input: impl Into<Input>, part: &'static str) -> Self {
        self.row(name, input.into(), part, false)
    }

    fn row(mut self, name: &str, input: Input, part: &'static str, must_claim: bool) -> Self {
        self.1.push(Row { reader: self.0, name: name.into(), input, part, must_claim });
        self
    }
}

impl From<Fixture> for Input {
    fn from(fixture: Fixture) -> Self {
        fixture.input()
    }
}

fn empty() -> Fixture {
    Fixture::default()
}

impl Fixture {
    /// Adds a workload whose one container has this image and these further fields.
    fn running(self, kind: &str, name: &str, image: &str, container: &str, pod: &str) -> Self {
        self.workload(
            kind,
            name,
            &format!("containers: [{{name: main, image: '{image}', {container}}}], {pod}"),
        )
    }

    fn deployment(self, name: &str, image: &str, container: &str) -> Self {
        self.running("Deployment", name, image, container, "")
    }

    /// Adds a Service and the Deployment behind it.
    fn served(self, name: &str) -> Self {
        self.service(name).workload("Deployment", name, "")
    }
}

/// The pod spec of a network plugin.
const PLUGIN: &str = "hostNetwork: true, tolerations: [{operator: Exists}], volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]";

fn tables() -> Vec<Table> {
    let all = [
        kubernetes::tables(),
        refusals::tables(),
        deletion::tables(),
        pods::tables(),
        trust::tables(),
        programs::tables(),
        decisions::tables(),
        resources::tables(),
        readiness::tables(),
        waits::tables(),
        guesses::tables(),
        readiness::guessed(),
    ];
    all.into_iter().flatten().collect()
}

/// Each claim in words, with its reader.
fn claims_of(input: &Input) -> Vec<(&'static str, String)> {
    let mut claims = Vec::new();
    read(input, |cluster, reader, claim| claims.push((reader, told(cluster, claim))));
    claims
}

fn told(cluster: &Cluster, claim: &Claim) -> String {
    let name = |id: &WorkloadId| cluster[*id].object.id.name.to_string();
    let way = |route: &Route| {
        format!("{} through {:?}", route.service, Vec::from_iter(route.proxies.iter().map(name)))
    };
    let about = match &claim.about {
        About::Cluster => "cluster".to_owned(),
        About::Workload(id) => name(id),
        About::Dependency(id) => name(&id.workload),
        About::Finalizer(id) => cluster[*id].name.to_string(),
        About::Backend(id) => cluster[*id].service.to_string(),
        About::Object(id) => id.to_string(),
        About::Rule(id) => cluster[*id].name.to_string(),
    };
    let what = match &claim.what {
        What::Has(object) => format!("has {}", object.id),
        What::Writes(object) => {
            let closed = object.webhooks().iter().filter(|webhook| webhook.fails_closed).count();
            format!("writes {} with {closed} closed", object.id)
        }
        What::HasRule(rule) => format!("has a rule of {}", rule.policy.id),
        What::IsMutated(_, mutations) => format!("is mutated {} times", mutations.len()),
        What::Runs(program) => format!("runs {}", program.profile.name),
        What::Requests(request) => format!("asks {}", request.profile.name),
        What::Routes { host, prefix, service, controller, .. } => {
            // A path may be a token, so a snapshot keeps only those that lead to a registry.
            let prefix = if "/v2/".starts_with(prefix.as_str()) { prefix } else { "/other" };
            format!("routes {host}{prefix} to {service} by {controller:?}")
        }
        What::IsMadeBy(id) => format!("is made by {}", name(id)),
        What::GetsCaFrom(id) => format!("gets its CA from {}", name(id)),
        What::IsScaledBy(scaler) => format!("is scaled to {} by {}", scaler.minimum(), scaler.object.id),
        What::HasNodeGroup(pool) | What::HasNodePool(pool) => {
            let taints =
                Vec::from_iter(pool.taints.iter().chain(&pool.startup_taints).map(|it| it.key.as_str()));
            format!(
                "has pool {:?}, made: {}, taints {taints:?}, labels {:?}",
                pool.name, pool.is_provisioned, pool.labels
            )
        }
        What::IsIssued(it) => {
            let sources = Vec::from_iter(it.sources.iter().map(ToString::to_string));
            format!(
                "is issued by {:?} from {sources:?} at {:?}",
                it.issuer.as_ref().map(name),
                it.route.as_ref().map(way)
            )
        }
        What::Needs(Need::Service(route) | Need::Image { route, .. }) => format!("needs {}", way(route)),
        What::Needs(need @ (Need::Volume(_) | Need::Proxy(_) | Need::Workload { .. }))
        | What::NeedsIfMutatedBy(_, need @ Need::Proxy(_)) => {
            format!("needs {:?}", Vec::from_iter(cluster.workloads_behind(need).iter().map(name)))
        }
        What::IsHeldBy(it) => {
            format!("is held by {} of {:?}", it.name, Vec::from_iter(it.controllers.iter().map(name)))
        }
        What::Needs(Need::Neighbour(all) | Need::Scheduler(all)) => {
            format!("needs {:?}", Vec::from_iter(all.iter().map(name)))
        }
        What::Needs(Need::Object(id)) => format!("needs {id}"),
        What::IsReadyWith(Requisite::Object(id)) => format!("is ready with {id}"),
        What::IsReadyWith(Requisite::ReadyObject(id)) => format!("is ready after {id}"),
        other => format!("{other:?}"),
    };
    format!("{about} {what} [{}]", claim.basis.kind()).replace('"', "")
}

#[test]
fn each_reader_claims_what_it_must_and_no_more() {
    let mut faults = Vec::new();
    for row in tables().into_iter().flat_map(|table| table.1) {
        let claims = claims_of(&row.input);
        let failed: Vec<_> = claims.iter().filter(|(_, claim)| claim.contains("ProfileFails")).collect();
        let own: Vec<&String> =
            claims.iter().filter(|(reader, _)| *reader == row.reader).map(|it| &it.1).collect();
        if own.iter().any(|claim| claim.contains(row.part)) != row.must_claim || !failed.is_empty() {
            let verb = if row.must_claim { "must" } else { "must not" };
            faults.push(format!(
                "{}, {}: {verb} claim {:?}, and claims {own:#?} {failed:?}",
                row.reader, row.name, row.part
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn reader_names() -> Vec<&'static str> {
    STAGES.iter().chain([&UPGRADE]).flat_map(|stage| stage.readers).map(|(name, _)| *name).collect()
}

#[test]
fn each_reader_has_rows_of_both_kinds() {
    let rows: Vec<Row> = tables().into_iter().flat_map(|table| table.1).collect();
    for (reader, must_claim) in reader_names().into_iter().flat_map(|name| [(name, true), (name, false)]) {
        assert!(
            rows.iter().any(|row| row.reader == reader && row.must_claim == must_claim),
            "{reader} {must_claim}"
        );
    }
    for listed in reads::readers().filter(|name| *name != "model") {
        assert!(reader_names().contains(&listed), "fields.yaml lists {listed}, which is no reader");
    }
}

#[test]
fn only_the_guesses_guess() {
    let guessers: Vec<&str> =
        guesses::tables().iter().chain(&readiness::guessed()).map(|table| table.0).collect();
    for row in tables().into_iter().flat_map(|table| table.1) {
        read(&row.input, |cluster, reader, claim| {
            // These pass on the basis of a claim that they build on.
            let builds_on_one = matches!(claim.what, What::Needs(Need::Volume(_)) | What::ServesWith(_))
                || reader == "readiness" && matches!(claim.what, What::IsReadyWith(Requisite::Workload(_)));
            let is_guess = claim.basis.kind() == BasisKind::Guessed;
            assert!(
                is_guess == guessers.contains(&reader) || builds_on_one,
                "{reader}: {}",
                told(cluster, claim)
            );
        });
    }
}
