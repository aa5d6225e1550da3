//! What can be asked and told of a live cluster: whether its webhooks serve, and whether it is wedged.

pub mod dry_run;
mod health;
mod wedge;

pub(crate) use health::each;
pub use health::{Serving, WebhookHealth, health};
pub use wedge::{Deadlock, can_end_unattended};
