//! Charts, and `helm template`.

pub(crate) mod assignment;
pub(crate) mod chart;
pub(crate) mod lines;
pub(crate) mod release;
pub(crate) mod unknowns;
mod upgrading;
pub(crate) mod values;
pub(crate) mod workshop;
