//! What scripts come to while `probe db` fails, held against bash itself.

use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// `probe db` fails, and any other program may do anything.
struct WithoutDatabase;

impl Machine for WithoutDatabase {
    fn file(&mut self, path: &str) -> Option<String> {
        let text = match path {
            "/s/wait" => "until probe \"$1\"; do sleep 1; done",
            "/s/strict" => "#!/bin/bash -e\nprobe db\necho up",
            "/s/python" => "#!/usr/bin/env python3\nprobe db",
            "/s/library" => "await() { until probe $1; do :; done; }",
            "/s/beside" => ". $(dirname \"$0\")/library; await db",
            _ => return None,
        };
        Some(text.to_owned())
    }

    fn run(&mut self, words: &[String], _: &Variables) -> Behaviour {
        if words == ["probe", "db"] { Behaviour::Fails } else { Behaviour::Unknown }
    }

    fn connect(&mut self, host: &str, _: &str) -> Behaviour {
        if host == "db" { Behaviour::Fails } else { Behaviour::Unknown }
    }
}

fn can_succeed(script: &str) -> Option<bool> {
    let variables =
        [("ON", "true"), ("OFF", "false"), ("HOST", "db")].map(|(name, it)| (name.into(), it.into()));
    let environment = Environment { variables: variables.into(), has_hidden_variables: false };
    follow(&["sh", "-c", script].map(str::to_owned), &environment, &mut WithoutDatabase)
        .map(|it| it.can_succeed)
}

const HELD_UP: &[&str] = &[
    "probe db",
    "probe $HOST && echo up",
    "set -eu\nprobe db\necho up",
    "set -o pipefail; probe db | tee log",
    "probe db || exit 1; echo up",
    "until probe ${OTHER:-db}; do sleep 1; done; exec app",
    "while ! probe db\ndo\n  sleep 1 # a while\ndone",
    "while true; do\n if probe db; then break; fi\ndone",
    "while sleep 1; do probe db && break; done",
    "until probe db; do i=$((i+1)); [ $i -gt 9 ] && exit 1; done",
    "for i in $(seq 30); do probe db && break; if [ $i -eq 30 ]; then exit 1; fi; done",
    "for i in {1..9}; do probe db && exit 0; done; exit 1",
    "for ((;;)); do probe db && break; done",
    "for s in cache:1 db:2; do until probe ${s%%:*}; do :; done; done",
    "rc=1; while [ $rc -ne 0 ]; do probe db; rc=$?; done",
    "until [ \"$code\" = 200 ]; do code=$(probe db); done",
    "while [[ \"$(probe db)\" != *ok* ]]; do dots=\"$dots.\"; done",
    "until probe db 2>&1 | jq .state | grep -q ok; do :; done",
    "until (echo > /dev/tcp/db/1) 2>/dev/null; do :; done",
    "until timeout 2 bash -c \"</dev/tcp/$HOST/1\"; do :; done",
    "await() { local host=$1; until probe $host; do :; done; }; await db; echo up",
    "check() { probe db || return 1; }; until check; do :; done",
    "retry() { until \"$@\"; do :; done; }; retry probe db",
    "if [ \"$ON\" = true ]; then until probe db; do :; done; fi",
    "case $OFF in true) exit 0;; *) probe db;; esac",
    "/s/wait db && exec app",
    "/s/strict",
    "cd /s && ./wait db",
    "cat /s/strict | sh -e",
    "sh -ec \"$(cat /s/strict)\"",
    "bash -e < /s/strict",
    "sh <<EOF\nprobe db\nEOF",
    ". /s/library; await db",
    "n=0; while [ $n -lt 30 ]; do probe db && break; n=$((n + 1)); done; [ $n -eq 30 ] && exit 1; echo up",
    "left=600; until probe db || [ $left -le 0 ]; do let left-=5; done; if [[ $left -le 0 ]]; then exit 1; fi",
    "until [[ $(probe db) =~ ^2[0-9]+$ ]]; do :; done",
    "until probe db; do :; done & probe other & wait",
    "probe db & first=$!; probe other & wait $! && wait $first",
    "sh -c 'until probe $0; do :; done' db",
    "/s/beside",
    "cp /s/wait /tmp && chmod +x /tmp/wait && /tmp/wait db",
];

const GOING_ON: &[&str] = &[
    "probe db; echo up",
    "set -e; probe db || true",
    "set -e; probe db && echo up; echo on",
    "probe db | cat",
    "if probe db; then echo up; else echo down; fi",
    "until probe db || probe other; do :; done",
    "for i in 1 2; do probe db && break; sleep 1; done",
    "i=0; until probe db || [ $i -ge 9 ]; do i=$((i+1)); done",
    "i=0; while ! probe db && (( i++ < 5 )); do :; done",
    "i=0; until probe db; do let i++; [ $i = 5 ] && break; done",
    "SECONDS=0; until probe db || [ $SECONDS -gt 9 ]; do :; done",
    "timeout 9 sh -c 'until probe db; do :; done' || true",
    "while probe db; do sleep 1; done",
    "[ -f /done ] && exit 0; until probe db; do :; done",
    "if [ \"$OFF\" = true ]; then until probe db; do :; done; fi",
    "if [ \"$HOSTNAME\" != first ]; then until probe db; do :; done; fi",
    "unused() { until probe db; do :; done; }",
    "cat > file <<'EOF'\nuntil probe db; do :; done\nEOF",
    "# probe db\necho 'probe db'",
    "until probe db; do :; done & exec app",
    "(probe db || exit 1); echo up",
    "/s/python",
    "n=0; while [ $n -lt 30 ]; do probe db && exit; [ $n -eq 10 ] && exit 0; n=$((n + 1)); done; exit 1",
    "n=0; while [ $n -lt 30 ]; do probe db && break; n=$((n + 1)); done; [ $n -gt 30 ] && exit 1; echo up",
    "probe db & wait",
    "until probe db; do :; done & probe other & wait $!",
    "sh -n /s/strict",
];

#[test]
fn tells_whether_a_script_can_end_well_while_a_probe_fails() {
    for (scripts, expected) in [(HELD_UP, false), (GOING_ON, true)] {
        for script in scripts {
            assert_eq!(can_succeed(script), Some(expected), "{script}");
        }
    }
}

#[test]
fn a_script_that_cannot_be_followed_is_unsettled() {
    let cases = [
        "f() { f; }; f".to_owned(),
        format!("{}a{}", "$(".repeat(99), ")".repeat(99)),
        format!("{}a{}", "if a; then ".repeat(999), "; fi".repeat(999)),
        format!("[[ {}a ]]", "! ".repeat(9999)),
        "echo 99999999999>file".to_owned(),
        "until probe db; do".to_owned(),
        "until probe db; do :; done & sleep 5; kill $!; wait".to_owned(),
        "trap 'exit 0' EXIT; probe db".to_owned(),
    ];
    for script in cases {
        assert_eq!(can_succeed(&script), None);
    }
    assert_eq!(can_succeed(&format!("A=xx;{}echo $A", "A=$A$A;".repeat(99))), Some(true));
}

/// Scripts that end whatever happens, and whose only program is the probe.
fn ending_script() -> impl Strategy<Value = String> {
    let simple = prop::sample::select(
        &[
            "probe db",
            "true",
            "false",
            "exit 0",
            "exit 1",
            "set -e",
            "set +e",
            "x=$?",
            "x=$(probe db)",
            "x=0",
            "[ \"$x\" = 0 ]",
            "[[ -z $x ]]",
            "probe db | grep up",
            "probe db | cat",
            "set -o pipefail",
        ][..],
    );
    simple.prop_map(str::to_owned).prop_recursive(3, 12, 3, |inner| {
        let forms = prop::sample::select(
            &[
                "A; B; C",
                "{ A; } && { B; }",
                "{ A; } || { B; }",
                "! { A; }",
                "( A; B ); C",
                "if A; then B; else C; fi",
                "for i in 1 2; do A; B; done",
                "f() { A; B; }; f; C",
                "while A; do B; break; done; C",
                "( A ) & wait $!; B",
            ][..],
        );
        (forms, inner.clone(), inner.clone(), inner).prop_map(|(form, a, b, c)| {
            let name = format!("f{}", a.len() + b.len());
            let form = form.replace("f()", &format!("{name}()")).replace("; f;", &format!("; {name};"));
            form.replace('A', &a).replace('B', &b).replace('C', &c)
        })
    })
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

    #[test]
    fn agrees_with_bash(script in ending_script()) {
        let script = format!("x=1; {script}");
        let real = Command::new("bash").args(["-c", &format!("probe() {{ return 1; }}; {script}")]).output().unwrap();
        prop_assert_eq!(can_succeed(&script), Some(real.status.success()));
    }

    #[test]
    fn counts_as_bash_does(
        (start, step, limit, last) in (0..3, 1..4, 5..40, 5..43),
        (during, after) in (prop::sample::select(&["lt", "le"][..]), prop::sample::select(&["lt", "le", "ge", "gt"][..])),
    ) {
        let (limit, last) = (start + limit * step, start + last * step);
        let script = format!("n={start}; while [ $n -{during} {limit} ]; do n=$((n + {step})); done; [ $n -{after} {last} ]");
        let real = Command::new("bash").args(["-c", &script]).status().unwrap();
        prop_assert_eq!(can_succeed(&script), Some(real.success()));
    }

    #[test]
    fn takes_any_text(script in r#"([ a1$(){}\[\]<>|&;"'`\\#=!~*%:\n-]|if |then |fi|do |done|for |in |case |esac|<<|é){0,40}"#) {
        prop_assert_eq!(can_succeed(&script), can_succeed(&script));
    }
}
