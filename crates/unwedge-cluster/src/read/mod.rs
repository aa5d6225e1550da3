//! From lists and watches to the core's input.
//!
//! Each `source` has a `feed`, which fills a table of the `store` with small `entry` values. Some sources are always read;
//! which others are needed follows from what those hold (`needs`). `join` makes a `view` of the tables.

mod certificate;
mod entry;
mod evidence;
mod feed;
mod join;
mod mirror;
mod needs;
mod observe;
mod platform;
mod source;
mod status;
mod store;
mod view;
mod watcher;

use std::sync::Arc;

use unwedge_core::cluster::Settings;
use unwedge_core::model::Object;

pub use certificate::bundle_fault;
pub(crate) use entry::{LAST_APPLIED, RETRY_ANNOTATION};
pub use mirror::Mirror;
pub(crate) use needs::essential;
pub(crate) use source::Source;
pub(crate) use view::Setup;
pub use view::{Lagging, SeenPod, View};

use crate::{Api, Error};

/// What the user adds to a cluster's own account of itself.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Profiles, and a version or platform to use in place of the detected one.
    pub settings: Settings,
    /// Objects to lay over the cluster's, as if they had been applied and had come up.
    pub overlay: Vec<Arc<Object>>,
}

/// Lists a cluster once. What RBAC forbids is no error, but is named in the view's `Observed::unread`.
pub async fn read(api: &Api, reading: Reading) -> Result<View, Error> {
    Mirror::start(api, reading, false).await?.view().await
}
