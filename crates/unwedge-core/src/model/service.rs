//! Services.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::value::{FieldError, Path, Text, Value};

/// What a Service leads to.
#[derive(Clone, Debug)]
pub struct Service {
    /// The labels of its pods; empty if its endpoints are kept by someone else.
    pub selector: BTreeMap<Text, Text>,
    /// The ports that it offers.
    pub ports: Vec<i64>,
    /// `type: ExternalName`.
    pub is_external: bool,
}

impl Service {
    pub(super) fn read(body: &Value) -> Result<Self, FieldError> {
        #[derive(Deserialize)]
        struct Port {
            port: i64,
        }
        Ok(Self {
            selector: body.parse_at(&Path::of("spec.selector"))?,
            ports: body.parse_at::<Vec<Port>>(&Path::of("spec.ports"))?.iter().map(|it| it.port).collect(),
            is_external: body["spec"]["type"].str() == "ExternalName",
        })
    }

    /// Whether a pod with these labels, in the Service's namespace, is behind it.
    pub fn selects(&self, labels: &Value) -> bool {
        !self.selector.is_empty()
            && self
                .selector
                .iter()
                .all(|(key, value)| labels.get(key).is_some_and(|label| label.str() == value))
    }
}
