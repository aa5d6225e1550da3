//! Reads what a container shows of its program: arguments, flags, environment and what it mounts.

use crate::cel::Bindings;
use crate::map;
use crate::model::{CommandLine, Image, PodTemplate};
use crate::value::Value;

/// The variables through which a profile reads `container`.
pub(super) fn variables(container: &Value, pod: &PodTemplate, namespace: &str) -> Bindings {
    let mounted =
        |kind| pod.mounts.iter().filter(|id| id.is_core(kind)).map(|id| &id.name).collect::<Value>();
    let mounts = map! {
        "configMaps" => mounted("ConfigMap"),
        "secrets" => mounted("Secret"),
        "networkConfig" => pod.writes_network_config,
    };
    let environment = environment(container, namespace);
    let line = CommandLine::of(container, |name| environment[name].as_str());
    let (mut last_values, mut all_values) = (map! {}, map! {});
    for (name, value) in line.flags() {
        last_values = last_values.with(name, value);
        all_values = all_values.with(name, all_values[name].extended([value.into()]));
    }
    Bindings::default()
        .with("ns", namespace)
        .with("pod", &pod.body)
        .with("container", container)
        .with("image", Image::parse(container["image"].str()).path)
        .with("mounts", mounts)
        .with("flags", last_values)
        .with("repeatedFlags", all_values)
        .with("args", line.words.iter().map(String::as_str).collect::<Value>())
        .with("env", environment)
}

fn environment(container: &Value, namespace: &str) -> Value {
    Value::map(container["env"].items().iter().map(|variable| {
        let is_namespace = variable["valueFrom"]["fieldRef"]["fieldPath"].str() == "metadata.namespace";
        (
            variable["name"].str().into(),
            if is_namespace { namespace.into() } else { variable["value"].clone() },
        )
    }))
}
