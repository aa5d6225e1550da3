//! Fetches charts and artifacts once, and keeps them by digest. Remote bases are fetched for each run.

pub(crate) mod address;
pub(crate) mod archive;
mod artifact;
mod chart;
mod http;
mod ledger;
mod range;
mod registry;
pub(crate) mod remote;
pub(crate) mod revision;

pub(crate) use artifact::Artifact;
pub(crate) use chart::RemoteChart;
pub(crate) use ledger::Downloads;
