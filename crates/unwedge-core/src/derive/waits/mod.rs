//! Waits that a manifest states: an init container or a command that goes on only once a Service or a Job is there.
//!
//! A host that is merely named in a setting is no wait. Programs retry, and come up side by side.

mod script;
mod shell;
mod workloads;

use self::script::Script;
use self::shell::{Command, OnFailure, program};
use super::add_dependencies;
use super::routes::{Routes, cannot_resolve, looks_up, split_address};
use crate::cluster::{Cluster, Need, Route, Workload, WorkloadId};
use crate::model::{Container, Controller, ObjectId};

/// Programs that fail unless their peer answers, on which an init container is run again.
const PROBES: &[&str] = &[
    "nc",
    "ncat",
    "curl",
    "wget",
    "pg_isready",
    "psql",
    "mysql",
    "mysqladmin",
    "mariadb-admin",
    "redis-cli",
    "mongo",
    "mongosh",
    "etcdctl",
    "grpc_health_probe",
    "grpcurl",
];
const LOOKUPS: [&str; 4] = ["nslookup", "getent", "dig", "host"];

/// The variable from which a client takes its server's address, unless it is given one.
const ADDRESS_VARIABLES: [(&str, &str); 5] = [
    ("pg_isready", "PGHOST"),
    ("psql", "PGHOST"),
    ("mysql", "MYSQL_HOST"),
    ("mysqladmin", "MYSQL_HOST"),
    ("vault", "VAULT_ADDR"),
];

pub(super) fn find(cluster: &mut Cluster, routes: &Routes) {
    add_dependencies(cluster, |cluster, id, workload| {
        let mut found = Vec::new();
        for container in workload.template.all_containers().filter(|it| holds_pod_up(workload, *it)) {
            let waiter = Waiter { cluster, routes, id, workload, container };
            if container.runs_first() || waiter.script().may_wait() {
                let field =
                    container.path().key(if container.body["args"].is_null() { "command" } else { "args" });
                found.extend(waiter.needs().into_iter().map(|need| workload.depending(&field, need)));
            }
        }
        found
    });
}

/// A container beside the main one may wait for ever in a pod that is ready, unless a probe asks it.
fn holds_pod_up(workload: &Workload, container: Container<'_>) -> bool {
    container.runs_first()
        || workload.main_container().is_some_and(|main| std::ptr::eq(main.body, container.body))
        || ["readinessProbe", "startupProbe"].iter().any(|probe| !container.body[*probe].is_null())
}

fn is_waiting_word(word: &str) -> bool {
    let name = program(word).trim_start_matches('-').to_lowercase().replace(['-', '_'], "");
    name == "wait" || ["waitfor", "wait4x", "waiton"].iter().any(|it| name.starts_with(it))
}

struct Waiter<'a> {
    cluster: &'a Cluster,
    routes: &'a Routes,
    id: WorkloadId,
    workload: &'a Workload,
    container: Container<'a>,
}

impl Waiter<'_> {
    fn script(&self) -> Script<'_> {
        Script { cluster: self.cluster, workload: self.workload, container: self.container }
    }

    fn needs(&self) -> Vec<Need> {
        let commands = self.script().commands();
        commands.iter().flat_map(|command| self.of_command(command)).chain(self.of_variables()).collect()
    }

    /// Whether it runs its image's own program, and is called after `word`.
    fn is_tool(&self, word: &str) -> bool {
        self.container.runs_first()
            && self.container.body["command"].is_null()
            && self.container.is_called(word)
    }

    fn of_command(&self, command: &Command) -> Vec<Need> {
        // What follows `--` is the program itself.
        let (all, is_wrapper) =
            (command.words.iter().map(String::as_str), command.words.iter().any(|it| it == "--"));
        let arguments: Vec<&str> = all.take_while(|word| *word != "--").collect();
        let words: Vec<&str> = arguments
            .iter()
            .flat_map(|it| it.split(['[', ']', ',', '=', '|', '<', '>']))
            .filter(|it| !it.is_empty())
            .collect();
        let has = |programs: &[&str]| words.iter().any(|word| programs.contains(&program(word)));
        let (is_waiter, is_stated) = (self.is_tool("wait"), words.iter().any(|word| is_waiting_word(word)));
        let is_probe = has(PROBES) || has(&LOOKUPS) || words.iter().any(|word| word.starts_with("/dev/tcp/"));
        let repeats = command.on_failure == OnFailure::Repeats;
        let is_endless = is_stated && words.windows(2).any(|it| matches!(it, ["-t" | "--timeout", "0"]));
        // wait-for-it runs the program when its time is up, unless it is told otherwise.
        let is_strict = has(&["-s", "--strict"]) || is_endless;
        let gives_up = has(&["wait-for-it", "wait-for-it.sh"]) && is_wrapper && !is_strict;
        if (command.on_failure == OnFailure::GoesOn && !is_endless) || gives_up {
            return Vec::new();
        }
        if has(&["kubectl", "oc"]) || self.is_tool("kubectl") || (is_waiter && !is_probe) {
            let waits = is_stated || is_waiter || repeats || has(&["rollout"]);
            let awaited =
                if waits { workloads::awaited(self.cluster, self.id, &arguments) } else { Vec::new() };
            if !awaited.is_empty() || !is_waiter {
                return awaited;
            }
        }
        let addresses = match words.iter().position(|word| word.starts_with('-') && is_waiting_word(word)) {
            // Of a program with a flag that waits, only that flag's values are waited for.
            Some(at) if !is_probe && !is_waiter => {
                words.windows(2).filter(|it| it[0] == words[at]).map(|it| it[1]).collect()
            }
            _ if is_stated || is_waiter || (is_probe && (repeats || self.container.runs_first())) => {
                operands(&words)
            }
            _ if repeats => {
                let flagged = words
                    .windows(2)
                    .filter(|it| matches!(it[0].trim_start_matches('-'), "server" | "host" | "h"))
                    .map(|it| it[1]);
                operands(&words).into_iter().filter(|it| it.contains(['.', ':'])).chain(flagged).collect()
            }
            _ => return Vec::new(),
        };
        let variables = ADDRESS_VARIABLES
            .iter()
            .filter(|(client, _)| has(&[client]) && !has(&["-h", "--host", "-address"]));
        let by_variable: Vec<String> =
            variables.filter_map(|(_, name)| self.script().variables().remove(*name)).collect();
        let all = addresses.iter().copied().chain(by_variable.iter().map(String::as_str));
        let needs: Vec<Need> = all.flat_map(|address| self.at(address, has(&LOOKUPS))).collect();
        let outside = addresses.iter().filter(|it| it.contains("://") || has(&LOOKUPS) || has(&["nc"]));
        // A lookup may name a server of its own.
        let has_server =
            addresses.iter().any(|it| it.starts_with('@') || it.parse::<std::net::IpAddr>().is_ok());
        let mut hosts = outside.map(|it| split_address(it).0).filter(|_| needs.is_empty() && !has_server);
        let name = hosts.find(|host| is_host_name(host) && looks_up(self.cluster, self.workload, host));
        name.map_or(needs, |host| vec![Need::Lookup(host.into())])
    }

    /// What it takes until `address` answers, or is found.
    fn at(&self, address: &str, is_only_looked_up: bool) -> impl Iterator<Item = Need> + use<> {
        let host = split_address(address).0;
        let unknown = cannot_resolve(self.cluster, self.workload, host)
            .then(|| Need::UnknownName { host: host.into(), injector: None });
        unknown.into_iter().chain(self.service(address, is_only_looked_up))
    }

    fn service(&self, address: &str, is_only_looked_up: bool) -> Option<Need> {
        let route: Route = self.routes.for_pod(self.cluster, self.workload, address)?;
        let host = split_address(address).0;
        let spec = &self.cluster.objects[&route.service].body["spec"];
        let (behind, is_headless) = (self.cluster.behind(&route.service), spec["clusterIP"].str() == "None");
        // A member of a set that waits for its peers tells the first one apart, in a way that is not read here.
        let is_among_peers = behind.contains(&self.id)
            && (spec["publishNotReadyAddresses"] == true.into()
                || (self.workload.template.controller == Controller::StatefulSet && self.workload.pods > 1));
        match is_only_looked_up && (!is_headless || spec["publishNotReadyAddresses"] == true.into()) {
            true => route.is_looked_up.then(|| Need::Lookup(host.into())),
            false => (!behind.is_empty() && !is_among_peers).then_some(Need::Service(route)),
        }
    }

    /// The lists that <https://opendev.org/airship/kubernetes-entrypoint> and
    /// <https://github.com/ufoscout/docker-compose-wait> take.
    fn of_variables(&self) -> Vec<Need> {
        let listed = |name| {
            let entries =
                self.container.variable(name).into_iter().flat_map(|it| it["value"].str().split(','));
            entries.map(|entry| entry.split_once(':').unwrap_or((&self.workload.object.id.namespace, entry)))
        };
        let services = listed("DEPENDENCY_SERVICE").filter_map(|(namespace, name)| {
            match self.service(&format!("{name}.{namespace}"), false)? {
                Need::Service(route) => Some(Need::Service(Route { is_looked_up: false, ..route })),
                _ => None,
            }
        });
        let jobs = listed("DEPENDENCY_JOBS")
            .filter_map(|(namespace, name)| self.cluster.workload(&ObjectId::of("Job", namespace, name)));
        let hosts =
            self.container.variable("WAIT_HOSTS").into_iter().flat_map(|it| it["value"].str().split(','));
        let hosts = hosts.flat_map(|address| self.at(address.trim(), false));
        services.chain(jobs.map(|id| workloads::need(self.cluster, id))).chain(hosts).collect()
    }
}

/// The words of a command that may be addresses. A Service can have the name of its client.
fn operands<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let client = words.iter().position(|word| PROBES.contains(word) || LOOKUPS.contains(word));
    let others = words.iter().enumerate().filter(|(at, _)| Some(*at) != client);
    others
        .map(|(_, word)| word.strip_prefix("/dev/tcp/").or(word.strip_prefix("-h")).unwrap_or(word))
        .collect()
}

fn is_host_name(word: &str) -> bool {
    word.contains('.')
        && word.starts_with(char::is_alphabetic)
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "-.".contains(it))
}
