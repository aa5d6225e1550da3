//! Frees a wedged cluster, and puts everything back.
//!
//! [`Assessment`] is pure: it says what is wedged and which [`Cut`]s would free it. [`Rescue`] repeats
//! that on every change and carries it out. Each cut goes in together with its journal, in one write that
//! is conditional on the version read, so [`restore()`] can finish from any point at which a rescue stops.

mod assess;
mod commands;
mod cut;
mod limits;
mod nudge;
mod orphan;
mod outcome;
mod owner;
mod restore;
mod run;
mod unchecked;
mod write;

pub use assess::{Assessment, Down};
pub use commands::Commands;
pub use cut::Cut;
pub use limits::{Limits, OPT_OUT_ANNOTATION};
pub use nudge::sweep_marks;
pub use orphan::{orphans, remove_orphan};
pub use outcome::{Ending, Event, Outcome};
pub use owner::Owner;
pub use restore::{Restoration, restore};
pub use run::{Mode, Rescue};
