//! `mrs` on a real HDFS. `tests/servers/run` installs it and runs these tests.

#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;
mod server;

mod distcp;
mod faults;
mod files;
mod fs_shell;
mod jobs;
mod moving;
