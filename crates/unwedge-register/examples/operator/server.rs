//! The webhook itself: an image needs a digest, or a tag other than `latest`.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A review holds an old and a new object, each of up to 3 MiB.
const MAX_REVIEW_BYTES: usize = 7 << 20;

pub fn tls(certificate: &[u8], key: &[u8]) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>()?;
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key)?)?;
    Ok(Arc::new(config).into())
}

pub async fn serve(listener: TcpListener, tls: TlsAcceptor) -> std::io::Result<()> {
    loop {
        let handshake = tls.accept(listener.accept().await?.0);
        tokio::spawn(async move {
            let Ok(stream) = handshake.await else { return };
            if let Err(error) =
                http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)).await
            {
                tracing::debug!(%error, "a connection broke");
            }
        });
    }
}

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    if request.uri().path() == "/ready" {
        return Ok(Response::default());
    }
    let body = Limited::new(request.into_body(), MAX_REVIEW_BYTES).collect().await.ok();
    let review = body.and_then(|body| serde_json::from_slice::<Value>(&body.to_bytes()).ok());
    let mut response = Response::default();
    match review {
        Some(review) => *response.body_mut() = judge(&review["request"]).to_string().into(),
        None => *response.status_mut() = StatusCode::BAD_REQUEST,
    }
    response.headers_mut().insert("content-type", http::HeaderValue::from_static("application/json"));
    Ok(response)
}

fn judge(request: &Value) -> Value {
    let object = &request["object"];
    let pod = object.pointer("/spec/template/spec").unwrap_or(&object["spec"]);
    let containers =
        ["initContainers", "containers"].into_iter().filter_map(|list| pod[list].as_array()).flatten();
    let unpinned =
        containers.filter_map(|container| container["image"].as_str()).find(|image| !is_pinned(image));
    let status =
        unpinned.map(|image| json!({"code": 403, "message": format!("image {image} is not pinned")}));
    let response = json!({"uid": request["uid"], "allowed": unpinned.is_none(), "status": status});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

fn is_pinned(image: &str) -> bool {
    // A registry's port has a colon too, but comes before the last slash.
    let name = image.rsplit('/').next().unwrap_or(image);
    name.contains(':') && !name.ends_with(":latest")
}
