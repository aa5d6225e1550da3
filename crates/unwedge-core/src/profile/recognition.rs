//! Which containers run a known program: by their image, or by what else the manifest shows.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::image::{ImageName, Likeness, has_words};
use super::{Profiles, ProgramEntry, ProgramProfile, Version};
use crate::model::{Container, Controller, Object, PodTemplate};
use crate::value::{Text, Value};

/// The labels by which a workload says what it is.
const NAMING_LABELS: [&str; 5] =
    ["app", "k8s-app", "name", "app.kubernetes.io/name", "app.kubernetes.io/part-of"];

/// A container runs the program if it has one of the images, all of the variables, or one of the signs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    /// Ends of the upstream image's path, without tag or digest. A mirror's names for them are recognised too.
    pub images: Vec<Text>,
    /// Names of environment variables.
    pub env: Vec<Text>,
    /// What gives the program away whatever its image is called.
    pub signs: Vec<Sign>,
    /// Whether it runs as a Job. If not, no Job is taken for it.
    pub job: bool,
}

/// Things that together show a program. All of them have to hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Sign {
    /// Labels of the pod.
    pub labels: BTreeMap<Text, Text>,
    /// Environment variables of the container, as `NAME` or `NAME=VALUE`.
    pub env: Vec<Text>,
    /// Texts, each of which is part of its command or of an argument.
    pub args: Vec<Text>,
    /// Resources that a ClusterRole lets it create by name, as `plural.group`.
    pub may_create: Vec<Text>,
}

/// Says which program an image runs.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownImage {
    /// The end of its path, or a whole reference with tag or digest.
    pub image: Text,
    /// The name of the program's profile.
    pub program: Text,
    /// The program's version, in place of what tag and labels say.
    pub version: Option<Version>,
}

/// What recognition can see of a workload.
pub(crate) struct Candidate<'a> {
    pub object: &'a Object,
    pub template: &'a PodTemplate,
    /// Whether it may create a resource, given as `plural.group`.
    pub may_create: &'a dyn Fn(&str) -> bool,
}

/// A profile, and the container that runs its program.
pub(crate) struct Recognised<'a> {
    pub profile: &'a Arc<ProgramProfile>,
    pub container: usize,
    /// The version that the user states.
    pub version: Option<i64>,
}

impl Profiles {
    /// The programs in a workload, each with the main container among those that run it.
    pub(crate) fn matching(&self, candidate: &Candidate<'_>) -> Vec<Recognised<'_>> {
        let shown: Vec<(&Value, ImageName<'_>, Option<&KnownImage>)> = (candidate
            .template
            .containers()
            .iter())
        .map(|container| {
            let (reference, image) = (container["image"].str(), ImageName::new(container["image"].str()));
            let stated = self.images.iter().find(|it| it.image == reference);
            (container, image, stated.or_else(|| self.images.iter().find(|it| image.ends_in(&it.image))))
        })
        .collect();
        let is_job = candidate.template.controller == Controller::Job;
        let each = self.programs.iter().filter(|entry| entry.matches.job == is_job).filter_map(|entry| {
            let runs_it = |it: &Container<'_>| match &shown[it.position] {
                (container, _, Some(stated)) => {
                    self.is_part_of(entry, &stated.program) || entry.matches.has_env(container)
                }
                (container, image, None) => entry.matches.fits(candidate, container, image),
            };
            // A sign of labels alone would also fit a sidecar.
            let shows_it = |it: &Container<'_>| {
                shown[it.position].2.is_none()
                    && entry.matches.signs.iter().any(|sign| sign.shows(candidate, it.body))
            };
            let (template, name) = (candidate.template, &candidate.object.id.name);
            let main =
                template.main_container(name, runs_it).or_else(|| template.main_container(name, shows_it));
            let container = main?.position;
            let version = shown[container].2.and_then(|stated| stated.version).map(|version| version.0);
            Some(Recognised { profile: entry.profile(), container, version })
        });
        each.collect()
    }

    /// Several profiles may each describe a part of what one image does.
    fn is_part_of(&self, entry: &ProgramEntry, program: &str) -> bool {
        let mut images =
            self.programs.iter().filter(|it| it.name == program).flat_map(|it| &it.matches.images);
        entry.name == program || images.any(|image| entry.matches.images.contains(image))
    }
}

impl Match {
    fn fits(&self, candidate: &Candidate<'_>, container: &Value, image: &ImageName<'_>) -> bool {
        let is_like = |known: &Text| match image.likeness(known) {
            Likeness::None => false,
            Likeness::Same => true,
            Likeness::IfCalled(name) => {
                let values = candidate.template.labels().entries().iter().map(|(_, value)| value.str());
                candidate.names(container).chain(values).any(|it| it == name)
            }
            Likeness::IfOwnedBy(owner) => candidate.names(container).any(|it| has_words(it, owner)),
        };
        self.images.iter().any(is_like) || self.has_env(container)
    }

    fn has_env(&self, container: &Value) -> bool {
        !self.env.is_empty() && self.env.iter().all(|wanted| is_set(container, wanted))
    }
}

impl Sign {
    fn shows(&self, candidate: &Candidate<'_>, container: &Value) -> bool {
        let Self { labels, env, args, may_create } = self;
        let is_given = |part: &Text| {
            let mut given = container["command"].items().iter().chain(container["args"].items());
            given.any(|argument| argument.str().contains(part.as_str()))
        };
        !(labels.is_empty() && env.is_empty() && args.is_empty() && may_create.is_empty())
            && labels.iter().all(|(key, value)| candidate.template.labels()[key].as_str() == Some(value))
            && env.iter().all(|wanted| is_set(container, wanted))
            && args.iter().all(is_given)
            && may_create.iter().all(|resource| (candidate.may_create)(resource))
    }
}

impl Candidate<'_> {
    fn names<'a>(&'a self, container: &'a Value) -> impl Iterator<Item = &'a str> {
        let labelled = NAMING_LABELS.iter().map(|key| self.template.labels()[key].str());
        [self.object.id.name.as_str(), container["name"].str()].into_iter().chain(labelled)
    }
}

fn is_set(container: &Value, wanted: &str) -> bool {
    let (name, value) = wanted.split_once('=').map_or((wanted, None), |(name, value)| (name, Some(value)));
    let mut variables = container["env"].items().iter();
    variables.any(|it| it["name"].str() == name && value.is_none_or(|value| it["value"].str() == value))
}
