//! The operator's start-up: serve first, then register.

use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use unwedge_register::{Registration, Report};

use crate::server;

pub const MANIFEST: &str = include_str!("manifest.yaml");

/// What the operator is started with. Certificates and key are PEM.
pub struct Settings {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
    pub ca: Vec<u8>,
    pub enable: Vec<String>,
    pub webhook_labels: String,
    pub ignored_namespaces: Vec<String>,
}

/// Returns once the webhooks are in force, with the task that serves them.
pub async fn start(
    client: &kube::Client,
    listener: TcpListener,
    settings: Settings,
) -> anyhow::Result<(Report, JoinHandle<std::io::Result<()>>)> {
    // The pod turns ready as soon as this answers, and only then do the webhooks fail closed.
    let serving = tokio::spawn(server::serve(listener, server::tls(&settings.certificate, &settings.key)?));
    let report = Registration::from_yaml(MANIFEST)
        .enable(settings.enable)
        .webhook_labels(settings.webhook_labels)
        .ignored_namespaces(settings.ignored_namespaces)
        .ca_bundle(settings.ca)
        .apply(client)
        .await?;
    tracing::info!(integrations = ?report.enabled, "the webhooks are in force");
    Ok((report, serving))
}
