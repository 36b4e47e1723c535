//! Faults that need root, on real daemons. `docs/faults.md` says how to run these tests.
//!
//! Each test, and each seed, starts this program again in namespaces of its own for mounts, the network
//! and processes. Whatever it mounts, links or starts there ends with it.

#[path = "../end_to_end/harness/mod.rs"]
#[allow(dead_code, unused_imports)]
mod harness;

mod campaign;
mod fault;
mod isolation;
mod lab;
mod lasting_faults;
mod network;
mod run;
