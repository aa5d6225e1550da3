//! `unwedge register`, run as a user runs it: with no cluster, and against real control planes.

mod cluster;
mod fixture;
mod hooks;
mod live;
mod offline;
mod old_server;
