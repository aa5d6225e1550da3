//! The API server's own record of every write, and of what refused it.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::RefusedWrite;
use crate::attacher::ATTACHER;
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::users;

/// How each of the server's own plugins words its refusal of a pod.
const PLUGINS: [(&str, &str); 5] = [
    ("violates PodSecurity", "(Pod Security)"),
    ("failed quota:", "(quota)"),
    ("exceeded quota:", "(quota)"),
    ("usage per Container is", "(limit range)"),
    ("no PriorityClass with name", "(priority)"),
];

/// What stood in a write's way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refuser {
    /// The named webhook could not be called, or denied it.
    Webhook(String),
    /// The named admission policy denied it.
    Policy(String),
    /// A webhook's match condition failed to evaluate; the server does not say whose.
    MatchCondition,
    /// One of the API server's own admission plugins refused a pod.
    Plugin(&'static str),
    /// It ran out of time.
    Timeout,
    /// An internal error with no message, which is how old servers log a webhook that guards Secrets or tokens.
    Unnamed,
}

impl Refuser {
    /// Reads the API server's answer; `None` if it failed for a reason other than admission.
    pub(crate) fn from_status(code: u16, message: &str) -> Option<Self> {
        let quoted = |opening: &str, closing: char| {
            Some(message.split_once(opening)?.1.split_once(closing)?.0.to_owned())
        };
        let webhook =
            quoted("failed calling webhook \"", '"').or_else(|| quoted("admission webhook \"", '"'));
        let policy = quoted("AdmissionPolicy '", '\'').or_else(|| quoted("forbidden: policy '", '\''));
        let gave_up = message.contains("context deadline exceeded") || message.contains("context canceled");
        let plugin = PLUGINS.iter().find(|(sign, _)| code == 403 && message.contains(sign));
        match code {
            200..400 => None,
            504 => Some(Self::Timeout),
            500 if message.is_empty() => Some(Self::Unnamed),
            _ if webhook.is_some() => webhook.map(Self::Webhook),
            _ if policy.is_some() => policy.map(Self::Policy),
            _ if plugin.is_some() => plugin.map(|(_, name)| Self::Plugin(name)),
            _ if message.contains("resulted in error") => Some(Self::MatchCondition),
            _ => gave_up.then_some(Self::Timeout),
        }
    }
}

impl fmt::Display for Refuser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Webhook(name) | Self::Policy(name) => name,
            Self::Plugin(name) => name,
            Self::MatchCondition => "(match condition error)",
            Self::Timeout => "(timeout)",
            Self::Unnamed => "(unnamed webhook)",
        })
    }
}

impl serde::Serialize for Refuser {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One entry of the audit log. Reads, Events and the lab's own bookkeeping are not logged.
#[derive(Clone, Debug)]
pub struct Write {
    /// When the API server received it.
    pub received: SystemTime,
    /// Who wrote, after impersonation.
    pub user: String,
    /// `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// With its subresource, as in `pods/binding`.
    pub resource: String,
    /// Empty for a cluster-scoped object other than a Namespace.
    pub namespace: String,
    /// Empty if the name was still to be generated.
    pub name: String,
    /// The HTTP status of the answer.
    pub code: u16,
    /// The reason for a failure; empty for Secrets.
    pub message: String,
    /// Set if admission refused it, or it timed out.
    pub refused_by: Option<Refuser>,
    /// Whether the request asked that nothing be stored.
    pub is_dry_run: bool,
}

impl Write {
    fn from_event(event: &Value) -> Option<Self> {
        let code = u16::try_from(event.pointer("/responseStatus/code")?.as_u64()?).ok()?;
        let either =
            |first, second| Some(event.text(first)).filter(|t| !t.is_empty()).unwrap_or(event.text(second));
        let message = either("/responseStatus/message", "/responseObject/message");
        let resource = match (event.text("/objectRef/resource"), event.text("/objectRef/subresource")) {
            (resource, "") => resource.to_owned(),
            (resource, subresource) => format!("{resource}/{subresource}"),
        };
        Some(Self {
            received: event.text("/requestReceivedTimestamp").parse::<Timestamp>().ok()?.into(),
            user: either("/impersonatedUser/username", "/user/username").into(),
            verb: event.text("/verb").into(),
            namespace: event.text("/objectRef/namespace").into(),
            name: event.text("/objectRef/name").into(),
            code,
            message: if resource == "secrets" { String::new() } else { message.into() },
            refused_by: Refuser::from_status(code, message),
            is_dry_run: event.text("/requestURI").contains("dryRun=All"),
            resource,
        })
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.code < 300
    }

    pub(crate) fn is_about_attaching(&self) -> bool {
        self.user == ATTACHER || self.user == users::controller("attachdetach-controller")
    }

    pub(crate) fn is_by_kubelet(&self) -> bool {
        self.user.starts_with("system:node:")
    }
}

/// Reads the log as it grows.
pub(crate) struct AuditLog {
    path: PathBuf,
    offset: u64,
}

impl AuditLog {
    pub(crate) fn from_start(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    pub(crate) fn from_now(path: PathBuf) -> Self {
        // If that is the middle of a line, its remainder fails to parse and is skipped.
        Self { offset: path.metadata().map_or(0, |metadata| metadata.len()), path }
    }

    /// The writes that have been logged since the last call.
    pub(crate) fn read(&mut self) -> Result<Vec<Write>> {
        let mut read = || {
            let mut file = BufReader::new(File::open(&self.path)?);
            file.seek(SeekFrom::Start(self.offset))?;
            let (mut writes, mut line) = (Vec::new(), Vec::new());
            while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                self.offset += line.len() as u64;
                writes.extend(serde_json::from_slice(&line).ok().as_ref().and_then(Write::from_event));
                line.clear();
            }
            Ok(writes)
        };
        read().map_err(Error::io("read the audit log"))
    }
}

/// Counts a write among the refusals, and returns its row if it is the first of its kind.
pub(crate) fn tally<'a>(rows: &'a mut Vec<RefusedWrite>, write: &Write) -> Option<&'a RefusedWrite> {
    let by = write.refused_by.clone()?;
    let user = if write.is_by_kubelet() { "system:node:*" } else { &write.user };
    let same = |row: &&mut RefusedWrite| {
        (&row.by, row.user.as_str(), &row.verb) == (&by, user, &write.verb)
            && (&row.resource, &row.namespace) == (&write.resource, &write.namespace)
    };
    if let Some(row) = rows.iter_mut().find(same) {
        row.count += 1;
        row.message.clone_from(&write.message);
        return None;
    }
    let Write { verb, resource, namespace, message, .. } = write.clone();
    rows.push(RefusedWrite { by, user: user.into(), verb, resource, namespace, count: 1, message });
    rows.last()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_admission_and_timeouts_count_as_refusals() {
        let webhook = || Some(Refuser::Webhook("a.b.c".into()));
        let cases = [
            (500, r#"Internal error occurred: failed calling webhook "a.b.c": context canceled"#, webhook()),
            (400, r#"admission webhook "a.b.c" denied the request: no"#, webhook()),
            (
                422,
                "forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied",
                Some(Refuser::Policy("p".into())),
            ),
            (
                403,
                "is forbidden: expression 'x' resulted in error: no such key",
                Some(Refuser::MatchCondition),
            ),
            (504, "", Some(Refuser::Timeout)),
            (403, r#"pods is forbidden: User "u" cannot create resource "pods""#, None),
            (409, "already exists", None),
            (201, "", None),
        ];
        for (code, message, expected) in cases {
            assert_eq!(Refuser::from_status(code, message), expected, "{message}");
        }
    }

    #[test]
    fn a_message_about_a_secret_is_dropped() {
        let write = Write::from_event(&json!({
            "requestReceivedTimestamp": "2024-01-01T00:00:00.000000Z",
            "objectRef": {"resource": "secrets"},
            "responseStatus": {"code": 422, "message": "ValidatingAdmissionPolicy 'p' denied: hunter2 is weak"},
        }));
        let write = write.unwrap();
        assert_eq!((write.refused_by, write.message.as_str()), (Some(Refuser::Policy("p".into())), ""));
    }
}
