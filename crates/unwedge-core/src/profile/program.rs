//! Works out what a profile says about one installation of its program.

use std::sync::Arc;

use super::facts::{Conversions, Facts, Reference};
use super::image::ImageName;
use super::recognition::Recognised;
use super::template::fill;
use super::{
    Capability, Integrations, Machinery, ProgramProfile, ProxyFacts, Read, Rewrite, Setting, StartupWrite,
};
use super::{container, release};
use crate::cel::{Bindings, Expression};
use crate::map;
use crate::model::{CustomResourceDefinition, Document, Object, ObjectId, Origin, PodTemplate, resources};
use crate::value::{Text, Value};

/// A profile that could not be applied to a workload, often because the program's own settings are broken.
#[derive(Clone, Debug, thiserror::Error)]
#[error("profile {profile} cannot be applied to {workload:#}: {reason}")]
pub struct ProfileError {
    /// The profile's name.
    pub profile: Text,
    /// The workload or the resource that it matched.
    pub workload: Box<ObjectId>,
    /// What went wrong.
    pub reason: String,
}

/// One installation of a program.
#[derive(Clone, Debug)]
pub struct Program {
    /// The profile that describes it.
    pub profile: Arc<ProgramProfile>,
    /// Which of the workload's containers runs it.
    pub container: usize,
    /// The version that it is taken to have, with 1.6.3 as 1006003; 0 if nothing is known.
    pub version: i64,
    /// The releases that it could be, newest first. There are several if image and labels do not say.
    pub possible_versions: Vec<i64>,
    /// What the cluster gets from it.
    pub provides: Vec<Capability>,
    /// What it needs from the cluster.
    pub needs_capabilities: Vec<Capability>,
    /// Objects without which it does not start.
    pub needs: Vec<ObjectId>,
    /// Those of them that it creates as it starts, if they are absent.
    pub creates: Vec<ObjectId>,
    /// Objects without which it might not start.
    pub may_need: Vec<ObjectId>,
    /// The addresses of Services that must answer before it starts.
    pub needs_services: Vec<Text>,
    /// Writes without which it does not start.
    pub writes: Vec<StartupWrite>,
    /// Writes without which it runs, but provides nothing.
    pub writes_to_provide: Vec<StartupWrite>,
    /// Labels that it puts on its own pod.
    pub pod_labels: Value,
    /// The Secret into which it issues a serving certificate.
    pub certificate_secret: Option<ObjectId>,
    /// Objects that it creates or overwrites.
    pub registers: Vec<Arc<Object>>,
    /// What it overwrites in shipped webhooks.
    pub rewrites: Vec<Rewrite>,
    /// The conversion webhooks that it points at itself.
    pub converts: Option<Conversions>,
    /// Whether it undoes edits while it runs.
    pub reverts_edits: bool,
    /// Its settings that change its webhooks.
    pub settings: Vec<Setting>,
    /// Its integrations.
    pub integrations: Option<Integrations>,
    /// What it does for others.
    pub machinery: Machinery,
    /// The objects of the core group that it asks for by name. One with no namespace may be in any.
    pub read: Vec<ObjectId>,
    /// Whether its workload and all that it read come from a server, which so shows what it makes of them.
    pub is_as_observed: bool,
    bindings: Bindings,
}

/// What a profile can see of the input.
pub(crate) struct Surroundings<'a> {
    pub workload: &'a Object,
    pub template: &'a PodTemplate,
    /// Names of all the profiles that match the workload.
    pub profiles: Value,
    /// The webhooks of the input that call the workload, each with its `configuration`'s name.
    pub shipped: Value,
    pub of_kind: &'a dyn Fn(&str, &str) -> Vec<&'a Object>,
    pub definitions: Vec<&'a CustomResourceDefinition>,
    /// Which of several possible versions to take, in place of the newest.
    pub assumed_version: Option<i64>,
}

impl Program {
    pub(crate) fn new(found: &Recognised<'_>, around: &Surroundings<'_>) -> Result<Self, String> {
        let (profile, container) = (found.profile, &around.template.containers()[found.container]);
        let image = ImageName::new(container["image"].str());
        let bindings = container::variables(container, around.template, &around.workload.id.namespace)
            .with("version", found.version.or(image.version()).unwrap_or(0))
            .with("profiles", &around.profiles)
            .with("shipped", &around.shipped);
        let mut program = Self {
            profile: profile.clone(),
            container: found.container,
            version: 0,
            possible_versions: Vec::new(),
            provides: Vec::new(),
            needs_capabilities: Vec::new(),
            needs: Vec::new(),
            creates: Vec::new(),
            may_need: Vec::new(),
            needs_services: Vec::new(),
            writes: Vec::new(),
            writes_to_provide: Vec::new(),
            pod_labels: Value::Null,
            certificate_secret: None,
            registers: Vec::new(),
            rewrites: Vec::new(),
            converts: None,
            reverts_edits: false,
            settings: Vec::new(),
            integrations: None,
            machinery: Machinery::default(),
            read: Vec::new(),
            is_as_observed: around.workload.is_from_server(),
            bindings,
        };
        profile.reads.iter().try_for_each(|read| program.read(read, around))?;
        let labels = [around.template.labels(), around.workload.labels()];
        let possible = match found.version {
            Some(stated) => vec![stated],
            None => release::possible_versions(profile, &image, labels, &program.bindings)?,
        };
        program.take_version(possible, around.assumed_version);
        for (name, template) in profile.variables.entries() {
            let value = fill(template, &program.bindings)?;
            program.bindings.bind(name, Ok(value));
        }
        profile.facts.iter().try_for_each(|facts| program.learn(facts, around))?;
        Ok(program)
    }

    fn take_version(&mut self, possible: Vec<i64>, assumed: Option<i64>) {
        let assumed = assumed.filter(|version| possible.contains(version));
        self.version = assumed.or(possible.first().copied()).unwrap_or(0);
        self.bindings.bind("version", Ok(self.version.into()));
        self.bindings.bind("oldestVersion", Ok(possible.last().copied().unwrap_or(0).into()));
        self.possible_versions = possible;
    }

    fn read(&mut self, read: &Read, around: &Surroundings<'_>) -> Result<(), String> {
        let mut objects = (around.of_kind)(&read.group, &read.kind);
        let is_local = read.group.is_empty() && !read.any_namespace;
        objects.retain(|object| !is_local || object.id.namespace == around.workload.id.namespace);
        let stored = |object: &&Object| object.as_stored();
        let value = match read.name.filled("name", &self.bindings)? {
            None => {
                self.is_as_observed &= objects.iter().all(|object| object.is_from_server());
                objects.iter().map(stored).collect()
            }
            Some(name) => {
                let found = objects.iter().find(|object| object.id.name == name);
                self.is_as_observed &= found.is_none_or(|object| object.is_from_server());
                if read.group.is_empty() && !name.is_empty() {
                    let namespace = if is_local { around.workload.id.namespace.as_str() } else { "" };
                    self.read.push(ObjectId::of(&read.kind, namespace, &name));
                }
                found.map_or(map! {}, stored)
            }
        };
        self.bindings.bind(&read.variable, Ok(value));
        Ok(())
    }

    fn learn(&mut self, facts: &Facts, around: &Surroundings<'_>) -> Result<(), String> {
        let (bindings, namespace) = (&self.bindings, &around.workload.id.namespace);
        if !facts.when.holds(bindings)? {
            return Ok(());
        }
        let placed = |references: Vec<Reference>| references.into_iter().map(|it| around.place(it.0));
        self.provides.extend(facts.provides.items("provides", bindings)?);
        self.needs_capabilities.extend(facts.needs_capabilities.items("needsCapabilities", bindings)?);
        let created: Vec<ObjectId> = placed(facts.creates.items("creates", bindings)?).collect();
        self.needs.extend(placed(facts.needs.items("needs", bindings)?).chain(created.clone()));
        self.creates.extend(created);
        self.may_need.extend(placed(facts.may_need.items("mayNeed", bindings)?));
        self.needs_services.extend(facts.needs_services.items("needsServices", bindings)?);
        self.machinery.learn(facts, bindings)?;
        self.writes.extend(facts.writes.items("writes", bindings)?);
        self.writes_to_provide.extend(facts.writes_to_provide.items("writesToProvide", bindings)?);
        self.settings.extend(facts.settings.items("settings", bindings)?);
        self.reverts_edits |= facts.reverts_edits.filled("revertsEdits", bindings)? == Some(true);
        self.rewrites.extend(facts.rewrites.iter().cloned());
        if let Some(labels) = facts.pod_labels.filled("podLabels", bindings)? {
            self.pod_labels = self.pod_labels.merged(&Value::from(&labels));
        }
        if let Some(name) = facts.certificate_secret.filled("certificateSecret", bindings)? {
            self.certificate_secret = Some(ObjectId::of("Secret", namespace, &name));
        }
        if let Some(conversions) = facts.converts.filled("converts", bindings)? {
            self.converts = Some(conversions);
        }
        if let Some(integrations) = facts.integrations.filled("integrations", bindings)? {
            self.integrations = Some(integrations);
        }
        fill(&facts.registers.written, bindings)?.items().iter().try_for_each(|it| self.register(it, around))
    }

    /// Adds an object to those that it creates or overwrites.
    pub(crate) fn register(&mut self, body: &Value, around: &Surroundings<'_>) -> Result<(), String> {
        let workload = &around.workload.id;
        let origin = Origin::Program {
            profile: self.profile.name.clone(),
            workload: Some(workload.clone()),
            request: None,
        };
        self.registers.push(sketch(body, origin, &workload.namespace, &around.definitions)?);
        Ok(())
    }

    /// Whether its webhook adds a proxy or an agent to pods.
    pub(crate) fn injects(&self) -> bool {
        self.machinery.proxy.as_ref().is_some_and(|proxy| proxy.written["injected"] == true.into())
    }

    /// The proxy that it gives the pod which `target` describes, if it gives that one any.
    pub(crate) fn proxy_for(&self, target: &Value) -> Result<Option<ProxyFacts>, String> {
        let Some(proxy) = &self.machinery.proxy else { return Ok(None) };
        let bindings = self.bindings.clone().with("target", target);
        if fill(&proxy.written["when"], &bindings)? != Value::Bool(true) {
            return Ok(None);
        }
        proxy.filled("proxy", &bindings)
    }

    /// One of its profile's variables; null if there is none of that name.
    pub(crate) fn variable(&self, name: &str) -> Value {
        Expression::parse(name).ok().and_then(|it| it.evaluate(&self.bindings).ok()).unwrap_or_default()
    }

    /// Whether it makes `configuration`, whose webhooks call it. What it made of policies that are not in the input counts.
    pub(crate) fn generates(&self, configuration: &Object) -> bool {
        self.registers.iter().any(|object| object.id == configuration.id)
            || (configuration.is_from_server() && self.reverts_edits && self.profile.webhooks_from.is_some())
    }

    /// A shipped webhook as the running program leaves it.
    pub(crate) fn rewritten(&self, webhook: &Value, configuration: &Value) -> Result<Value, String> {
        let bindings = self.bindings.clone().with("webhook", webhook).with("configuration", configuration);
        self.rewrites.iter().try_fold(webhook.clone(), |webhook, rewrite| {
            Ok(if rewrite.when.holds(&bindings)? {
                webhook.merged(&fill(&rewrite.set.written, &bindings)?)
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

/// The object that a profile writes as `body`. It goes to `namespace`, unless it names another or has none.
pub(crate) fn sketch(
    body: &Value,
    origin: Origin,
    namespace: &str,
    definitions: &[&CustomResourceDefinition],
) -> Result<Arc<Object>, String> {
    let group = resources::split_api_version(body["apiVersion"].str()).0;
    let definition = definitions.iter().find(|it| it.group == group && it.kind == body["kind"].str());
    let is_cluster_scoped = definition.is_some_and(|it| !it.namespaced);
    let default_namespace = if is_cluster_scoped { Text::default() } else { namespace.into() };
    let object = Object::new(Document { body: body.clone(), origin, default_namespace });
    object.map(Arc::new).map_err(|invalid| format!("it would register {invalid}"))
}

impl Surroundings<'_> {
    /// Gives an object that a profile names by kind and name its group and namespace.
    fn place(&self, id: ObjectId) -> ObjectId {
        let definition = self.definitions.iter().find(|it| it.kind == id.kind);
        let (group, is_namespaced) = match (resources::built_in(&id.group, &id.kind), definition) {
            (Some(resource), _) => (id.group.clone(), resource.namespaced),
            (None, Some(definition)) => (definition.group.clone(), definition.namespaced),
            (None, None) => (id.group.clone(), true),
        };
        let namespace = if is_namespaced { self.workload.id.namespace.clone() } else { Text::default() };
        ObjectId { group, namespace, ..id }
    }
}
