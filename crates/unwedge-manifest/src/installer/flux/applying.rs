//! What Flux does with an object once it is rendered.

use unwedge_core::map;
use unwedge_core::model::Document;
use unwedge_core::value::Value;

use crate::source::Rendering;
use crate::unread::Obstacle;
use crate::unread::documents::group_and_kind;

/// What the keys of the labels have in common by which Flux names an object's Kustomization or HelmRelease.
pub(crate) const OWNER_LABELS: &str = ".toolkit.fluxcd.io/name";
const KUSTOMIZE: &str = "kustomize.toolkit.fluxcd.io";
const HELM: &str = "helm.toolkit.fluxcd.io";

/// An object that a Kustomization or a HelmRelease has rendered.
pub(crate) struct Applied<'a> {
    owner: &'a Document,
    /// The owner's API group.
    group: &'static str,
    body: &'a Value,
    /// False for a chart's `crds`, which pass no post-renderer.
    takes_common_metadata: bool,
}

impl<'a> Applied<'a> {
    /// None if Flux is not the owner, or leaves the object as it is.
    pub fn of(body: &'a Value, owner: &'a Document, rendering: &Rendering) -> Option<Self> {
        match (group_and_kind(&owner.body), rendering) {
            ((KUSTOMIZE, _), _) => Some(Self { owner, group: KUSTOMIZE, body, takes_common_metadata: true }),
            ((HELM, _), Rendering::Template { name, release, .. }) => {
                let is_hook = !body["metadata"]["annotations"]["helm.sh/hook"].is_null();
                let applied =
                    Self { owner, group: HELM, body, takes_common_metadata: name.contains("/templates/") };
                (!is_hook || release.release.post_renders_hooks).then_some(applied)
            }
            _ => None,
        }
    }

    pub fn common_annotations(&self) -> Value {
        let common = &self.owner.body["spec"]["commonMetadata"]["annotations"];
        if self.takes_common_metadata { common.clone() } else { Value::Null }
    }

    pub fn owner_labels(&self) -> Value {
        let (metadata, group) = (&self.owner.body["metadata"], self.group);
        map! {}
            .with(&format!("{group}/name"), &metadata["name"])
            .with(&format!("{group}/namespace"), metadata["namespace"].or(&self.owner.default_namespace))
    }

    /// Why the object may not get into the cluster as it is rendered.
    ///
    /// <https://github.com/fluxcd/kustomize-controller/blob/main/internal/controller/kustomization_controller.go>
    pub fn obstacle(&self) -> Option<Obstacle> {
        if self.group != KUSTOMIZE {
            return None;
        }
        let (metadata, (group, kind)) = (&self.body["metadata"], group_and_kind(self.body));
        let says = |key: &str, value: &str| {
            let key = format!("{KUSTOMIZE}/{key}");
            [&metadata["labels"], &metadata["annotations"], &self.common_annotations()]
                .iter()
                .any(|it| it[key.as_str()].str().eq_ignore_ascii_case(value))
        };
        let name = metadata["name"].str();
        let is_encrypted = (group, kind) == ("", "Secret") && !self.body["sops"].is_null();
        if is_encrypted && self.owner.body["spec"]["decryption"].is_null() && !says("decrypt", "disabled") {
            let detail =
                format!("Secret {name} is encrypted and it has no `decryption`, so Flux applies nothing");
            return Some(Obstacle::values(detail).of_a_part());
        }
        if !says("reconcile", "disabled") && !says("ssa", "Ignore") {
            return None;
        }
        let detail =
            format!("{kind} {name} tells Flux not to apply it, so the cluster may lack it or hold another");
        Some(Obstacle {
            kinds: Some(vec![(group.into(), kind.into())]),
            ..Obstacle::unsupported(detail).of_a_part()
        })
    }
}
