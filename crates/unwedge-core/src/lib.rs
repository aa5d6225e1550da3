//! The model behind unwedge: if this goes down, does it come back by itself?
//!
//! **Internal.** This crate has no stable API; `unwedge-register` is the library on offer.
//!
//! [`Analysis`] is the one way in. The crate opens no file or socket, and reads no clock. Each module uses only
//! those listed before it:
//!
//! - [`words`]: text from the input, quoted for terminals and shells.
//! - [`value`]: data in which some values are unknown.
//! - `memo`: what has been parsed before.
//! - [`cel`]: expressions over such data.
//! - `shell`: how a script can end.
//! - [`model`]: objects, and the fields of each that matter.
//! - `request`: a write, as admission sees it.
//! - [`profile`]: what programs and platforms do, as data.
//! - [`cluster`]: the cluster that an [`Input`](cluster::Input) would make.
//! - `scheduler`: which nodes a pod may get, beside the pods that are sure to be there.
//! - [`admission`]: which webhooks and policies a request meets, and what they make of it.
//! - [`mod@write`]: the writes that recovery needs, as requests.
//! - `policy_engine`: the rules of Kyverno and Gatekeeper.
//! - `derive`: the readers, which say what is believed of the cluster and why; [`reads`] says what they read.
//! - `state`: a cluster at one moment.
//! - [`needs`]: facts that need other facts.
//! - [`graph`]: what comes back from a state, and why the rest does not.
//! - [`event`]: what can happen to a state.
//! - [`installer`]: the order in which each tool applies objects.
//! - [`scenario`]: the events of each outage and change.
//! - [`remedy`]: what to do about a cause, confirmed by analysing again.
//! - [`wording`]: all of that in words.
//! - [`diagnosis`]: what a pasted error message means.
//! - [`live`]: whether each webhook of a live cluster serves, and the dry runs that would show it.
//! - [`finding`]: one finding for each root cause, and the report.
//! - [`check`]: the analyses that those findings tell of, here and on other platforms, versions and releases.
//! - `repair`: a plan that heeds those findings.
//! - `analysis`: the questions that a caller can ask.

pub mod admission;
mod analysis;
pub mod cel;
pub mod check;
pub mod cluster;
mod derive;
pub mod diagnosis;
pub mod event;
pub mod finding;
#[cfg(test)]
mod fixture;
pub mod graph;
pub mod installer;
pub mod live;
mod memo;
pub mod model;
pub mod needs;
mod policy_engine;
pub mod profile;
pub mod remedy;
mod repair;
mod request;
pub mod scenario;
mod scheduler;
mod shell;
mod state;
pub mod value;
pub mod wording;
pub mod words;
pub mod write;

pub use analysis::Analysis;
pub use derive::reads;
pub use repair::Scope;
