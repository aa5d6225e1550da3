//! `check`, `snapshot`, `rescue`, `restore`, `guard` and `policy` against a real control plane.

#[path = "../control_plane/mod.rs"]
mod control_plane;
#[path = "../docs/mod.rs"]
mod docs;
#[macro_use]
#[path = "../control_plane/pool.rs"]
mod pool;

mod faults;
mod relay;
mod reuse;
mod shell;
mod snapshot;
mod stage;

mod cases;
mod changes;
mod check;
mod deploy;
mod evidence;
mod guard;
mod interrupt;
mod machinery;
mod manual;
mod opening;
mod ownership;
mod policy;
mod probing;
mod rescue;
mod restarts;
mod runbook;
mod stored;

static POOL: pool::Pool<stage::Stage> = pool::Pool::new();
