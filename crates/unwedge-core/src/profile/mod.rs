//! Knowledge as data: what programs do at run time, what operators make of resources, and what platforms run and inject.
//!
//! A profile states facts. Only the recovery graph draws a verdict from them.

mod container;
mod entry;
mod facts;
mod format;
pub mod health;
mod image;
mod machinery;
mod platform;
mod program;
mod recognition;
mod release;
mod request;
mod resource;
mod template;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use facts::{Conversions, Integrations, Rewrite};
pub use format::{Builder, Capability, Effect, Integration, ProgramProfile, Read, Setting, StartupWrite};
pub(crate) use image::{upstream_name, version_text};
pub use machinery::{
    ApiAccess, Machinery, MetadataField, NeededProgram, NodeFacts, NodeGroup, OptOut, ProxyFacts, Quorum,
    StorageFacts, StorageRole,
};
pub use platform::{Enforcer, PlatformProfile, PodSecurityDefaults, PodSecurityLevel, Routing};
pub use program::{ProfileError, Program};
pub(crate) use program::{Surroundings, sketch};
pub(crate) use recognition::Candidate;
pub use recognition::{KnownImage, Match};
pub use release::Version;
pub(crate) use request::Request;
pub use resource::{
    Namespaces, Operator, Reach, RelatedKinds, ResourceMatch, ResourceProfile, RouteFacts, ScaleFacts,
    SecretFacts, StoreReference, VolumeFacts,
};
pub(crate) use template::literal;

use self::entry::Entry;
use crate::model::ObjectId;
use crate::value::{FieldError, Path, Value, yaml};

/// The `apiVersion` of profiles, and of every other file format that unwedge defines.
pub const API_VERSION: &str = "unwedge/v1";

const BUILT_IN: &[&str] = &[
    include_str!("../../profiles/platforms.yaml"),
    include_str!("../../profiles/infrastructure.yaml"),
    include_str!("../../profiles/knative.yaml"),
    include_str!("../../profiles/schedulers.yaml"),
    include_str!("../../profiles/policy-engines.yaml"),
    include_str!("../../profiles/operators.yaml"),
    include_str!("../../profiles/add-ons.yaml"),
    include_str!("../../profiles/registrars.yaml"),
    include_str!("../../profiles/network-plugins.yaml"),
    include_str!("../../profiles/nodes.yaml"),
    include_str!("../../profiles/meshes.yaml"),
    include_str!("../../profiles/routes.yaml"),
    include_str!("../../profiles/secrets.yaml"),
    include_str!("../../profiles/secret-makers.yaml"),
    include_str!("../../profiles/certificates.yaml"),
    include_str!("../../profiles/storage.yaml"),
    include_str!("../../profiles/quorums.yaml"),
    include_str!("../../profiles/custom-resources.yaml"),
];

type ProgramEntry = Entry<Match, ProgramProfile>;
type ResourceEntry = Entry<ResourceMatch, ResourceProfile>;

/// One document of a profile file.
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[schemars(title = "unwedge profile")]
pub enum Profile {
    /// Describes a program.
    Program(Box<ProgramProfile>),
    /// Describes a kind of object.
    Resource(Box<ResourceProfile>),
    /// Describes a platform.
    Platform(Box<PlatformProfile>),
}

/// The profiles in force.
#[derive(Clone, Debug, Default)]
pub struct Profiles {
    programs: Vec<Arc<ProgramEntry>>,
    resources: Vec<Arc<ResourceEntry>>,
    images: Vec<KnownImage>,
    /// For a workload that could run any of several releases, the one to take.
    assumed_versions: BTreeMap<ObjectId, i64>,
    /// Those of platforms.
    pub platforms: Vec<Arc<PlatformProfile>>,
}

impl Profiles {
    /// The profiles that ship with unwedge.
    pub fn built_in() -> Self {
        static PARSED: LazyLock<Profiles> = LazyLock::new(|| {
            let mut profiles = Profiles::default();
            for text in BUILT_IN.iter().flat_map(|file| file.split("\n---\n")) {
                if text.contains("\nkind: ProgramProfile\n") {
                    profiles.programs.push(Entry::built_in(text).into());
                } else if text.contains("\nkind: ResourceProfile\n") {
                    profiles.resources.push(Entry::built_in(text).into());
                } else {
                    let document = yaml::parse(text).expect("built-in profiles are YAML");
                    profiles.insert(read(&document).expect("built-in profiles are valid"));
                }
            }
            profiles
        });
        PARSED.clone()
    }

    /// Adds a user's profile, in place of one with the same name.
    pub fn add(&mut self, document: &Value) -> Result<(), FieldError> {
        let profile = read(document)?;
        template::check(document, &Path::default())?;
        if let Profile::Platform(platform) = &profile {
            platform.check()?;
        }
        self.insert(profile);
        Ok(())
    }

    /// Those of programs.
    pub fn programs(&self) -> impl Iterator<Item = &Arc<ProgramProfile>> {
        self.programs.iter().map(|entry| entry.profile())
    }

    /// Those of resources whose `match` passes `test`.
    pub fn resources(
        &self,
        test: impl Fn(&ResourceMatch) -> bool,
    ) -> impl Iterator<Item = &Arc<ResourceProfile>> {
        self.resources.iter().filter(move |entry| test(&entry.matches)).map(|entry| entry.profile())
    }

    /// Whether a program's profile has this name.
    pub fn has_program(&self, name: &str) -> bool {
        self.programs.iter().any(|entry| entry.name == name)
    }

    /// Has an image count as one program, whatever else it looks like.
    pub fn add_image(&mut self, known: KnownImage) -> Result<(), String> {
        if !self.has_program(&known.program) {
            let names: Vec<&str> = self.programs.iter().map(|entry| entry.name.as_str()).collect();
            return Err(format!("no profile is called {:?}; there are {}", known.program, names.join(", ")));
        }
        self.images.push(known);
        Ok(())
    }

    pub(crate) fn assume(&mut self, workload: &ObjectId, version: i64) {
        self.assumed_versions.insert(workload.clone(), version);
    }

    pub(crate) fn assumed_version(&self, workload: &ObjectId) -> Option<i64> {
        self.assumed_versions.get(workload).copied()
    }

    fn insert(&mut self, profile: Profile) {
        match profile {
            Profile::Program(program) => {
                self.programs.retain(|other| other.name != program.name);
                self.programs.push(
                    Entry::parsed(program.name.clone(), program.matches.clone(), program.into()).into(),
                );
            }
            Profile::Resource(resource) => {
                self.resources.retain(|other| other.name != resource.name);
                self.resources.push(
                    Entry::parsed(resource.name.clone(), resource.matches.clone(), resource.into()).into(),
                );
            }
            Profile::Platform(platform) => {
                self.platforms.retain(|other| other.name != platform.name);
                self.platforms.push(platform.into());
            }
        }
    }

    /// The platform of this name, or a message that lists the names.
    pub fn platform(&self, name: &str) -> Result<Arc<PlatformProfile>, String> {
        self.platforms.iter().find(|platform| platform.name == name).cloned().ok_or_else(|| {
            let names: Vec<&str> = self.platforms.iter().map(|platform| platform.name.as_str()).collect();
            format!("no platform is called {name:?}; there are {}", names.join(", "))
        })
    }
}

fn read(document: &Value) -> Result<Profile, FieldError> {
    if document["apiVersion"].str() != API_VERSION {
        return Err(FieldError::new(Path::of("apiVersion"), format!("this release reads {API_VERSION}")));
    }
    match document["kind"].str() {
        "ProgramProfile" => document.parse().map(Profile::Program),
        "ResourceProfile" => document.parse().map(Profile::Resource),
        "PlatformProfile" => document.parse().map(Profile::Platform),
        _ => Err(FieldError::new(
            Path::of("kind"),
            "expected ProgramProfile, ResourceProfile or PlatformProfile",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_profiles_pass_the_checks_that_users_profiles_get() {
        for text in BUILT_IN {
            for (document, _) in yaml::documents(text, yaml::Detail::Whole).unwrap() {
                Profiles::default()
                    .add(&document)
                    .unwrap_or_else(|error| panic!("{}: {error}", document["name"].str()));
            }
        }
        let profiles = Profiles::built_in();
        for entry in &profiles.programs {
            assert_eq!(profiles.programs.iter().filter(|it| it.name == entry.profile().name).count(), 1);
        }
    }
}
