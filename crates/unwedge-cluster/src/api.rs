//! Plain JSON requests, each with a deadline and an error that names the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use k8s_openapi::jiff::{Timestamp, fmt::rfc2822};
use kube::client::{AuthError, Body};
use unwedge_core::value::Value;

use crate::Error;
use crate::error::root_cause;

pub(crate) const JSON: &str = "application/json";
/// The name under which the server records our writes in `managedFields`.
pub(crate) const FIELD_MANAGER: &str = "unwedge-rescue";
/// A server ends any request but a watch after a minute by itself.
const PATIENCE: Duration = Duration::from_secs(65);

/// A connection to one API server. Clones share it.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    server: Arc<str>,
    /// Seconds by which the server's clock is ahead of ours.
    skew: Arc<AtomicI64>,
}

impl Api {
    /// Uses a client that the caller has made.
    pub fn new(client: kube::Client) -> Self {
        Self::named(client, "the API server".into())
    }

    pub(crate) fn named(client: kube::Client, server: String) -> Self {
        Self { client, server: server.into(), skew: Arc::default() }
    }

    /// The client underneath.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Names the server and its context.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// Unix time by the server's clock, so that a wrong clock here cannot expire a lease or a cut.
    pub fn now(&self) -> i64 {
        Timestamp::now().as_second() + self.skew.load(Ordering::Relaxed)
    }

    /// Reads the JSON at `path`.
    pub async fn get(&self, path: &str) -> Result<Value, Error> {
        self.parse(&self.read(path, JSON).await?)
    }

    /// Creates an object in the collection at `path`.
    pub async fn create(&self, path: &str, object: &Value) -> Result<Value, Error> {
        self.write(Method::POST, path, JSON, object).await
    }

    /// Sends `body`, as the media type `format`, and reads the answer.
    pub async fn write(
        &self,
        method: Method,
        path: &str,
        format: &str,
        body: &Value,
    ) -> Result<Value, Error> {
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, format);
        self.parse(&self.exchange(request, body.to_json().to_string().into_bytes()).await?)
    }

    pub(crate) async fn read(&self, path: &str, accept: &str) -> Result<Vec<u8>, Error> {
        self.exchange(Request::get(path).header(header::ACCEPT, accept), Vec::new()).await
    }

    /// Opens a response whose body keeps coming.
    pub(crate) async fn stream(&self, path: &str, accept: &str) -> Result<Body, Error> {
        let request = Request::get(path).header(header::ACCEPT, accept);
        Ok(self.within(PATIENCE, self.send(request, Vec::new())).await?.into_body())
    }

    /// Gives up on `work` after `limit`.
    pub(crate) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let late = |_| self.unreachable(format!("no answer within {} s", limit.as_secs()));
        tokio::time::timeout(limit, work).await.map_err(late)?
    }

    pub(crate) fn unreachable(&self, reason: String) -> Error {
        Error::Unreachable { server: self.server.to_string(), reason }
    }

    pub(crate) fn parse<'a, T: serde::Deserialize<'a>>(&self, body: &'a [u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|_| self.unreachable("the answer is not an API server's".into()))
    }

    async fn exchange(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Vec<u8>, Error> {
        self.within(PATIENCE, async { self.collect(self.send(request, body).await?).await }).await
    }

    async fn collect(&self, response: Response<Body>) -> Result<Vec<u8>, Error> {
        let body = response.into_body().collect().await.map_err(|error| failure(&self.server, &error))?;
        Ok(body.to_bytes().into())
    }

    async fn send(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Response<Body>, Error> {
        let request = request.body(Body::from(body)).map_err(|error| self.unreachable(error.to_string()))?;
        let described = format!("{} {}", request.method(), request.uri().path());
        let response = self.client.send(request).await.map_err(|error| failure(&self.server, &error))?;
        let date = response.headers().get(header::DATE).and_then(|date| date.to_str().ok());
        if let Some(time) = date.and_then(|date| rfc2822::DateTimeParser::new().parse_timestamp(date).ok()) {
            self.skew.store(time.as_second() - Timestamp::now().as_second(), Ordering::Relaxed);
        }
        let code = response.status();
        if code.is_success() {
            return Ok(response);
        }
        let status: Value = self.parse(&self.collect(response).await?).unwrap_or_default();
        let message = status["message"].as_str().or(code.canonical_reason()).unwrap_or_default().to_owned();
        Err(match code.as_u16() {
            401 => Error::Credentials {
                server: self.server.to_string(),
                reason: format!("the server says {message}"),
            },
            code => Error::Refused { request: described, code, message },
        })
    }
}

/// Words an error of the client. A credential plugin's output is left out.
pub(crate) fn failure(server: &str, error: &kube::Error) -> Error {
    let server = server.to_owned();
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    match causes.filter_map(|cause| cause.downcast_ref::<AuthError>()).next() {
        Some(AuthError::AuthExecRun { cmd, out }) => Error::Credentials {
            server,
            reason: format!("the credential plugin {cmd} ended with {}", out.status),
        },
        Some(AuthError::AuthExecStart(cause)) => {
            Error::Credentials { server, reason: format!("the credential plugin does not start: {cause}") }
        }
        Some(_) => {
            Error::Credentials { server, reason: "the kubeconfig's user gives no usable token".into() }
        }
        None => Error::Unreachable { server, reason: root_cause(error) },
    }
}

/// Escapes one segment of a path, or one value of a query.
pub fn escaped(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
    text.bytes()
        .map(|byte| if plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

/// Unix time of an RFC 3339 text.
pub(crate) fn seconds(time: &str) -> Option<i64> {
    time.parse::<Timestamp>().ok().map(Timestamp::as_second)
}

/// RFC 3339 text of a Unix time.
pub fn timestamp(seconds: i64) -> String {
    Timestamp::from_second(seconds).unwrap_or_default().to_string()
}
