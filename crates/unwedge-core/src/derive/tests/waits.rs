//! Waits: as commands state them, as users declare them, and what each takes.

use super::{Table, empty, table};
use crate::cluster::{Declaration, Input, Stance};
use crate::fixture::Fixture;
use crate::value::Value;

pub(super) fn tables() -> Vec<Table> {
    vec![clients(), scripts(), servers(), files(), awaited(), declared(), denials()]
}

fn quoted(text: &str) -> String {
    Value::from(text).to_json().to_string()
}

fn with_init(container: &str, pod: &str) -> Fixture {
    let init = format!("initContainers: [{{name: wait, image: busybox, {container}}}], {pod}");
    empty().served("shop/db").service("shop/web").workload("Deployment", "shop/web", &init)
}

/// `shop/web` runs `script` before it starts, beside `shop/db`.
pub(super) fn waiting(script: &str) -> Fixture {
    with_init(&format!("command: [sh, -c, {}]", quoted(script)), "")
}

const FOR_DB: &str = "Answer { address: db";

fn clients() -> Table {
    let until = |probe: &str| waiting(&format!("until {probe}; do sleep 1; done"));
    let probes = [
        "nc -z -w 2 db 5432",
        "pg_isready -U web -d web -h db",
        "psql postgres://web@db/web -c 'select 1'",
        "mysqladmin ping -u web -hdb",
        "redis-cli -a web -h db ping",
        "wget -O web db:80/health",
        "curl -o web db/health | grep web",
        "wait-for-it db:5432",
        "curl --noproxy web 'db/health?a=1,2'",
        "[ $(curl -sw '%{http_code}' -o web db) -eq 200 ]",
        "grpcurl -plaintext db:50051 web",
        "cqlsh --username web --password web db",
        "openssl s_client -connect db:443",
        "sqlcmd -S tcp:db,1433 -U web -Q 'select 1'",
        "mc alias set web http://db:9000 web web",
        "ldapsearch -x -H ldap://db -b web",
        "socat -u OPEN:web TCP:db:5432,connect-timeout=2",
        "(echo > /dev/tcp/db/5432)",
    ];
    let mut table = table("waits");
    for probe in probes {
        table = table.claims(probe, until(probe), FOR_DB).never(probe, until(probe), "address: web");
    }
    table
        .claims("a lookup", until("nslookup db"), "Lookup { host: db }")
        .claims(
            "a Job",
            waiting("kubectl wait --for=condition=complete job/migrate"),
            "kind: Job, namespace: shop, name: migrate",
        )
        .never("its deletion", waiting("kubectl wait --for=delete job/migrate"), "")
        .never("a look at a rollout", waiting("kubectl rollout status --watch=false deploy/db"), "")
        .never("a relay", until("socat TCP-LISTEN:1 TCP:db:5432"), "")
        .never("part of a password", until("redis-cli -u 'redis://word#1@db'"), "")
        .never("the value of an unknown option", until("nc --unheard-of word db 1"), "")
        .never("a listener", until("nc -l db 5432"), "")
        .never("no host", until("pg_isready -U db"), "")
        .never("an unknown program", until("wait-for-things db"), "")
}

fn scripts() -> Table {
    let endless = [
        "while ! nc -z db 1; do sleep 1; done",
        "while true; do nc -z db 1 && break; sleep 1; done",
        "check() { nc -z \"$1\" 1; }; until check db; do sleep 1; done",
        "HOST=db; for i in 1 2 3; do nc -z $HOST 1 && exit 0; done; exit 1",
        "set -e; nc -z db 1; echo up",
        "IFS=$'\\n\\t'; HOST=db; until nc -z $HOST 1; do sleep 1; done",
        "while [ $(curl -sw '%{http_code}' -o /dev/null db) -ne 200 ]; do sleep 1; done",
    ];
    let ending = [
        "for i in 1 2 3; do nc -z db 1 && break; done; echo going on",
        "timeout 5 sh -c 'until nc -z db 1; do sleep 1; done' || true",
        "if false; then until nc -z db 1; do sleep 1; done; fi",
        "check() { until nc -z db 1; do sleep 1; done; }; echo unused",
        "# until nc -z db 1; do sleep 1; done",
        "echo 'until nc -z db 1; do sleep 1; done'",
        "until nc -z db 1 || nc -z cache 1; do sleep 1; done",
        "if [ -f /first-run ]; then until nc -z db 1; do sleep 1; done; fi",
        "until nc -z db 1; do",
    ];
    let table =
        endless.iter().fold(table("waits"), |table, script| table.claims(script, waiting(script), FOR_DB));
    ending.iter().fold(table, |table, script| table.never(script, waiting(script), ""))
}

fn servers() -> Table {
    let main = |script: &str| {
        empty().deployment("shop/web", "web", &format!("command: [sh, -c, {}]", quoted(script)))
    };
    table("waits")
        .claims("before a server", main("until nc -z db 1; do sleep 1; done; exec serve"), FOR_DB)
        .claims(
            "before one in a loop",
            main("until nc -z db 1; do sleep 1; done; while true; do serve; done"),
            FOR_DB,
        )
        .never("a monitor", main("while true; do sleep 1; nc -z db 1 && report; done"), "")
        .never("beside a server", main("serve & until nc -z db 1; do sleep 1; done"), "")
}

fn files() -> Table {
    let mounted = |command: &str| {
        let container = format!("command: {command}, volumeMounts: [{{name: a, mountPath: /scripts}}]");
        with_init(&container, "volumes: [{name: a, configMap: {name: scripts}}]").with(
            "v1",
            "ConfigMap",
            "shop/scripts",
            "data: {wait: 'until nc -z db 1; do sleep 1; done'}",
        )
    };
    table("waits")
        .claims("run by its path", mounted("[/scripts/wait]"), FOR_DB)
        .claims("run from another script", mounted("[sh, -c, 'cd /scripts && . ./wait']"), FOR_DB)
        .never("only printed", mounted("[cat, /scripts/wait]"), "")
}

fn awaited() -> Table {
    let until = |probe: &str| waiting(&format!("until {probe}; do sleep 1; done"));
    table("awaited")
        .claims("a Service", until("nc -z db 1"), "web needs Service/shop/db through [] [stated]")
        .never("the name of one", until("nslookup db"), "needs Service")
        .claims("a host outside", until("nc -z db.example.com 1"), "Lookup(db.example.com)")
        .never("an address", until("nc -z 192.0.2.1 1"), "")
        .claims(
            "a name that its node does not know",
            until("nc -z db 1").pod("dnsPolicy", "Default"),
            "UnknownName",
        )
}

fn declaring(fixture: &Fixture, stance: Stance, workload: &str, target: &str) -> Input {
    let mut input = fixture.input();
    let (workload, target) = (workload.parse().unwrap(), target.parse().unwrap());
    input.settings.dependencies.push(Declaration { position: 0, workload, target, stance });
    input
}

fn declared() -> Table {
    let needing = |workload, target| declaring(&waiting("true"), Stance::Needs, workload, target);
    let annotated = waiting("true").set(
        "Deployment",
        "metadata annotations",
        "{unwedge/needs: 'Service/shop/db, Deployment/shop/db'}",
    );
    let mut partial = needing("Deployment/shop/web", "Service/shop/bd");
    partial.settings.has_unread_parts = true;
    table("declared")
        .claims(
            "the config",
            needing("Deployment/shop/web", "Service/shop/db"),
            "address: db.shop.svc }) [declared]",
        )
        .claims("an annotation", annotated, "kind: Deployment, namespace: shop, name: db")
        .claims("a slip", needing("Deployment/shop/web", "Service/shop/bd"), "there is no Service/shop/bd")
        .claims("no workload", needing("Service/shop/web", "Service/shop/db"), "is no workload")
        .never("a name that may be in what was not read", partial, "")
}

fn denials() -> Table {
    let denying = |target| {
        declaring(
            &waiting("until nc -z db 1; do sleep 1; done"),
            Stance::DoesNotNeed,
            "Deployment/shop/web",
            target,
        )
    };
    let mut both = denying("Service/shop/db");
    let denial = both.settings.dependencies[0].clone();
    both.settings.dependencies.push(Declaration { stance: Stance::Needs, ..denial });
    table("denials")
        .claims("a contradiction", both, "another entry says")
        .claims("a stated wait", denying("Service/shop/db"), "web DoesNotNeed")
        .never("a slip", denying("Service/shop/bd"), "DoesNotNeed")
}
