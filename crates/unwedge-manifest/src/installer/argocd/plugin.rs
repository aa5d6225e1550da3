//! Config management plugins. None is run; one that only runs kustomize or Helm is rendered as those are.
//!
//! <https://argo-cd.readthedocs.io/en/stable/operator-manual/config-management-plugins/>

use std::path::Path as FilePath;

use unwedge_core::map;
use unwedge_core::value::Value;
use unwedge_core::value::yaml::{self, Detail};

use super::application::{Application, filled};
use super::pattern::PathPattern;
use crate::bounds::checkout_of;
use crate::folder::retired_folder;
use crate::installer::context::Context;
use crate::kustomize::command::LoadRestrictor;
use crate::options::Renderer;
use crate::unread::Obstacle;
use crate::unread::clues::files_in;
use crate::unread::files::{is_manifest, text_of};

const KIND: &str = "ConfigManagementPlugin";

/// What a plugin comes down to.
#[derive(Debug, PartialEq)]
pub(super) enum Plugin {
    Kustomize(LoadRestrictor),
    /// With its flags as the `helm` options of an Application.
    Helm(Value),
    Directory,
}

/// What the plugin runs that an Application asks for with `wanted`.
pub(super) fn of(context: &Context<'_>, wanted: &Value) -> Result<Plugin, Obstacle> {
    let name = wanted["name"].str();
    if let Some(renderer) = context.options.plugins.get(name) {
        return Ok(match renderer {
            Renderer::Kustomize => Plugin::Kustomize(LoadRestrictor::None),
            Renderer::Helm if passes_flags(wanted) => {
                return Err(Obstacle::unsupported(format_args!(
                    "it gives its plugin {name} flags or values for Helm"
                )));
            }
            Renderer::Helm => Plugin::Helm(map! {}),
            Renderer::Directory => Plugin::Directory,
        });
    }
    // With no name, Argo CD asks each plugin whether the folder is its own.
    let is_meant = |plugin: &Value| name.is_empty() || is_called(plugin, name);
    let mut all = in_input(context).to_vec();
    // Argo CD's own Application may need the plugin that it installs.
    if !all.iter().any(is_meant)
        && let Some(checkout) = checkout_of(context.file)
    {
        all = context.plugins_in_files.get(checkout.display().to_string(), || in_files(&checkout));
    }
    let mut candidates = all.into_iter().filter(is_meant);
    let shown = if name.is_empty() { "that Argo CD discovers" } else { name };
    let unknown = |why: &str| {
        Obstacle::unsupported(format_args!(
            "its plugin {shown} {why}; under `plugins`, unwedge.yaml can say what it runs"
        ))
    };
    let first = candidates.next().ok_or_else(|| unknown("is not in the input"))?;
    let plugin =
        read(&first["spec"]).filter(|own| candidates.all(|other| read(&other["spec"]).as_ref() == Some(own)));
    plugin.ok_or_else(|| unknown("does more than run kustomize or Helm"))
}

/// What the plugin runs that takes a folder by the names of its files, although the source names no tool. Whether a
/// plugin's own command would take it cannot be told.
pub(super) fn discovered(application: &Application<'_>, folder: &FilePath) -> Option<Plugin> {
    let takes_folder = |plugin: &&Value| {
        let rule = &plugin["spec"]["discover"];
        let Some(pattern) = filled(&rule["fileName"]).or(filled(&rule["find"]["glob"])) else { return false };
        PathPattern::new(pattern).and_then(|it| it.files_in(folder)).is_ok_and(|files| !files.is_empty())
    };
    let name = &in_input(application.context).iter().find(takes_folder)?["metadata"]["name"];
    match of(application.context, &map! { "name" => name }) {
        Ok(plugin) => Some(plugin),
        // Argo CD's own tool still renders the folder, which may be the one that declares the plugin.
        Err(obstacle) => {
            application.note_gap(obstacle);
            None
        }
    }
}

fn passes_flags(wanted: &Value) -> bool {
    let is_for_helm = |entry: &Value| {
        let name = entry["name"].str().to_lowercase();
        name.contains("helm") || name.contains("values") || entry["value"].str().starts_with('-')
    };
    wanted["env"].items().iter().chain(wanted["parameters"].items()).any(is_for_helm)
}

fn is_called(plugin: &Value, name: &str) -> bool {
    let own = plugin["metadata"]["name"].str();
    name == own || name == format!("{own}-{}", plugin["spec"]["version"].str())
}

fn in_input<'a>(context: &Context<'a>) -> &'a [Value] {
    context.references.plugins.get_or_init(|| {
        context
            .of_kind("ConfigMap")
            .chain(context.of_kind(KIND))
            .flat_map(|it| declared_in(&it.body))
            .collect()
    })
}

fn in_files(checkout: &FilePath) -> Vec<Value> {
    let files =
        files_in(checkout).filter(|file| is_manifest(file) && retired_folder(file, checkout).is_none());
    let texts = files.map(|file| text_of(&file)).filter(|text| text.contains("generate:"));
    let documents = texts.flat_map(|text| yaml::documents(&text, Detail::Whole).unwrap_or_default());
    documents.flat_map(|(body, _)| declared_in(&body)).collect()
}

/// A plugin is a file of its own, which a ConfigMap may hold, or an entry in the values of Argo CD's chart.
fn declared_in(value: &Value) -> Vec<Value> {
    if value["kind"].str() == KIND {
        return vec![value.clone()];
    }
    if value.str().contains(KIND) {
        return yaml::parse(value.str()).into_iter().filter(|it| it["kind"].str() == KIND).collect();
    }
    let of_chart = value["cmp"]["plugins"]
        .entries()
        .iter()
        .map(|(name, spec)| map! { "metadata" => map! { "name" => name }, "spec" => spec });
    of_chart.chain(value.entries().iter().flat_map(|(_, inner)| declared_in(inner))).collect()
}

fn read(spec: &Value) -> Option<Plugin> {
    let mut first = commands_of(&spec["init"])?;
    // What `generate` prints is applied, so only `init` may say something.
    first.retain(|words| words[0] != "echo");
    let mut commands = [first, commands_of(&spec["generate"])?].concat();
    let last = commands.pop()?;
    let only_prepares = |words: &Vec<&str>| {
        matches!(words.as_slice(), ["set", ..] | ["helm", "dependency" | "dep" | "repo", ..])
    };
    if !commands.iter().all(only_prepares) {
        return None;
    }
    match last.as_slice() {
        ["kustomize", "build", flags @ ..] | ["kubectl", "kustomize", flags @ ..] => kustomize(flags),
        ["helm", "template", flags @ ..] => helm(flags),
        _ => None,
    }
}

/// The words of each command of a step. None if its script has a pipe, a redirection or a command within another.
fn commands_of(step: &Value) -> Option<Vec<Vec<&str>>> {
    let words: Vec<&str> =
        step["command"].items().iter().chain(step["args"].items()).map(Value::str).collect();
    let script = match words.as_slice() {
        [] => return Some(Vec::new()),
        [shell, "-c" | "-ec", script] if shell.ends_with("sh") => *script,
        _ => return Some(vec![words]),
    };
    let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let commands: Vec<&str> = lines.flat_map(|line| line.split("&&")).flat_map(|it| it.split(';')).collect();
    if commands.iter().any(|command| command.contains(['|', '<', '>', '`', '(', '&', '\\'])) {
        return None;
    }
    let words = commands
        .into_iter()
        .map(|it| it.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect::<Vec<_>>());
    Some(words.filter(|words| !words.is_empty()).collect())
}

/// The words, with `--flag=value` as two.
fn split<'a>(flags: &[&'a str]) -> impl Iterator<Item = &'a str> {
    flags.iter().flat_map(|word| word.splitn(if word.starts_with("--") { 2 } else { 1 }, '='))
}

fn kustomize(flags: &[&str]) -> Option<Plugin> {
    let mut restrictor = LoadRestrictor::RootOnly;
    for word in split(flags) {
        match word {
            "LoadRestrictionsNone" => restrictor = LoadRestrictor::None,
            "." | "./" | "--enable-helm" | "--load-restrictor" | "LoadRestrictionsRootOnly" => {}
            _ => return None,
        }
    }
    Some(Plugin::Kustomize(restrictor))
}

fn helm(flags: &[&str]) -> Option<Plugin> {
    let mut options = map! { "releaseName" => "release-name", "skipCrds" => true };
    let mut words = split(flags);
    while let Some(word) = words.next() {
        options = match word {
            "." | "./" | "--dependency-update" => options,
            "--include-crds" => options.with("skipCrds", false),
            "-n" | "--namespace" => options.with("namespace", words.next()?),
            "--name-template" => options.with("releaseName", words.next()?),
            "-f" | "--values" => {
                options.with("valueFiles", options["valueFiles"].extended([words.next()?.into()]))
            }
            _ if word.starts_with('-') || word.contains('/') => return None,
            name => options.with("releaseName", name),
        };
    }
    // An Application's own variables may hold any flag.
    (!flags.iter().any(|word| word.contains("ARGOCD_ENV_") || word.contains("PARAM_")))
        .then_some(Plugin::Helm(options))
}

#[cfg(test)]
mod tests {
    use unwedge_core::list;

    use super::*;

    #[test]
    fn only_a_script_that_does_nothing_else_is_rendered() {
        let helm = map! { "releaseName" => "$ARGOCD_APP_NAME", "skipCrds" => false, "valueFiles" => list!["own.yaml"] };
        let cases = [
            ("kustomize build --enable-helm", Some(Plugin::Kustomize(LoadRestrictor::RootOnly))),
            (
                "set -e; kustomize build . --load-restrictor=LoadRestrictionsNone",
                Some(Plugin::Kustomize(LoadRestrictor::None)),
            ),
            (
                "helm dependency build && helm template \"$ARGOCD_APP_NAME\" . --include-crds -f own.yaml",
                Some(Plugin::Helm(helm)),
            ),
            ("kustomize build . | envsubst", None),
            ("kustomize build overlays/prod", None),
            ("kustomize build --enable-alpha-plugins", None),
            ("cat more.yaml; kustomize build", None),
            ("kustomize build; echo more", None),
            ("helm template name . $ARGOCD_ENV_FLAGS", None),
            ("helm template name . --set a=b", None),
        ];
        for (script, expected) in cases {
            let spec =
                map! { "generate" => map! { "command" => list!["sh", "-c"], "args" => list![script] } };
            assert_eq!(read(&spec), expected, "{script}");
        }
    }
}
