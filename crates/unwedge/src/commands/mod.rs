//! One module for each command: its flags, and what it does with them.

pub mod check;
pub mod drill;
pub mod explain;
pub mod fix;
