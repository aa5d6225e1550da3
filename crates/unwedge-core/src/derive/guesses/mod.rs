//! The only maker of a guessed claim. A guess holds in the worst reading alone, so it can make a verdict unknown, and
//! never an error. Since that fails a run, a clue on which ordinary applications trip is no claim at all.

pub(super) mod absences;
pub(super) mod api_clients;
pub(super) mod api_server_place;
pub(super) mod certificate_jobs;
pub(super) mod cloud_controllers;
pub(super) mod drivers;
pub(super) mod finalizers;
pub(super) mod new_nodes;
pub(super) mod readiness;
pub(super) mod registrars;
mod resemblance;
pub(super) mod taints;
pub(super) mod unseen_services;

use std::rc::Rc;

use crate::cluster::{Basis, Guess};

fn guessed(guess: Guess) -> Basis {
    Basis::Guessed(Rc::new(guess))
}
