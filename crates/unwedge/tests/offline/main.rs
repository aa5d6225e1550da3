//! `check`, `explain --request` and `fix`, run as a user runs them. No test here needs a cluster.

#[path = "../docs/mod.rs"]
mod docs;

mod accepted;
mod all_clear;
mod basis;
mod changes;
mod denials;
mod examples;
mod fixing;
mod fixture;
mod flags;
mod invariance;
mod kyverno;
mod loading;
mod machinery;
mod manual;
mod platforms;
mod presentation;
mod profiles;
mod programs;
mod properties;
mod recognition;
mod recorded;
mod registrars;
mod scenarios;
mod wording;
