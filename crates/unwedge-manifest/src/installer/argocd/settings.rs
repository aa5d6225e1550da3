//! The keys of `argocd-cm` that bear on rendering: <https://argo-cd.readthedocs.io/en/stable/operator-manual/argocd-cm-yaml/>

use unwedge_core::model::Document;

use super::application::{filled, refusal};
use super::tool::Tool;
use crate::installer::context::Context;
use crate::kustomize::command::LoadRestrictor;
use crate::unread::Obstacle;

const BUILD_OPTIONS: &str = "kustomize.buildOptions";

/// These only let kustomize run plugins, or change the order of its output. A kustomization that uses a plugin fails here.
const HARMLESS_FLAGS: [&str; 11] = [
    "--enable-alpha-plugins",
    "--enable-exec",
    "--enable-star",
    "--as-current-user",
    "--env",
    "-e",
    "--mount",
    "--network",
    "--network-name",
    "--reorder",
    "--helm-debug",
];

/// Argo CD's ConfigMap, if it is in the input.
pub(super) struct Settings<'a>(Option<&'a Document>);

/// What the flags of `kustomize build` come down to.
#[derive(Default)]
pub(super) struct BuildOptions<'a> {
    pub restrictor: LoadRestrictor,
    /// Why `helmCharts` are not rendered.
    pub bar_to_charts: Option<Obstacle>,
    pub unknown_flag: Option<&'a str>,
}

impl<'a> Settings<'a> {
    /// It lies beside the Applications, unless those may be in any namespace, or its file leaves that to `kubectl -n`.
    pub fn of(context: &Context<'a>) -> Self {
        let look_up = |namespace| {
            let (found, lookup) = context.references.look_up(["ConfigMap", namespace, "argocd-cm"]);
            // The Application is then rendered again if another one brings the ConfigMap.
            context.lookups.borrow_mut().push(lookup);
            found
        };
        Self([context.id.namespace.as_str(), "argocd", "default"].into_iter().find_map(look_up))
    }

    /// Argo CD's own namespace, if the ConfigMap names it.
    pub fn namespace(&self) -> Option<&'a str> {
        filled(&self.0?.body["metadata"]["namespace"])
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.0?.body["data"].get(key).and_then(filled)
    }

    /// For a directory, whether its Jsonnet is evaluated.
    pub fn enables(&self, tool: Tool) -> bool {
        let key = match tool {
            Tool::Helm => "helm.enable",
            Tool::Kustomize => "kustomize.enable",
            Tool::Directory => "jsonnet.enable",
            Tool::Plugin => return true,
        };
        self.get(key).is_none_or(|value| value == "true")
    }

    /// With no ConfigMap to go by, a kustomization that has `helmCharts` is taken to be allowed them.
    pub fn build_options(&self, version: Option<&str>) -> Result<BuildOptions<'a>, Obstacle> {
        if self.0.is_none() {
            return Ok(BuildOptions::default());
        }
        let of_version = |key: &str| self.get(&format!("{key}.{}", version?));
        if version.is_some() && of_version("kustomize.path").or(of_version("kustomize.version")).is_none() {
            return Err(refusal("argocd-cm does not have the kustomize that `kustomize.version` asks for"));
        }
        // The manual gives a version its own flags, and 3.4 gives it the general ones. Either may be what runs.
        let texts = [self.get(BUILD_OPTIONS), of_version(BUILD_OPTIONS)].into_iter().flatten();
        let words: Vec<&str> = texts.flat_map(str::split_whitespace).collect();
        Ok(BuildOptions::from_words(&words))
    }
}

impl<'a> BuildOptions<'a> {
    fn from_words(words: &[&'a str]) -> Self {
        let (mut options, mut enables_helm) = (Self::default(), false);
        for (at, word) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
            let next = words.get(at + 1).copied().unwrap_or_default();
            match word.split_once('=').unwrap_or((word, next)) {
                ("--enable-helm", value) => enables_helm = value != "false",
                ("--load-restrictor" | "--load_restrictor", "LoadRestrictionsNone" | "none") => {
                    options.restrictor = LoadRestrictor::None;
                }
                ("--load-restrictor" | "--load_restrictor", _) => {
                    options.restrictor = LoadRestrictor::RootOnly
                }
                ("--helm-command", program) if program.rsplit('/').next() == Some("helm") => {}
                // Argo CD gives the cluster's version after it.
                ("--helm-kube-version", _) => {}
                (flag @ ("--helm-command" | "--helm-api-versions"), _) => {
                    let detail = format!("{flag} in the `{BUILD_OPTIONS}` of argocd-cm is not followed");
                    options.bar_to_charts = Some(Obstacle::unsupported(detail));
                }
                (flag, _) if HARMLESS_FLAGS.contains(&flag) => {}
                (flag, _) => options.unknown_flag = Some(flag),
            }
        }
        if !enables_helm {
            let why =
                format!("it has `helmCharts`, and the `{BUILD_OPTIONS}` of argocd-cm lack --enable-helm");
            options.bar_to_charts = Some(refusal(why));
        }
        options
    }
}
