//! Random installs and upgrades, by the real programs and as `check` predicts them.

use std::collections::BTreeSet;
use std::fs;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use unwedge_lab::random::RandomRelease;
use unwedge_lab::{Installer, Scenario};

use crate::control_plane::{binaries, json_values, records, seeds_from, setting, tally, unwedge};
use crate::programs::{argo_cd, helm, in_network_namespace, path};

const FIRST_HELM_SEED: u64 = 2000;
const FIRST_ARGO_CD_SEED: u64 = 3000;

async fn compare(first_seed: u64, installer: Installer) {
    let (binaries, installer) = (&binaries("1.34"), &installer);
    let compare = |seed: u64| async move {
        let scenario = [Scenario::Install, Scenario::Upgrade][seed as usize % 2];
        let release = RandomRelease::generate(seed, scenario, installer);
        let folder = records().join(seed.to_string());
        let _ = fs::remove_dir_all(&folder);
        let mut arguments = release.write(&folder).unwrap();
        arguments.extend(
            ["--scenario", scenario.name(), "--kube-version=1.34", "--platform=none"].map(String::from),
        );

        let reuse = setting("UNWEDGE_REUSE_DRILLS", 0) == 1;
        let real =
            json!(release.witness(binaries, &folder.with_extension("json"), reuse).await.unwrap().verdict);
        let report =
            json_values(unwedge().env("PATH", path()).args(["check", "-o", "json"]).args(&arguments));
        let predicted = &report[0]["scenarios"][0]["verdict"];
        let disagreement =
            (*predicted != real).then(|| format!("{}: real {real}, check {predicted}", arguments.join(" ")));
        (format!("{scenario} {real}"), disagreement)
    };
    let seeds = seeds_from(first_seed).take(setting("UNWEDGE_RELEASES", 3) as usize);
    let at_once = setting("UNWEDGE_DRILLS_AT_ONCE", 2) as usize;
    tally(&stream::iter(seeds).map(compare).buffer_unordered(at_once).collect::<Vec<_>>().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn charts_fare_with_helm_as_predicted() {
    compare(FIRST_HELM_SEED, Installer::Helm { program: helm(), waits: false, crds: BTreeSet::new() }).await;
}

#[test]
fn applications_fare_with_argo_cd_as_predicted() {
    in_network_namespace(async {
        compare(FIRST_ARGO_CD_SEED, Installer::ArgoCd { programs: argo_cd(), sync_policy: Value::Null })
            .await;
    });
}
