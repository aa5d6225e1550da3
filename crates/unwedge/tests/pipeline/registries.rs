//! Which tag of a registry on this machine a source comes to.

use serde_json::json;

use crate::downloads::{oci_repository, push};
use crate::support::*;

/// Pushes the example chart as `gate`, and its manifests as `app`, under each tag with that failure policy.
fn registry(tags: &[(&str, &str)]) -> (Project, Server) {
    let project = Project::with_chart();
    for (tag, policy) in tags {
        project
            .write("chart/values.yaml", format!("{{image: a, failurePolicy: {policy}, skipNamespaces: []}}"));
        project.write("app/gate.yaml", addon("gate", if *policy == "Fail" { "other" } else { "gate" }));
        for (name, folder, kinds) in [
            ("gate", "chart", ["helm.config.v1+json", "helm.chart.content.v1.tar+gzip"]),
            ("app", "app", ["flux.config.v1+json", "flux.content.v1.tar+gzip"]),
        ] {
            let mut tar = std::process::Command::new("tar");
            Run::of(tar.current_dir(project.path("")).args(["-czf", "layer.tgz", folder])).exits(0);
            push(&project, name, tag, "layer.tgz", kinds);
        }
    }
    let list = json!({"tags": tags.iter().map(|(tag, _)| tag).collect::<Vec<_>>()}).to_string();
    project.write("served/v2/gate/tags/list", &list).write("served/v2/app/tags/list", &list);
    let server = serve(project.path("served"));
    (project, server)
}

fn manifests(server: &Server, reference: &str) -> String {
    kustomization("path: ./app").replace("GitRepository", "OCIRepository")
        + &oci_repository(server, "app", reference)
}

fn chart(server: &Server, reference: &str) -> String {
    release("chartRef: {kind: OCIRepository, name: flux-system}") + &oci_repository(server, "gate", reference)
}

#[test]
fn every_page_of_tags_is_read_as_long_as_it_is_on_the_registry() {
    let (project, server) = registry(&[("1.0.0", "Ignore"), ("1.1.0", "Fail")]);
    project.write("a.yaml", manifests(&server, "semver: 1.x"));
    project.write("served/v2/app/tags/list", r#"{"tags": ["1.0.0"]}"#);
    project.write("served/v2/app/tags/more", r#"{"tags": ["1.1.0"]}"#);
    let going_on_at = |address: &str| project.write("served/v2/app/tags/list.next", address);
    for start in ["", &server.address] {
        assert_eq!(
            going_on_at(&format!("{start}/v2/app/tags/more?last=1.0.0")).cold_start("a.yaml"),
            "deadlock"
        );
    }
    let other = serve(project.path("served"));
    for start in [other.address.as_str(), other.address.trim_start_matches("http:")] {
        going_on_at(&format!("{start}/v2/app/tags/more"))
            .check("a.yaml")
            .exits(1)
            .says("outside the registry");
    }
    assert!(other.asked.lock().unwrap().is_empty());
    going_on_at("?last=1.0.0").check("a.yaml").exits(1).says("passes the limit");
}

#[test]
fn a_filter_narrows_a_range_for_manifests_and_for_charts() {
    let (project, server) =
        registry(&[("1.0.0", "Ignore"), ("1.1.0-dev.1", "Fail"), ("1.2.0-rc.1", "Ignore")]);
    for entry in [manifests, chart] {
        for (reference, expected) in [
            ("semver: '>=1.0.0-0', semverFilter: '-dev'", "deadlock"),
            ("semver: '>=1.0.0-0', semverFilter: '-rc'", "recovers"),
            ("semver: '>=v1.1.0-dev.1 <1.2.0-0', semverFilter: '.'", "deadlock"),
            ("tag: 1.1.0-dev.1, semver: 1.x, semverFilter: '.'", "recovers"),
        ] {
            project.write("a.yaml", entry(&server, reference));
            let verdicts = [project.cold_start("a.yaml"), project.cold_start("a.yaml --offline")];
            assert_eq!(verdicts, [expected; 2], "{reference}");
        }
        project.write("a.yaml", entry(&server, "semver: '*', semverFilter: '('"));
        project.check("a.yaml").exits(1).says("`semverFilter` is not understood");
    }
}

#[test]
fn a_chart_with_no_version_is_the_one_tagged_latest() {
    let (project, server) = registry(&[("latest", "Fail"), ("2.0.0", "Ignore")]);
    for reference in ["", "tag: latest"] {
        assert_eq!(project.write("a.yaml", chart(&server, reference)).cold_start("a.yaml"), "deadlock");
    }
}
