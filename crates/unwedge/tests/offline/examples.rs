//! Each shipped example does what its second line says: `# check FLAGS: ID`.

use crate::fixture::*;

fn each_example(test: impl Fn(&str, &str, &str, &str)) {
    let folders = ["incidents", "reports"]
        .map(|folder| std::fs::read_dir(repository().join("examples").join(folder)).unwrap());
    let files: Vec<_> = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 30);
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let (flags, expected) =
            text.lines().nth(1).and_then(|line| line.strip_prefix("# check")?.split_once(": ")).unwrap();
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
