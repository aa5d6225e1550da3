//! The HTTP client of all downloads that no other program makes.

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// A client to which no status is an error.
pub(super) fn agent() -> ureq::Agent {
    #[allow(deprecated, reason = "the rest of the workspace is built on ring too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let config = ureq::Agent::config_builder().tls_config(tls.build()).http_status_as_error(false);
    config.timeout_global(Some(TIME_LIMIT)).build().into()
}
