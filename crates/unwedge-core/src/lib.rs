//! The model behind unwedge: if this goes down, does it come back by itself?
//!
//! **Internal.** This crate has no stable API; `unwedge-register` is the library on offer.
//!
//! It opens no file or socket, and reads no clock. Each module uses only those listed before it:
//!
//! - [`words`]: text from the input, quoted for terminals and shells.
//! - [`value`] and [`cel`]: data and expressions in which some values are unknown.
//! - [`model`]: objects, and the fields of each that matter.
//! - [`profile`]: what programs and platforms do, as data.
//! - [`cluster`]: the cluster that an [`Input`](cluster::Input) would make.
//! - [`admission`]: which webhooks and policies a request meets.
//! - [`recovery`]: facts that need other facts, what comes back, and why the rest does not.
//! - [`scenario`]: what each outage takes away.
//! - [`plan`]: edits that the analysis confirms.
//! - [`diagnosis`]: what a pasted error message means.
//! - [`finding`]: all of that in words; [`finding::check`] is the way in.

pub mod admission;
pub mod cel;
pub mod cluster;
pub mod diagnosis;
pub mod finding;
pub mod model;
pub mod plan;
pub mod profile;
pub mod recovery;
pub mod scenario;
pub mod value;
pub mod words;
