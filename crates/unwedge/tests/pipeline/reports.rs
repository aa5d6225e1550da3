//! SARIF, HTML, dot and mermaid.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::support::{Project, Run, addon};

/// Two webhooks that wait for each other.
fn cycle() -> Project {
    let project = Project::bare();
    project.write("in/gate.yaml", addon("gate", "gate")).write("in/the mesh.yaml", addon("mesh", "mesh"));
    project
}

#[test]
fn sarif_has_rules_places_and_fingerprints_that_last() {
    let project = cycle();
    let sarif = |flags: &str| project.run(&format!("check in -o sarif {flags}")).json()["runs"][0].clone();
    let run = sarif("");
    let result = &run["results"][0];
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(
        [&result["ruleId"], &rule["id"], &result["level"]],
        ["webhook-cycle", "webhook-cycle", "error"]
    );
    assert!(rule["help"]["markdown"].as_str().unwrap().contains("## Before"));
    let places = [&result["locations"][0], &result["relatedLocations"][0]].map(|it| &it["physicalLocation"]);
    let mut files = places.map(|it| it["artifactLocation"]["uri"].as_str().unwrap());
    files.sort_unstable();
    assert_eq!(files, ["in/gate.yaml", "in/the%20mesh.yaml"]);

    project.write("baseline.json", project.check("in").stdout);
    for file in ["in/gate.yaml", "in/the mesh.yaml"] {
        project.write(file, format!("# moved down\n{}", project.read(file)));
    }
    let moved = &sarif("")["results"][0];
    assert_ne!(moved["locations"], result["locations"]);
    assert_eq!(moved["partialFingerprints"], result["partialFingerprints"]);
    assert_eq!(sarif("--baseline baseline.json")["results"], serde_json::json!([]));

    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    assert_eq!(sarif("absent.yaml")["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn graphs_close_the_cycle() {
    let project = cycle();
    insta::assert_snapshot!("dot", project.run("check in -o dot").exits(1).stdout);
    insta::assert_snapshot!("mermaid", project.run("check in -o mermaid").exits(1).stdout);
    project.run("check in/gate.yaml -o mermaid").exits(0).says("no deadlock found");
}

/// Loads the page in a frame, and writes what it finds there into its own title.
const PROBE: &str = r#"<iframe src="report.html" width="1000" height="900"></iframe><script>
onload = () => {
  const page = frames[0].document;
  const all = (selector) => [...page.querySelectorAll(selector)];
  const fits = (text) => text.getBBox().width <= text.parentNode.firstChild.getBBox().width;
  document.title = JSON.stringify({
    verdict: page.querySelector("tbody .badge").textContent,
    boxes: all("svg .step").length,
    labelsFit: all("svg .step text").every(fits),
    foreign: all("script, img, link, i, [src], [href]").length,
    showsText: page.body.innerText.includes("<i>it</i>"),
    isDark: frames[0].getComputedStyle(page.body).backgroundColor.match(/\d+/)[0] < 128,
  });
};
</script>"#;

#[test]
#[cfg_attr(not(chromium), ignore = "needs chromium on PATH")]
fn the_page_works_in_a_browser() {
    let project = cycle();
    project.replace("in/gate.yaml", "rules:", "rules: # <i>it</i>").replace(
        "in/the mesh.yaml",
        "rules:",
        "rules: # <i>it</i>",
    );
    project.write("report.html", project.run("check in -o html").exits(1).stdout).write("probe.html", PROBE);
    let is_root = project.path("").metadata().unwrap().uid() == 0;
    for (scheme, is_dark) in [(1, false), (0, true)] {
        let mut chromium = Command::new("chromium");
        chromium
            .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
                "--allow-file-access-from-files",
            ])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--blink-settings=preferredColorScheme={scheme}"))
            .arg(format!("--user-data-dir={}", project.path("profile").display()))
            .args(["--dump-dom", &format!("file://{}", project.path("probe.html").display())]);
        let seen = r#"{"verdict":"deadlock","boxes":6,"labelsFit":true,"foreign":0,"showsText":true"#;
        Run::of(&mut chromium).says(&format!(r#"<title>{seen},"isDark":{is_dark}}}</title>"#));
    }
}

#[test]
fn every_sarif_result_is_in_a_file() {
    let project = Project::bare();
    let job = "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: setup, namespace: new, annotations: {helm.sh/hook: pre-install}}\n\
               spec: {template: {spec: {containers: [{name: main, image: a}]}}}\n\
               ---\n{apiVersion: v1, kind: Namespace, metadata: {name: new}}\n";
    project.write("in/all.yaml", addon("gate", "other") + job).write("in/helmfile.yaml", "releases: []");
    let log = project.run("check in --installer helm --platform eks -o sarif").json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let rules: Vec<_> = results.iter().map(|result| &result["ruleId"]).collect();
    assert_eq!(rules, ["self-deadlock", "install-deadlock"]);
    for result in results {
        let place = &result["locations"][0]["physicalLocation"];
        let file = place["artifactLocation"]["uri"].as_str().unwrap_or_else(|| panic!("{result}"));
        assert!(project.path(file).is_file() && place["region"]["startLine"].as_u64() >= Some(1), "{result}");
    }
}
