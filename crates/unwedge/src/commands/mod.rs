//! One module for each command: its flags, and what it does with them.

pub mod check;
pub mod explain;
pub mod fix;
