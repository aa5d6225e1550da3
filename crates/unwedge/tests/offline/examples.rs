//! Each shipped example does what its second line says: `# check FLAGS: ID`.

use crate::fixture::*;

fn header(text: &str) -> (&str, &str) {
    text.lines().nth(1).and_then(|line| line.strip_prefix("# check")?.split_once(": ")).unwrap()
}

fn each_example(test: impl Fn(&str, &str, &str, &str)) {
    let folders = ["incidents", "reports"]
        .map(|folder| std::fs::read_dir(repository().join("examples").join(folder)).unwrap());
    let files: Vec<_> = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 30);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let (flags, expected) = header(&text);
        test(&file.display().to_string(), &text, flags, expected);
    }
}

#[test]
fn each_is_caught_and_each_repaired_twin_is_clean() {
    each_example(|name, text, flags, expected| {
        let report = check(flags, text);
        assert_eq!(ids(&report).first().unwrap_or(&"clean"), &expected, "{name}");
    });
}

#[test]
fn fix_repairs_each_once() {
    each_example(|name, text, flags, _| {
        let fixed = run(&format!("fix - -o yaml {flags}"), text);
        assert_eq!(fixed.status, 0, "{name}: {}", fixed.stderr);
        assert_eq!(run(&format!("check - {flags}"), fixed.stdout.as_str()).status, 0, "{name}");
        assert_eq!(
            run(&format!("fix - -o yaml {flags}"), fixed.stdout.as_str()).stdout,
            fixed.stdout,
            "{name}"
        );
    });
}

fn outages() -> Vec<(String, String)> {
    let files =
        std::fs::read_dir(repository().join("examples/outages")).unwrap().map(|entry| entry.unwrap().path());
    let all: Vec<_> =
        files.map(|file| (file.display().to_string(), std::fs::read_to_string(file).unwrap())).collect();
    assert!(all.len() >= 40);
    all
}

#[test]
fn each_outage_beyond_admission_is_an_error_and_no_twin_has_one() {
    for (name, text) in outages() {
        let (flags, expected) = header(&text);
        let report = check(flags, &text);
        let first = Some(&report["findings"][0]).filter(|finding| finding["severity"] == "error");
        assert_eq!(first.and_then(|finding| finding["id"].as_str()).unwrap_or("clean"), expected, "{name}");
        assert!(
            first.is_none_or(|finding| finding["basis"].as_str().is_some_and(|it| it != "guessed")),
            "{name}"
        );
    }
}

#[test]
fn fix_repairs_an_outage_or_says_what_would() {
    let mut repairs = String::new();
    for (name, text) in outages().into_iter().filter(|(_, text)| header(text).1 != "clean") {
        let flags = format!("{} --fail-on error", header(&text).0);
        let fixed = run(&format!("fix - -o yaml {}", header(&text).0), text.as_str());
        if run(&format!("check - {flags}"), fixed.stdout.as_str()).status == 0 {
            repairs += &fixed.stderr;
        } else {
            assert_eq!(fixed.status, 1, "{name}: {}", fixed.stderr);
            assert!(check(&flags, &text)["findings"][0]["fix"].is_string(), "{name}");
        }
    }
    for repair in
        ["set dnsPolicy: Default", "set dnsPolicy: ClusterFirst", "tolerate", "allow ingress to port"]
    {
        assert!(repairs.contains(repair), "{repair}");
    }
}
