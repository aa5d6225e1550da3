//! Gathers the objects of files, folders, streams and renderers.
//!
//! The [`Loader`] is declared in `loader`. Each of `charts`, `paths`, `overlays`, `entry_points`, `stale`, `rounds`,
//! `bootstrap`, `secrets` and `finish` adds a part to it, and uses only those before it.

mod bootstrap;
mod charts;
mod entry_points;
mod finish;
mod flux;
mod loader;
mod manifests;
mod overlays;
mod paths;
mod records;
mod rounds;
mod secrets;
mod stale;

pub use charts::served_by;
pub use loader::Loader;
pub use manifests::Manifests;
