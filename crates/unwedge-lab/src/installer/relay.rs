//! Stands between a real installer and the API server, so that the lab can act before and after each write.
//!
//! It holds no credentials: the installer's own token is passed on, and the API server checks it.

use std::error::Error as StdError;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use super::argocd;
use crate::Lab;
use crate::api::Failure;
use crate::error::{Error, Result};
use crate::object::Fields;
use crate::plane::users;

/// What an installer is seen to do. It does not go on until the [`Pause`] is dropped.
pub(crate) enum Signal {
    WillWrite(Pause),
    /// With the object as the server has answered it.
    Stored(Value, Pause),
    Deleted,
    /// With the object as it was sent.
    Failed(Value, Failure),
    /// Helm begins a watch, or Argo CD notes how far its sync has come.
    Waits,
}

pub(crate) type Pause = oneshot::Sender<()>;

pub(crate) struct Relay {
    /// For `admin`, by way of the relay.
    pub(super) kubeconfig: PathBuf,
    pub(crate) signals: mpsc::UnboundedReceiver<Signal>,
    _task: JoinSet<()>,
}

#[derive(Clone)]
struct Forwarder {
    client: kube::Client,
    signals: mpsc::UnboundedSender<Signal>,
}

impl Relay {
    pub(crate) async fn start(lab: &Lab) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Error::io("listen on loopback"))?;
        let address = listener.local_addr().map_err(Error::io("listen on loopback"))?;
        let mut config = lab.plane.kubeconfig(users::ADMIN);
        config["clusters"][0]["cluster"]["server"] = format!("https://{address}").into();
        let kubeconfig = lab.plane.write("relay.kubeconfig", &config.to_string())?;

        let tls = lab.plane.authority.server_config("127.0.0.1").map_err(Error::request("set up TLS"))?;
        let client =
            kube::Client::try_from(lab.plane.client_config()?).map_err(|it| Error::Client(it.into()))?;
        let (sender, signals) = mpsc::unbounded_channel();
        let mut task = JoinSet::new();
        task.spawn(Forwarder { client, signals: sender }.serve(listener, tls));
        Ok(Self { kubeconfig, signals, _task: task })
    }
}

impl Forwarder {
    async fn serve(self, listener: TcpListener, tls: Arc<rustls::ServerConfig>) {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            let (forwarder, acceptor) = (self.clone(), TlsAcceptor::from(tls.clone()));
            connections.spawn(async move {
                let _ = stream.set_nodelay(true);
                let Ok(stream) = acceptor.accept(stream).await else { return };
                let service = service_fn(|request| forwarder.clone().forward(request));
                let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
            });
            while connections.try_join_next().is_some() {}
        }
    }

    async fn forward(
        self,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Box<dyn StdError + Send + Sync>> {
        let (mut head, body) = request.into_parts();
        let sent = body.collect().await?.to_bytes();
        head.headers.remove(header::HOST);
        head.headers.remove(header::ACCEPT_ENCODING);
        let (method, path, query) =
            (head.method.clone(), head.uri.path(), head.uri.query().unwrap_or_default());
        let is_own = path.contains(&format!("/namespaces/{}/", argocd::NAMESPACE));
        let is_write =
            method != Method::GET && !is_own && !query.contains("dryRun") && !path.ends_with("reviews");
        let parsed = serde_json::from_slice::<Value>(&sent).unwrap_or_default();
        // Argo CD watches all the time, and Helm only while it waits.
        let is_helm =
            head.headers.get(header::USER_AGENT).is_some_and(|it| it.as_bytes().starts_with(b"Helm"));
        if (is_helm && query.contains("watch=true"))
            || (is_own && parsed.pointer("/status/operationState").is_some())
        {
            let _ = self.signals.send(Signal::Waits);
        }
        let request = Request::from_parts(head, Body::from(sent));
        if !is_write {
            return Ok(self.client.send(request).await?);
        }

        self.pause(Signal::WillWrite).await;
        let answered = async {
            let (head, body) = self.client.send(request).await?.into_parts();
            Ok::<_, kube::Error>((head, body.collect().await?.to_bytes()))
        };
        let (head, answer) = answered.await.inspect_err(|error| {
            let _ = self.signals.send(Signal::Failed(Value::Null, Failure::unanswered(error)));
        })?;
        let object = serde_json::from_slice::<Value>(&answer).unwrap_or_default();
        if !head.status.is_success() {
            let failure = Failure { code: head.status.as_u16(), message: object.text("/message").into() };
            let _ = self.signals.send(Signal::Failed(parsed, failure));
        } else if method == Method::DELETE {
            let _ = self.signals.send(Signal::Deleted);
        } else {
            self.pause(|pause| Signal::Stored(object, pause)).await;
        }
        Ok(Response::from_parts(head, Body::from(answer)))
    }

    async fn pause(&self, signal: impl FnOnce(Pause) -> Signal) {
        let (pause, over) = oneshot::channel();
        let _ = self.signals.send(signal(pause));
        let _ = over.await;
    }
}
