//! What the input shows of the versions and feature gates of Flux's controllers.

use regex::Regex;
use unwedge_core::model::Document;
use unwedge_core::value::{Path, Value};

use crate::unread::Obstacle;

/// A behaviour that came with a version of a controller, and that a feature gate switches.
struct Feature {
    controller: &'static str,
    /// The first major and minor version that has it by default, of the controller and of Flux as a whole.
    since: [u64; 2],
    since_flux: [u64; 2],
    gate: &'static str,
    /// What the gate says when the behaviour is on.
    gate_when_on: &'static str,
}

/// <https://github.com/fluxcd/kustomize-controller/blob/v1.9.0/internal/features/features.go>
const STRICT_VARIABLES: Feature = Feature {
    controller: "kustomize-controller",
    since: [1, 9],
    since_flux: [2, 9],
    gate: "StrictPostBuildSubstitutions",
    gate_when_on: "true",
};

/// <https://github.com/fluxcd/helm-controller/blob/v1.6.0/internal/action/post_render.go>
const POST_RENDERED_HOOKS: Feature = Feature {
    controller: "helm-controller",
    since: [1, 6],
    since_flux: [2, 9],
    gate: "UseHelm3Defaults",
    gate_when_on: "false",
};

/// What comes of a variable that is not set, unless Flux takes it for empty. `clause` says where it is used.
pub(crate) fn unset_variable(clause: &str, documents: &[Document]) -> Option<Obstacle> {
    let result = match STRICT_VARIABLES.is_on(documents) {
        Some(false) => return None,
        Some(true) => "this Flux then applies nothing",
        None => "from 2.9 on Flux then applies nothing, and the input does not show which version runs",
    };
    Some(Obstacle::values(format!("{clause}; {result}")).of_a_part())
}

/// Whether a chart's hooks go through the post-renderers of a release that does not say.
pub(super) fn post_renders_hooks(documents: &[Document]) -> bool {
    POST_RENDERED_HOOKS.is_on(documents).unwrap_or(true)
}

impl Feature {
    /// None unless every installation of the controller that the input has tells the same.
    fn is_on(&self, documents: &[Document]) -> Option<bool> {
        let mut answers = Vec::new();
        for Document { body, .. } in documents {
            let spec = &body["spec"];
            match body["kind"].str() {
                "Deployment" => {
                    let containers = spec["template"]["spec"]["containers"].items();
                    answers.extend(containers.iter().filter_map(|it| self.in_container(it)));
                }
                "FluxInstance" => answers.push(self.in_instance(spec)),
                _ => {}
            }
        }
        answers.first().copied().flatten().filter(|first| answers.iter().all(|it| *it == Some(*first)))
    }

    /// None if the container runs something else.
    fn in_container(&self, container: &Value) -> Option<Option<bool>> {
        let image = container["image"].str().split('@').next()?.rsplit('/').next()?;
        let (name, tag) = image.split_once(':').unwrap_or((image, ""));
        let flags = container["args"].items().iter().map(Value::str);
        (name == self.controller).then(|| self.by_gate(flags).or(is_at_least(tag, self.since)))
    }

    fn in_instance(&self, spec: &Value) -> Option<bool> {
        let is_for_controller = |patch: &&Value| {
            let name = patch["target"]["name"].as_str().unwrap_or(self.controller);
            Regex::new(&format!("^(?:{name})$")).is_ok_and(|it| it.is_match(self.controller))
        };
        let patches = spec.at(&Path::of("kustomize.patches")).items().iter().filter(is_for_controller);
        let lines = patches.flat_map(|it| it["patch"].str().lines());
        self.by_gate(lines.filter(|line| !line.trim_start().starts_with('#')))
            .or(is_at_least(spec["distribution"]["version"].str(), self.since_flux))
    }

    /// What the last of `flags` that sets the gate says.
    fn by_gate<'a>(&self, flags: impl Iterator<Item = &'a str>) -> Option<bool> {
        let start = format!("{}=", self.gate);
        let (_, value) = flags.filter_map(|flag| flag.rsplit_once(&start)).last()?;
        Some(value.to_lowercase().starts_with(self.gate_when_on))
    }
}

/// None for a range such as `2.x`, which leaves the minor version open.
fn is_at_least(version: &str, least: [u64; 2]) -> Option<bool> {
    let mut numbers = version.trim_start_matches(['v', '~', '=']).split('.').map(|it| it.parse::<u64>().ok());
    Some([numbers.next()??, numbers.next()??] >= least)
}
