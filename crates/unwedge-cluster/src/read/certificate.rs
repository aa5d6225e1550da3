//! When a `caBundle` stops vouching for anything.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use x509_parser::pem::Pem;

/// The Unix time at which the last certificate of a base64 bundle expires.
pub(super) fn last_expiry(bundle: &str) -> Option<i64> {
    let text = STANDARD.decode(bundle).ok()?;
    let blocks = Pem::iter_from_buffer(&text).map_while(Result::ok);
    blocks.filter_map(|block| Some(block.parse_x509().ok()?.validity().not_after.timestamp())).max()
}
