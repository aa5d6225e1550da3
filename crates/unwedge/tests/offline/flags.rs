//! A command offers the flags and values that it takes, and no others.

use std::collections::BTreeSet;

use unwedge_core::profile::Profiles;

use crate::fixture::*;

/// What the help of `command` says of `flag`, on one line; none if it is not offered.
fn help_on(command: &str, flag: &str) -> Option<String> {
    let help = run(&format!("{command} -h"), "").stdout;
    let starts_entry = |line: &str| line.starts_with("  -") || line.starts_with("      --");
    let names_flag = |line: &str| line.split_whitespace().take(2).any(|word| word == flag);
    let mut lines = help.lines().skip_while(|line| !(starts_entry(line) && names_flag(line)));
    let entry = [lines.next()?].into_iter().chain(lines.take_while(|line| !starts_entry(line)));
    Some(entry.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" "))
}

/// The list that follows `opening` in the help on a flag.
fn listed(command: &str, flag: &str, opening: &str) -> BTreeSet<String> {
    let help = help_on(command, flag).unwrap();
    let list = help.split_once(opening).unwrap().1.split([';', ']']).next().unwrap();
    list.split(", ").map(String::from).collect()
}

#[test]
fn a_flag_is_offered_only_by_the_commands_that_use_it() {
    let cases: [(&[&str], &[&str]); 5] = [
        (&["--scenario", "--lose", "--from", "--base", "--fail-on"], &["check", "fix", "drill"]),
        (&["--cluster", "--probe"], &["check", "fix", "explain"]),
        (&["--kubeconfig", "--context"], &["check", "fix", "explain", "profile"]),
        (&["--offline", "--installer", "--wait", "--set", "--only"], &["check", "fix", "explain", "drill"]),
        (&["--kube-version", "--platform", "--config"], &["check", "fix", "explain", "drill", "profile"]),
    ];
    for command in ["check", "fix", "explain", "drill", "profile"] {
        for (flags, users) in cases {
            for flag in flags {
                assert_eq!(help_on(command, flag).is_some(), users.contains(&command), "{command} {flag}");
            }
        }
    }
}

#[test]
fn each_offered_value_is_accepted() {
    let cases =
        [("check", "--scenario"), ("check", "--installer"), ("fix", "--strategy"), ("drill", "--scenario")];
    for (command, flag) in cases {
        for value in listed(command, flag, "[possible values: ") {
            // The flags are read before the input, which is empty.
            let said = run(&format!("{command} - {flag} {value}"), "").stderr;
            assert!(said.contains("no Kubernetes object"), "{command} {flag} {value}: {said}");
        }
    }
}

#[test]
fn a_drill_offers_no_scenario_that_it_cannot_stage() {
    let [all, staged] = ["check", "drill"].map(|command| listed(command, "--scenario", "[possible values: "));
    assert_eq!(all.difference(&staged).collect::<Vec<_>>(), ["cert-expiry", "now"]);
}

#[test]
fn help_names_each_built_in_platform() {
    let profiles = Profiles::built_in();
    let names = profiles.platforms.iter().map(|platform| platform.name.to_string());
    assert_eq!(listed("check", "--platform", "["), names.chain(["none".into()]).collect());
}

#[test]
fn only_one_flag_may_say_what_runs_now() {
    for flags in ["--from a --base b", "--from a --cluster", "--base b --cluster"] {
        assert!(run(&format!("check - {flags}"), "").stderr.contains("cannot be used with"), "{flags}");
    }
    assert!(run("check - --from a --from b", "").stderr.contains("no Kubernetes object"));
}
