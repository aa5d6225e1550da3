//! Works out what a profile says about one installation of its program.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::container;
use super::format::{Facts, Read};
use super::template::{fill, holds};
use super::{Capability, Integration, ProgramProfile, Setting, StartupWrite};
use crate::cel::{Bindings, Expression};
use crate::map;
use crate::model::{Document, Object, ObjectId, Origin};
use crate::value::{Text, Value};

/// A profile that could not be applied to a workload, often because the program's own settings are broken.
#[derive(Clone, Debug, thiserror::Error)]
#[error("profile {profile} cannot be applied to {workload:#}: {reason}")]
pub struct ProfileError {
    /// The profile's name.
    pub profile: Text,
    /// The workload that it matched.
    pub workload: Box<ObjectId>,
    /// What went wrong.
    pub reason: String,
}

/// A program's integrations, and which of them this installation switches on.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Integrations {
    /// Those that its settings name.
    pub enabled: Vec<Text>,
    /// All that the profile knows. A webhook in none of them is always needed.
    pub known: Vec<Integration>,
}

/// An overwrite of shipped webhooks, not yet filled in.
#[derive(Clone, Debug)]
pub struct Rewrite {
    when: Value,
    set: Value,
}

/// One installation of a program.
#[derive(Clone, Debug)]
pub struct Program {
    /// The profile that describes it.
    pub profile: Arc<ProgramProfile>,
    /// Which of the workload's containers runs it.
    pub container: usize,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
    /// What it needs from the cluster.
    pub needs_capabilities: Vec<Capability>,
    /// Objects without which it does not start.
    pub needs: Vec<ObjectId>,
    /// Objects without which it might not start.
    pub may_need: Vec<ObjectId>,
    /// Services that must answer before it starts.
    pub needs_services: Vec<ObjectId>,
    /// Writes without which it does not start.
    pub writes: Vec<StartupWrite>,
    /// Labels that it puts on its own pod.
    pub pod_labels: Value,
    /// The Secret into which it issues its own certificate.
    pub certificate_secret: Option<ObjectId>,
    /// Objects that it creates or overwrites.
    pub registers: Vec<Arc<Object>>,
    /// What it overwrites in shipped webhooks.
    pub rewrites: Vec<Rewrite>,
    /// Whether it undoes edits while it runs.
    pub reverts_edits: bool,
    /// Its settings that change its webhooks.
    pub settings: Vec<Setting>,
    /// Its integrations.
    pub integrations: Option<Integrations>,
    /// The objects that it read by name, which a snapshot must keep whole.
    pub read: Vec<ObjectId>,
    bindings: Bindings,
}

/// What a profile can see of the input.
pub(crate) struct Surroundings<'a> {
    pub workload: &'a Object,
    /// Names of all the profiles that match the workload.
    pub profiles: Value,
    /// The webhooks of the input that call the workload, each with its `configuration`'s name.
    pub shipped: Value,
    pub of_kind: &'a dyn Fn(&str, &str) -> Vec<&'a Object>,
}

impl Program {
    pub(crate) fn new(
        profile: &Arc<ProgramProfile>,
        (position, container): (usize, &Value),
        around: &Surroundings<'_>,
    ) -> Result<Self, ProfileError> {
        let bindings = container::variables(container, &around.workload.id.namespace)
            .with("profiles", &around.profiles)
            .with("shipped", &around.shipped);
        let mut program = Self {
            profile: profile.clone(),
            container: position,
            provides: Vec::new(),
            needs_capabilities: Vec::new(),
            needs: Vec::new(),
            may_need: Vec::new(),
            needs_services: Vec::new(),
            writes: Vec::new(),
            pod_labels: Value::Null,
            certificate_secret: None,
            registers: Vec::new(),
            rewrites: Vec::new(),
            reverts_edits: false,
            settings: Vec::new(),
            integrations: None,
            read: Vec::new(),
            bindings,
        };
        let failed = |reason| ProfileError {
            profile: profile.name.clone(),
            workload: around.workload.id.clone().into(),
            reason,
        };
        profile.reads.iter().try_for_each(|read| program.read(read, around)).map_err(failed)?;
        for (name, template) in profile.variables.entries() {
            let value = fill(template, &program.bindings).map_err(failed)?;
            program.bindings.bind(name, Ok(value));
        }
        profile
            .facts
            .iter()
            .try_for_each(|facts| program.learn(facts, &around.workload.id))
            .map_err(failed)?;
        Ok(program)
    }

    fn read(&mut self, read: &Read, around: &Surroundings<'_>) -> Result<(), String> {
        let mut objects = (around.of_kind)(&read.group, &read.kind);
        objects
            .retain(|object| !read.group.is_empty() || object.id.namespace == around.workload.id.namespace);
        let value = match fill(&read.name, &self.bindings)? {
            Value::Null => objects.iter().map(|object| &object.body).collect(),
            name => {
                let found = objects.iter().find(|object| object.id.name == name.str());
                self.read.extend(found.map(|object| object.id.clone()));
                found.map_or(map! {}, |object| object.body.clone())
            }
        };
        self.bindings.bind(&read.variable, Ok(value));
        Ok(())
    }

    fn filled<T: DeserializeOwned + Default>(&self, field: &str, template: &Value) -> Result<T, String> {
        let value = fill(template, &self.bindings)?;
        value.parse::<Option<T>>().map(Option::unwrap_or_default).map_err(|error| format!("{field}: {error}"))
    }

    fn objects(&self, field: &str, template: &Value, namespace: &str) -> Result<Vec<ObjectId>, String> {
        let local = |name: &String| name.parse().map(|id| ObjectId { namespace: namespace.into(), ..id });
        self.filled::<Vec<String>>(field, template)?.iter().map(local).collect()
    }

    fn learn(&mut self, facts: &Facts, workload: &ObjectId) -> Result<(), String> {
        if !holds(&facts.when, &self.bindings)? {
            return Ok(());
        }
        let namespace = &workload.namespace;
        self.provides.extend(self.filled::<Vec<Capability>>("provides", &facts.provides)?);
        self.needs_capabilities
            .extend(self.filled::<Vec<Capability>>("needsCapabilities", &facts.needs_capabilities)?);
        self.needs.extend(self.objects("needs", &facts.needs, namespace)?);
        self.may_need.extend(self.objects("mayNeed", &facts.may_need, namespace)?);
        let services: Vec<Text> = self.filled("needsServices", &facts.needs_services)?;
        self.needs_services.extend(services.iter().map(|name| ObjectId::of("Service", namespace, name)));
        self.writes.extend(self.filled::<Vec<StartupWrite>>("writes", &facts.writes)?);
        self.settings.extend(self.filled::<Vec<Setting>>("settings", &facts.settings)?);
        self.reverts_edits |= self.filled::<bool>("revertsEdits", &facts.reverts_edits)?;
        self.rewrites
            .extend(facts.rewrites.iter().map(|it| Rewrite { when: it.when.clone(), set: it.set.clone() }));
        if let labels @ Value::Map(_) = fill(&facts.pod_labels, &self.bindings)? {
            self.pod_labels = self.pod_labels.merged(&labels);
        }
        if let Some(name) = self.filled::<Option<Text>>("certificateSecret", &facts.certificate_secret)? {
            self.certificate_secret = Some(ObjectId::of("Secret", namespace, &name));
        }
        if let Some(integrations) = self.filled("integrations", &facts.integrations)? {
            self.integrations = Some(integrations);
        }
        for body in fill(&facts.registers, &self.bindings)?.items() {
            let origin = Origin::Program { profile: self.profile.name.clone(), workload: workload.clone() };
            let object =
                Object::new(Document { body: body.clone(), origin, default_namespace: namespace.clone() });
            self.registers.push(Arc::new(object.map_err(|invalid| format!("it would register {invalid}"))?));
        }
        Ok(())
    }

    /// A shipped webhook as the running program leaves it.
    pub(crate) fn rewritten(&self, webhook: &Value, configuration: &Value) -> Result<Value, String> {
        let bindings = self.bindings.clone().with("webhook", webhook).with("configuration", configuration);
        self.rewrites.iter().try_fold(webhook.clone(), |webhook, rewrite| {
            Ok(if holds(&rewrite.when, &bindings)? {
                webhook.merged(&fill(&rewrite.set, &bindings)?)
            } else {
                webhook
            })
        })
    }

    /// The value to give a setting, with `argument` bound to the variable that its effect names.
    pub fn setting_value(&self, setting: &Setting, variable: &str, argument: Value) -> Option<Text> {
        let expression = Expression::parse(setting.value.as_ref()?).ok()?;
        expression.evaluate(&self.bindings.clone().with(variable, argument)).ok()?.as_str().map(Text::from)
    }
}

impl Integrations {
    /// `names`, and all that they bring along.
    pub fn with_required(&self, names: &[Text]) -> Vec<Text> {
        let mut all: indexmap::IndexSet<Text> = names.iter().cloned().collect();
        let mut done = 0;
        while let Some(name) = all.get_index(done).cloned() {
            all.extend(
                self.known.iter().filter(|it| it.name == name).flat_map(|it| it.requires.iter().cloned()),
            );
            done += 1;
        }
        all.into_iter().collect()
    }

    /// The integration that a webhook serves, and whether it is on.
    pub fn of_webhook(&self, webhook: &str) -> Option<(&Integration, bool)> {
        let integration = self.known.iter().find(|it| it.webhooks.iter().any(|name| name == webhook))?;
        Some((integration, self.with_required(&self.enabled).contains(&integration.name)))
    }
}
