//! A small untyped client: the lab handles any kind, on any server version, as any user.

mod apply;
mod three_way;
mod watch;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use apply::{Patch, Place};
use http::Method;
use http_body_util::BodyExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
pub(crate) use watch::Change;

use crate::Refuser;
use crate::object::Fields;

/// Longer than the 34 s after which the API server itself gives up on a write.
const REQUEST_LIMIT: Duration = Duration::from_secs(70);

const AGGREGATED_DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

#[derive(Clone)]
pub(crate) struct Api {
    client: kube::Client,
    headers: Vec<(&'static str, String)>,
    /// Replaces every `caBundle`, so that the API server trusts the stand-in backends.
    ca_bundle: Arc<str>,
    /// The resources of each group version that has been asked for.
    discovered: Arc<Mutex<HashMap<String, Vec<Value>>>>,
}

/// A request that did not succeed. The code is 0 if the server gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    pub(crate) code: u16,
    pub(crate) message: String,
}

pub(crate) type Answer<T = Value> = Result<T, Failure>;

impl Failure {
    pub(crate) fn unanswered(reason: impl ToString) -> Self {
        Self { code: 0, message: reason.to_string() }
    }

    /// What refused the request, if admission did.
    pub(crate) fn refuser(&self) -> Option<Refuser> {
        Refuser::from_status(self.code, &self.message)
    }

    /// Whether the object came before its namespace.
    pub(crate) fn lacks_namespace(&self) -> bool {
        self.code == 404 && self.message.starts_with("namespaces ")
    }
}

impl Api {
    pub(crate) fn anonymous(client: kube::Client, ca_bundle: String) -> Self {
        Self { client, headers: Vec::new(), ca_bundle: ca_bundle.into(), discovered: Arc::default() }
    }

    /// The same connections under another user's token.
    pub(crate) fn signed_in(&self, token: &str) -> Self {
        Self { headers: vec![("authorization", format!("Bearer {token}"))], ..self.clone() }
    }

    /// Acts as a service account, with every permission: a drill tests admission, not RBAC.
    pub(crate) fn as_service_account(&self, namespace: &str, name: &str) -> Self {
        let groups =
            ["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}"), "system:masters"];
        self.impersonating(&format!("system:serviceaccount:{namespace}:{name}"), &groups)
    }

    pub(crate) fn impersonating(&self, user: &str, groups: &[&str]) -> Self {
        let mut api = self.clone();
        api.headers.push(("impersonate-user", user.into()));
        api.headers.extend(groups.iter().map(|&group| ("impersonate-group", group.into())));
        api
    }

    pub(crate) async fn is_ready(&self) -> bool {
        self.get("/readyz").await.is_ok()
    }

    /// Whether the one document in which clients look for all kinds has that of `object`. It is the last to follow.
    pub(crate) async fn is_listed(&self, object: &Value) -> bool {
        let mut api = self.clone();
        api.headers.push(("accept", format!("{AGGREGATED_DISCOVERY},application/json")));
        let all = api.get("/apis").await.unwrap_or_default();
        let groups = all.items("/items").iter().filter(|group| group.name() == object.group());
        let mut resources = groups.flat_map(|it| it.items("/versions")).flat_map(|it| it.items("/resources"));
        // Older servers have no such document.
        all.kind() == "APIGroupList" || resources.any(|it| it.text("/responseKind/kind") == object.kind())
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.send(Method::GET, path, "application/json", None).await
    }

    pub(crate) async fn create(&self, path: &str, object: &Value) -> Answer {
        self.send(Method::POST, path, "application/json", Some(object)).await
    }

    pub(crate) async fn patch(&self, path: &str, style: Patch, patch: &Value) -> Answer {
        self.send(Method::PATCH, path, style.content_type(), Some(patch)).await
    }

    pub(crate) async fn delete(&self, path: &str) -> Answer {
        self.send(Method::DELETE, path, "application/json", None).await
    }

    pub(crate) async fn send(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> Answer {
        let body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        let request = self.request(method, path).header("content-type", content_type).body(body.into());
        let exchange = async {
            let response = self.client.send(request.map_err(Failure::unanswered)?).await;
            let (head, body) = response.map_err(Failure::unanswered)?.into_parts();
            let bytes = body.collect().await.map_err(Failure::unanswered)?.to_bytes();
            let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            match answer.text("/message") {
                _ if head.status.is_success() => Ok(answer),
                "" => Err(Failure { code: head.status.as_u16(), message: head.status.to_string() }),
                message => Err(Failure { code: head.status.as_u16(), message: message.into() }),
            }
        };
        tokio::time::timeout(REQUEST_LIMIT, exchange).await.map_err(Failure::unanswered)?
    }

    fn request(&self, method: Method, path: &str) -> http::request::Builder {
        let request = http::Request::builder().method(method).uri(path).header("user-agent", "unwedge-lab");
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }
}

/// The path of an object of the core group.
pub(crate) fn core_path(id: &crate::ObjectId) -> String {
    let (resource, name) = (id.resource(), segment(&id.name));
    match id.namespace.as_str() {
        "" => format!("/api/v1/{resource}/{name}"),
        namespace => format!("/api/v1/namespaces/{}/{resource}/{name}", segment(namespace)),
    }
}

/// A name as one segment of a path. That of a role may hold spaces, `?` and `#`.
fn segment(name: &str) -> impl std::fmt::Display {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    utf8_percent_encode(name, ESCAPED)
}
