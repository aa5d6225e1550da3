//! Jsonnet. Its imports are resolved here, and `jsonnet` gets a copy of the code that names only copies.

mod program;
mod source;

pub(crate) use program::{Program, Variable};
