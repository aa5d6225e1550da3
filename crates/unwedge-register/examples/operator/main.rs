//! An operator that serves an admission webhook and registers it. `manifest.yaml` deploys it.
//!
//! ```text
//! cargo run -p unwedge-register --example operator -- --tls DIR --enable deployments
//! ```

mod operator;
mod server;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use clap::Parser;

/// Denies pods, and on request Deployments, whose images are not pinned.
#[derive(Parser)]
struct Args {
    /// Where to serve the webhook
    #[arg(long, default_value = "0.0.0.0:8443")]
    listen: SocketAddr,
    /// The folder that holds tls.crt, tls.key and ca.crt
    #[arg(long)]
    tls: PathBuf,
    /// The integrations to switch on
    #[arg(long, value_delimiter = ',')]
    enable: Vec<String>,
    /// Labels for the webhook configuration, as k:v,k:v
    #[arg(long, default_value = "")]
    webhook_labels: String,
    /// Namespaces to leave alone
    #[arg(long, value_delimiter = ',')]
    ignored_namespaces: Vec<String>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().init();
    let args = Args::parse();
    let read = |name: &str| std::fs::read(args.tls.join(name)).with_context(|| format!("cannot read {name}"));
    let settings = operator::Settings {
        certificate: read("tls.crt")?,
        key: read("tls.key")?,
        ca: read("ca.crt")?,
        enable: args.enable,
        webhook_labels: args.webhook_labels,
        ignored_namespaces: args.ignored_namespaces,
    };
    let listener = tokio::net::TcpListener::bind(args.listen).await?;
    let (_, serving) = operator::start(&kube::Client::try_default().await?, listener, settings).await?;
    Ok(serving.await??)
}
