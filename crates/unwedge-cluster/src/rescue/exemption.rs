//! A loosening of admission, as steps that can be undone.

use std::collections::BTreeMap;
use std::sync::Arc;

use unwedge_core::cluster::Input;
use unwedge_core::model::{Endpoint, Object, ObjectId, WebhookSpec};
use unwedge_core::value::Value;
use unwedge_core::wording::Edit;

use crate::journal::{self, Step};
use crate::{Error, View};

/// One loosening of one object.
#[derive(Clone, Debug)]
pub struct Exemption {
    /// The object, as it was read.
    pub object: Arc<Object>,
    /// What is done to it.
    pub steps: Vec<Step>,
    /// The same in words.
    pub summary: String,
    /// What is not enforced meanwhile.
    pub gives_up: String,
}

impl Exemption {
    /// The planner's edit as an exemption, if its remedy is one that a rescue can undo.
    pub(super) fn of_edit(edit: &Edit, input: &Input) -> Option<Self> {
        let id = edit.changes.first()?.object();
        let object = input.objects.iter().find(|object| object.id == *id)?;
        Some(Self {
            object: object.clone(),
            steps: vec![Step::of_remedy(&edit.remedy, &object.body)?],
            summary: edit.summary.clone(),
            gives_up: edit.gives_up.clone(),
        })
    }

    /// The exemptions that let the webhooks which `names` mean fail open; none for one that does already.
    /// Each name is a webhook's, a configuration's, or a Service's as `namespace/name`.
    pub fn opening(view: &View, names: &[String]) -> Result<Vec<Self>, Error> {
        let all = || {
            view.input.objects.iter().flat_map(|object| object.webhooks().iter().map(move |it| (object, it)))
        };
        if let Some(name) = names.iter().find(|name| !all().any(|(object, it)| means(name, &object.id, it))) {
            let reason =
                "no webhook or configuration has that name, and none calls a Service NAMESPACE/NAME of it"
                    .into();
            return Err(Error::Object { object: name.clone(), reason });
        }
        let closed = all()
            .filter(|(object, it)| it.fails_closed && names.iter().any(|name| means(name, &object.id, it)));
        let each = closed.map(|(object, webhook)| Self {
            object: object.clone(),
            steps: vec![Step::FailOpen { webhook: webhook.name.clone() }],
            summary: format!("set failurePolicy: Ignore on webhook {}", webhook.name),
            gives_up: "whenever a call to it fails, the write is admitted unchecked".into(),
        });
        Ok(each.collect())
    }

    /// Whether a rescue has taken every step on the object, as `view` has it.
    pub(super) fn is_in_place(&self, view: &View) -> bool {
        let has_steps = |body: &Value| self.steps.iter().all(|step| step.applied_to(body) == *body);
        view.object(&self.object.id)
            .is_some_and(|object| journal::is_loosened(object) && has_steps(&object.body))
    }

    /// Each object that `exemptions` touch, with its own exemptions.
    pub(super) fn by_object(exemptions: &[Self]) -> impl Iterator<Item = (&Arc<Object>, Vec<&Self>)> {
        let mut groups = BTreeMap::new();
        for exemption in exemptions {
            groups.entry(&exemption.object.id).or_insert((&exemption.object, Vec::new())).1.push(exemption);
        }
        groups.into_values()
    }
}

fn means(name: &str, configuration: &ObjectId, webhook: &WebhookSpec) -> bool {
    let id = name.parse::<ObjectId>().ok();
    let is_its_service = matches!(&webhook.endpoint, Endpoint::Service(service, _)
        if format!("{}/{}", service.namespace, service.name) == name || id.as_ref() == Some(service));
    webhook.name == name || configuration.name == name || id.as_ref() == Some(configuration) || is_its_service
}
