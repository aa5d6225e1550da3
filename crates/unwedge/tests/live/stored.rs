//! What releases 0.1.0 and 0.2.0 wrote on this stage has to keep working. The files in `stored/` are never regenerated.

use serde_json::{Value, json};

use crate::check::verdict;
use crate::control_plane::unwedge;
use crate::stage::{CONFIGURATION, Running, Stage, WEBHOOK};

const JOURNALS: [&str; 2] =
    [include_str!("stored/journal-0.1.0.json"), include_str!("stored/journal-0.2.0.json")];
const RECORDS: [&str; 2] =
    [include_str!("stored/record-0.1.0.json"), include_str!("stored/record-0.2.0.json")];

pooled_tests! {
    a_journal_is_undone,
    a_record_stands_in_for_a_stripped_journal,
}

async fn open_as_then(stage: &Stage, journal: Option<&str>) {
    let opened = json!({
        "metadata": {"annotations": {"unwedge/journal": journal}},
        "webhooks": [{"name": WEBHOOK, "failurePolicy": "Ignore"}],
    });
    stage.merge(&format!("{CONFIGURATION}?fieldManager=unwedge-rescue"), opened).await;
}

async fn a_journal_is_undone(stage: &Stage) {
    for journal in JOURNALS {
        open_as_then(stage, Some(journal)).await;
        stage.run(&["check"]).await.is(1, &["leftover-cut"]);
        stage.run(&["restore"]).await.is(0, &["restored"]);
        assert_eq!(stage.failure_policy().await, "Fail");
        assert!(!stage.get(CONFIGURATION).await.to_string().contains("unwedge/journal"));
    }
}

async fn a_record_stands_in_for_a_stripped_journal(stage: &Stage) {
    for text in RECORDS {
        open_as_then(stage, None).await;
        // A record is for one object in one cluster.
        let record: Value = serde_json::from_str(text).unwrap();
        let uid = |object: &Value| object["metadata"]["uid"].as_str().unwrap().to_owned();
        let moved =
            text.replace(&uid(&record["objects"][0]["original"]), &uid(&stage.get(CONFIGURATION).await));
        stage.run(&["restore", "--from", &stage.file("record.json", &moved)]).await.is(0, &["restored"]);
        assert_eq!(stage.failure_policy().await, "Fail");
    }
}

#[tokio::test]
async fn a_snapshot_still_shows_its_wedge() {
    for (release, said) in [("0.1.0", "this snapshot lacks them"), ("0.2.0", "gate.example.com")] {
        let file = format!("{}/tests/live/stored/snapshot-{release}.yaml", env!("CARGO_MANIFEST_DIR"));
        let ended = Running::start(unwedge().args(["check", &file, "-o", "json"])).end().await.is(1, &[said]);
        assert_eq!(ended.findings(), ["self-deadlock", "wedged"]);
        assert_eq!(verdict(&ended.json(), "now"), "deadlock");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snapshot_still_has_the_waits_that_it_wrote_as_commands() {
    let file = format!("{}/tests/live/stored/snapshot-0.2.0-waits.yaml", env!("CARGO_MANIFEST_DIR"));
    Running::start(unwedge().args(["check", &file])).end().await.is(1, &["which waits for Service data/db"]);
    let explained = ["explain", &file, "--down", "Deployment/gate/cache"];
    Running::start(unwedge().args(explained)).end().await.is(0, &["Deployment gate/gate"]);
}
