//! `mrs` on a real S3 server. `tests/servers/run` installs the server and runs these.

#[allow(dead_code, unused_imports)]
#[path = "../end_to_end/harness/mod.rs"]
mod harness;
mod support;

mod commit;
mod connection;
mod distcp;
mod files;
mod jobs;
mod uploads;
