//! One run of `opa eval`, on a template's Rego and many inputs.

use std::io;

use serde_json::{Value, json};

use crate::engine::runner::{Run, Runner, complaint};
use crate::engine::texts;
use crate::object::Fields;

const NETWORK_FUNCTIONS: [&str; 2] = ["http.send", "net.lookup_ip_addr"];

/// The messages of one input's violations, or why they could not be had.
type Answer = Result<Vec<String>, String>;

pub(super) struct Source<'a> {
    package: &'a str,
    /// The template's own module, and then its libraries.
    modules: Vec<&'a str>,
    is_v1: bool,
}

impl<'a> Source<'a> {
    pub(super) fn of(template: &'a Value) -> Result<Self, &'static str> {
        let target = &template["spec"]["targets"][0];
        let listed = target.items("/code").iter().find(|code| code["engine"] == "Rego");
        let source = listed.map_or(target, |code| &code["source"]);
        let mut lines = source.text("/rego").lines();
        let package = lines.find_map(|line| line.trim().strip_prefix("package ")?.split_whitespace().next());
        let package =
            package.ok_or("its template has no Rego, and only Gatekeeper's own server runs its CEL")?;
        let modules = [vec![source.text("/rego")], texts(source, "/libs")].concat();
        let mentions = |word: &&str| modules.iter().any(|module| module.contains(word));
        if NETWORK_FUNCTIONS.iter().chain(&["external_data", "data.inventory"]).any(mentions) {
            return Err("its template needs the network or other objects");
        }
        Ok(Self { package, modules, is_v1: source["version"] == "v1" })
    }
}

pub(super) fn violations(runner: &Runner, template: &Value, inputs: &[Value]) -> Vec<Answer> {
    if inputs.is_empty() {
        return Vec::new();
    }
    let source = Source::of(template).map_err(io::Error::other);
    let output = match source.and_then(|source| evaluate(runner, &source, inputs)) {
        Ok(output) => output,
        Err(error) => return vec![Err(error.to_string()); inputs.len()],
    };
    let answer: Value = serde_json::from_str(&output).unwrap_or_default();
    let found = answer.items("/result/0/expressions/0/value");
    let error = &answer["errors"][0];
    if found.len() == inputs.len() {
        found.iter().map(|messages| Ok(texts(messages, "").into_iter().map(String::from).collect())).collect()
    } else if !error.text("/code").starts_with("eval_") {
        vec![Err(complaint("opa", &output).to_string()); inputs.len()]
    } else if inputs.len() > 1 {
        // One input's error has ended the run for all.
        inputs.chunks(1).flat_map(|input| violations(runner, template, input)).collect()
    } else if template
        .items("/spec/targets/0/code")
        .iter()
        .any(|code| code["engine"] == "K8sNativeValidation")
    {
        vec![Err("its Rego fails, and Gatekeeper would run its CEL instead".into())]
    } else {
        // Gatekeeper reports an error as a violation.
        vec![Ok(vec![error.text("/message").into()])]
    }
}

fn evaluate(runner: &Runner, source: &Source, inputs: &[Value]) -> io::Result<String> {
    let run = runner.prepare()?;
    let mut arguments = vec![
        "eval".into(),
        format!("--input={}", run.write("input.json", &json!({"all": inputs}).to_string())?),
        format!("--capabilities={}", run.write("capabilities.json", &offline_capabilities(&run, source)?)?),
    ];
    if !source.is_v1 {
        arguments.push("--v0-compatible".into());
    }
    for (at, module) in source.modules.iter().enumerate() {
        arguments.push(format!("--data={}", run.write(&format!("module-{at}.rego"), module)?));
    }
    let violation = format!("data.{}.violation[found] with input as one", source.package);
    arguments.push(format!("[messages | one := input.all[_]; messages := [found.msg | {violation}]]"));
    run.output(&arguments)
}

/// All that this `opa` can do, less the network, however a template spells its way there.
fn offline_capabilities(run: &Run, source: &Source) -> io::Result<String> {
    let mut arguments = vec!["capabilities".into(), "--current".into()];
    if !source.is_v1 {
        arguments.push("--v0-compatible".into());
    }
    let output = run.output(&arguments)?;
    let mut capabilities: Value = serde_json::from_str(&output).unwrap_or_default();
    let Some(Value::Array(functions)) = capabilities.get_mut("builtins") else {
        return Err(complaint("opa", &output));
    };
    functions.retain(|function| !NETWORK_FUNCTIONS.contains(&function.text("/name")));
    capabilities["allow_net"] = json!([]);
    Ok(capabilities.to_string())
}
