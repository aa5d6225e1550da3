//! One run of `kyverno apply`: its files, and its report.

use std::{fs, io};

use serde_json::{Value, json};

use super::{Prepared, settings};
use crate::engine::runner::{Run, Runner, complaint};
use crate::engine::{Case, Installation};
use crate::object::Fields;

const CLI_VERSION: &str = "cli.kyverno.io/v1alpha1";
/// What the server knows of a request, and the program does not work out from the object.
const REQUEST_FIELDS: [&str; 8] =
    ["operation", "name", "namespace", "kind", "resource", "requestKind", "requestResource", "dryRun"];

pub(super) struct Report {
    /// The results that are `fail` or `error`.
    pub(super) objections: Vec<Value>,
    /// The names of the policies that the program would not take.
    pub(super) invalid: Vec<String>,
    /// For each case, its object after the last policy that mutates, if there is any.
    pub(super) mutated: Vec<Option<Value>>,
}

/// A run has one user and one operation, and tells objects apart by their names alone.
pub(super) fn can_join(batch: &[Case], case: &Case) -> bool {
    batch.iter().all(|other| {
        ["userInfo", "operation"].iter().all(|field| other.request[field] == case.request[field])
            && other.subject().name() != case.subject().name()
    })
}

pub(super) fn run(
    runner: &Runner,
    installation: &Installation,
    policies: &[Prepared],
    batch: &[Case],
) -> io::Result<Report> {
    let run = runner.prepare()?;
    let user = json!({
        "apiVersion": CLI_VERSION, "kind": "UserInfo", "metadata": {"name": "user"},
        "userInfo": batch[0].request["userInfo"],
    });
    let mut arguments = vec![
        "apply".into(),
        run.write("policies.yaml", &stream(policies.iter().map(|policy| &policy.given)))?,
        format!("--resource={}", run.write("objects.yaml", &stream(batch.iter().map(Case::subject)))?),
        format!("--userinfo={}", run.write("user.yaml", &user.to_string())?),
        format!(
            "--values-file={}",
            run.write("values.yaml", &values(installation, policies, batch).to_string())?
        ),
        format!("--output={}", run.argument("mutated")),
        "--policy-report".into(),
        "--output-format=json".into(),
    ];
    let exceptions = settings::exceptions(installation);
    if !exceptions.is_empty() {
        arguments.push(format!("--exception={}", run.write("exceptions.yaml", &stream(exceptions))?));
    }
    let output = run.output(&arguments)?;
    let results = results(&output)?;
    // With no rule that applies, the program prints no report, just as when it fails.
    let has_failed = |line: &str| ["Error:", "panic:", "fatal error:"].iter().any(|it| line.starts_with(it));
    if !run.path("mutated").is_dir() || (results.is_empty() && output.lines().any(has_failed)) {
        return Err(complaint("kyverno", &output));
    }
    Ok(Report {
        objections: results
            .into_iter()
            .filter(|it| it["result"] == "fail" || it["result"] == "error")
            .collect(),
        invalid: output.lines().filter_map(numbered_name).map(String::from).collect(),
        mutated: batch.iter().map(|case| mutated(&run, case)).collect::<io::Result<_>>()?,
    })
}

fn stream<'a>(objects: impl IntoIterator<Item = &'a Value>) -> String {
    Vec::from_iter(objects.into_iter().map(Value::to_string)).join("\n---\n")
}

fn values(installation: &Installation, policies: &[Prepared], batch: &[Case]) -> Value {
    let of_case = |case: &Case| {
        let mut values =
            json!({"request.oldObject": replacing(&case.request["oldObject"], &case.request["object"])});
        for field in REQUEST_FIELDS.into_iter().filter(|field| !case.request[field].is_null()) {
            values[format!("request.{field}")] = case.request[field].clone();
        }
        json!({"name": case.subject().name(), "values": values})
    };
    let resources = Vec::from_iter(batch.iter().map(of_case));
    let policies =
        policies.iter().map(|policy| json!({"name": policy.stored.name(), "resources": resources}));
    json!({
        "apiVersion": CLI_VERSION, "kind": "Values", "metadata": {"name": "values"},
        "namespaces": Vec::from_iter(installation.objects.iter().filter(|it| it.kind() == "Namespace")),
        "policies": Vec::from_iter(policies),
    })
}

/// In an update, the program merges the old object into a copy of the new one. So what only that has is set to null.
fn replacing(old: &Value, new: &Value) -> Value {
    let mut old = old.clone();
    if let (Value::Object(fields), Value::Object(new)) = (&mut old, new) {
        for (name, value) in new {
            let field = fields.entry(name).or_insert(Value::Null);
            *field = replacing(field, value);
        }
    }
    old
}

/// Each report is the end of a line, which may begin with a remark on the last mutation.
fn results(output: &str) -> io::Result<Vec<Value>> {
    let mut results = Vec::new();
    for report in output.lines().filter_map(|line| line.get(line.find("{\"kind\":\"")?..)) {
        let report: Value = serde_json::from_str(report).map_err(|_| complaint("kyverno", output))?;
        results.extend_from_slice(report.items("/results"));
    }
    Ok(results)
}

/// The name in a line such as `1. require-labels`, which is how the program lists what it has skipped.
fn numbered_name(line: &str) -> Option<&str> {
    line.split_once(". ").filter(|(number, _)| number.parse::<usize>().is_ok()).map(|(_, name)| name)
}

fn mutated(run: &Run, case: &Case) -> io::Result<Option<Value>> {
    let text = match fs::read_to_string(run.path(&format!("mutated/{}-mutated.yaml", case.subject().name())))
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read?,
    };
    let Some(last) = text.rsplit("\n---\n").find(|document| !["", "{}"].contains(&document.trim())) else {
        return Ok(None);
    };
    let mut object: Value = serde_saphyr::from_str(last).map_err(io::Error::other)?;
    // The program puts an object that has no namespace into `default`.
    if let (Some(Value::Object(metadata)), "") = (object.get_mut("metadata"), case.subject().namespace()) {
        metadata.remove("namespace");
    }
    Ok(Some(object))
}
