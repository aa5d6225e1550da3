//! The Helm hooks in `deploy/register`: each Job's own arguments, run as the Job's service account.

use std::process::Command;

use serde_json::{Value, json};

use crate::cluster::{Cluster, eventually, fetcher, path};
use crate::fixture::*;

fn render(values: &Value, kube_version: &str) -> Vec<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, values.to_string()).unwrap();
    let helm = fetcher().package("kubernetes-helm", None, &|_| ()).unwrap().join("helm");
    let chart = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/register");
    let flags =
        ["template", "gate", chart, "--namespace", "gate", "--kube-version", kube_version, "--values"];
    let output = Command::new(helm).args(flags).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    documents(&String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_number_is_a_label_and_a_null_is_an_empty_list() {
    let values = json!({
        "image": "example.com/unwedge:1", "manifest": configuration(VALIDATING, "gate", []).to_string(),
        "webhookLabels": {"build": 20240101, "team": "platform"}, "ignoredNamespaces": null, "extraArgs": null,
    });
    let objects = render(&values, "1.34.0");
    let job = objects.iter().find(|object| object["metadata"]["name"] == "gate-webhooks-register").unwrap();
    let words = job["spec"]["template"]["spec"]["containers"][0]["args"].as_array().unwrap();
    assert_eq!(words[4..], ["--ignored-namespaces=gate", "--webhook-labels=build:20240101,team:platform"]);
}

pub async fn the_jobs_work_with_the_permissions_that_the_chart_gives(cluster: &Cluster, kube_version: &str) {
    let webhooks = [("pods", "pods"), ("jobs", "jobs.batch")]
        .map(|(name, it)| webhook(&format!("{name}.example.com"), "gate", it));
    let mut shipped = configuration(VALIDATING, "gate", webhooks);
    shipped["metadata"]["annotations"] =
        json!({"unwedge/integrations": "pods=pods.example.com; jobs=jobs.example.com"});
    let values = json!({
        "image": "example.com/unwedge:1", "manifest": format!("---\n{shipped:#}\n"),
        "enable": ["pods"], "webhookLabels": {"team": "platform"}, "ignoredNamespaces": ["kube-public"],
    });
    let (jobs, others): (Vec<_>, Vec<_>) =
        render(&values, kube_version).into_iter().partition(|it| it["kind"] == "Job");
    for object in &others {
        cluster.lab.apply(object).await.unwrap();
    }
    for job in &jobs {
        cluster.send("POST", "/apis/batch/v1/namespaces/gate/jobs?dryRun=All", "json", job).await.unwrap();
    }
    let mounted = others.iter().find_map(|object| object["data"]["webhooks.yaml"].as_str()).unwrap();
    let run = |hook: &str, manifest: &[Value]| {
        let is_it =
            |job: &&Value| job["metadata"]["annotations"]["helm.sh/hook"].as_str().unwrap().contains(hook);
        let pod = &jobs.iter().find(is_it).unwrap()["spec"]["template"]["spec"];
        let words: Vec<_> =
            pod["containers"][0]["args"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let account = pod["serviceAccountName"].as_str().unwrap();
        let kubeconfig = cluster.lab.kubeconfig_for_service_account("gate", account).unwrap();
        Run::of(spawn(&kubeconfig, manifest, &words.join(" ").replace("/manifest/webhooks.yaml", "-")))
    };
    let attributes = json!({"verb": "list", "resource": "services"});
    let review = json!({"spec": {"user": "system:serviceaccount:gate:gate-webhooks", "resourceAttributes": attributes}});
    let ask = || cluster.send("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", "json", &review);
    eventually("the role is in force", async || ask().await.unwrap()["status"]["allowed"] == true).await;

    run("post-install", &documents(mounted)).exits(0);
    let stored = cluster.get(&path(VALIDATING, "gate")).await;
    assert_eq!(
        (names(&stored), &stored["metadata"]["labels"]["team"]),
        (vec!["pods.example.com"], &json!("platform"))
    );
    assert_eq!(
        stored["webhooks"][0]["namespaceSelector"]["matchExpressions"],
        json!([skipping(&["kube-public", "gate"])])
    );

    shipped["metadata"]["name"] = "someone-elses".into();
    run("post-install", &[shipped]).exits(2).logs("403");
    run("pre-delete", &documents(mounted)).exits(0);
    assert_eq!(cluster.get(&path(VALIDATING, "gate")).await, Value::Null);
}
