//! The kinds of node, and which of them each pod may get.

pub(in crate::derive) mod daemon_sets;
pub(in crate::derive) mod neighbours;
pub(in crate::derive) mod placement;
pub(in crate::derive) mod pools;
pub(in crate::derive) mod room;
