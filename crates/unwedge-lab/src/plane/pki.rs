//! The lab's certificate authority. Keys are ECDSA, which takes no time to generate.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, Certificate, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::error::Result;

/// The cryptography behind every TLS connection, named outright so that no process-wide default is needed.
// rustls deprecates `ring` for its lack of post-quantum key exchange, which loopback
// connections and public downloads can do without.
#[allow(deprecated)]
pub(crate) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// A server's credentials, signed by the lab's certificate authority.
#[derive(Clone)]
pub struct KeyAndCertificate {
    /// The private key, as PKCS #8 in PEM.
    pub key_pem: String,
    /// The certificate, in PEM.
    pub certificate_pem: String,
}

pub(crate) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: Certificate,
}

impl Authority {
    /// What a TLS server for `host` needs.
    pub(crate) fn server_config(
        &self,
        host: &str,
    ) -> Result<Arc<rustls::ServerConfig>, Box<dyn std::error::Error + Send + Sync>> {
        let issued = self.issue(host)?;
        let certificate = CertificateDer::from_pem_slice(issued.certificate_pem.as_bytes())?;
        let key = PrivateKeyDer::from_pem_slice(issued.key_pem.as_bytes())?;
        let builder = rustls::ServerConfig::builder_with_provider(provider());
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(Arc::new(builder.with_single_cert(vec![certificate], key)?))
    }

    pub(super) fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "unwedge lab authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let key = KeyPair::generate()?;
        Ok(Self { certificate: params.self_signed(&key)?, issuer: Issuer::new(params, key) })
    }

    pub(crate) fn pem(&self) -> String {
        self.certificate.pem()
    }

    pub(crate) fn der(&self) -> Vec<u8> {
        self.certificate.der().to_vec()
    }

    /// The certificate as a `caBundle` field holds it.
    pub(crate) fn bundle(&self) -> String {
        STANDARD.encode(self.pem())
    }

    /// Issues a server certificate for a DNS name or an IP address.
    pub(crate) fn issue(&self, host: &str) -> Result<KeyAndCertificate> {
        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new([host.to_owned()])?.signed_by(&key, &self.issuer)?;
        Ok(KeyAndCertificate { key_pem: key.serialize_pem(), certificate_pem: certificate.pem() })
    }
}
