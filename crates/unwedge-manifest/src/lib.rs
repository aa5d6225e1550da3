//! Reads manifests as kubectl does, finds the line of any field, and edits files without disturbing them.
//!
//! **Internal** to unwedge, with no stable API.
//!
//! A [`Loader`] gathers [`Sources`] and hands their objects to the core. The core points back with a
//! [`Site`](unwedge_core::model::Site), which [`Sources::locate`] turns into a [`Location`]; only then is
//! that one document parsed for positions. An [`Editor`] carries a plan's changes out on the text.

mod edit;
mod emit;
mod load;
mod outline;
mod source;

pub use edit::{EditError, Edited, Editor, component, write_all};
pub use emit::to_yaml;
pub use load::{Loader, MAX_BYTES, Manifests, Problem, read_documents, read_text};
pub use source::{Excerpt, Location, Source, Sources};
