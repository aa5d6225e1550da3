//! `check`, `snapshot`, `rescue`, `restore` and `guard` against a real control plane.
//!
//! Starting one takes longer than most checks, so each test walks one cluster through several.

#[path = "../control_plane/mod.rs"]
mod control_plane;
#[path = "../docs/mod.rs"]
mod docs;

mod cases;
mod check;
mod deploy;
mod guard;
mod interrupt;
mod manual;
mod relay;
mod rescue;
mod stage;
