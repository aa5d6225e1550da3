//! Holds what unwedge says of Helm and Argo CD against the real programs. `docs/drill.md` has the long runs.

#[path = "../control_plane/mod.rs"]
mod control_plane;
mod health;
mod programs;
mod random;
mod rendering;
mod waves;
