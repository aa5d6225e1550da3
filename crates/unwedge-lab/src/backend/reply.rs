//! A ruling as the response to an AdmissionReview.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::object::Fields;
use crate::{Denial, NotStaged, Ruling};

const TOKEN_VOLUME: &str = "kube-api-access-";
/// Stands for the five characters that the API server draws for a name.
const DRAWN: &str = "bcdfg";

#[derive(Clone, Default)]
pub(super) struct Reply {
    pub(super) denials: Vec<Denial>,
    pub(super) patch: json_patch::Patch,
    pub(super) gaps: Vec<NotStaged>,
}

impl Reply {
    pub(super) fn new(request: &Value, ruling: Ruling) -> Self {
        Self {
            patch: json_patch::diff(&request["object"], &ruling.object),
            denials: ruling.denials,
            gaps: ruling.gaps,
        }
    }

    pub(super) fn response(&self, aliases: &Aliases) -> Value {
        if !self.denials.is_empty() {
            let line = |Denial { policy, rule, message }: &Denial| match rule.as_str() {
                "" => format!("[{policy}] {message}"),
                rule => format!("[{policy}/{rule}] {message}"),
            };
            let message = Vec::from_iter(self.denials.iter().map(line)).join("\n");
            json!({"allowed": false, "status": {"code": 403, "message": aliases.reveal(message)}})
        } else if self.patch.is_empty() {
            json!({"allowed": true})
        } else {
            let patch = STANDARD.encode(aliases.reveal(json!(self.patch).to_string()));
            json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
        }
    }
}

/// The names that the API server has drawn for a new pod, each with a fixed one. With those, every attempt to make
/// a workload's pod is the same question.
pub(super) struct Aliases(Vec<(String, String)>);

impl Aliases {
    pub(super) fn of(request: &Value) -> Self {
        let object = &request["object"];
        let volumes = object.items("/spec/volumes").iter().map(|volume| volume.text("/name"));
        let mut drawn: Vec<_> = volumes.filter(|name| name.starts_with(TOKEN_VOLUME)).collect();
        // The pod of a StatefulSet has both names, but ends in its number.
        let is_numbered = object.label("statefulset.kubernetes.io/pod-name").is_some();
        if !object.text("/metadata/generateName").is_empty() && !is_numbered {
            drawn.push(object.name());
        }
        let alias = |name: &str| {
            let start = name.get(..name.len().checked_sub(DRAWN.len())?)?;
            Some((name.to_owned(), format!("{start}{DRAWN}")))
        };
        Self(drawn.into_iter().filter_map(alias).collect())
    }

    pub(super) fn hide(&self, request: &Value) -> Value {
        let text = self.0.iter().fold(request.to_string(), |text, (name, alias)| text.replace(name, alias));
        serde_json::from_str(&text).unwrap_or_else(|_| request.clone())
    }

    fn reveal(&self, text: String) -> String {
        self.0.iter().fold(text, |text, (name, alias)| text.replace(alias, name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_reply_serves_every_attempt_with_its_own_names() {
        let attempt = |drawn: &str| {
            let metadata = json!({"generateName": "web-", "name": format!("web-{drawn}")});
            json!({"object": {"metadata": metadata, "spec": {"volumes": [{"name": format!("{TOKEN_VOLUME}{drawn}")}]}}})
        };
        let (first, second) = (attempt("x7k2p"), attempt("m4qzt"));
        let question = Aliases::of(&first).hide(&first);
        assert_eq!(question, Aliases::of(&second).hide(&second));

        let mut object = question["object"].clone();
        object["metadata"]["labels"] = json!({"pod": object.name()});
        let response =
            Reply::new(&question, Ruling { object, ..Ruling::default() }).response(&Aliases::of(&second));
        let patch: Value =
            serde_json::from_slice(&STANDARD.decode(response.text("/patch")).unwrap()).unwrap();
        assert_eq!(patch, json!([{"op": "add", "path": "/metadata/labels", "value": {"pod": "web-m4qzt"}}]));
    }
}
