//! Why something is not read.

use std::fmt;

use unwedge_core::finding::{Reason, Unread};

/// Why something is not read or not rendered.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub(crate) struct Obstacle {
    pub reason: Reason,
    /// A sentence about the thing.
    pub detail: String,
    /// The API group and kind of each object that the thing makes, if all are written out.
    pub kinds: Option<Vec<(String, String)>>,
    /// Whether it keeps out only one part of the thing, and the rest was read.
    pub is_of_a_part: bool,
}

impl Obstacle {
    pub fn new(reason: Reason, detail: impl fmt::Display) -> Self {
        Self { reason, detail: detail.to_string(), kinds: None, is_of_a_part: false }
    }

    pub fn source(detail: impl fmt::Display) -> Self {
        Self::new(Reason::Source, detail)
    }

    pub fn values(detail: impl fmt::Display) -> Self {
        Self::new(Reason::Values, detail)
    }

    pub fn unsupported(detail: impl fmt::Display) -> Self {
        Self::new(Reason::Unsupported, detail)
    }

    /// `what` is how the input reaches for it: "it", "the link a/b".
    pub fn outside(what: impl fmt::Display) -> Self {
        Self::new(Reason::Outside, format_args!("{what} leads out of the checkout"))
    }

    /// The same where the rest of the thing was read.
    pub fn of_a_part(self) -> Self {
        Self { is_of_a_part: true, ..self }
    }

    /// Whether it is only that a download was not made.
    pub fn is_out_of_reach(&self) -> bool {
        matches!(self.reason, Reason::Offline | Reason::Download)
    }

    /// The record of a whole file or folder that it keeps from being read.
    pub fn in_file(self, file: impl fmt::Display) -> Unread {
        let file = file.to_string().trim_start_matches("./").to_owned();
        Unread { reason: self.reason, file, line: 1, object: None, detail: self.detail, kinds: self.kinds }
    }
}
