//! Every command but `submit-job`, one to a file.

pub mod access;
pub mod audit;
pub mod cluster;
pub mod distcp;
pub mod fs;
pub mod gate;
pub mod job;
pub mod jobtracker;
mod monitoring;
pub mod replicate;
pub mod switchover;
pub mod tasktracker;
pub mod tracker;
pub mod ui;
pub mod verify;

use rustix::process::{Resource, Signal, getrlimit, set_parent_process_death_signal, setrlimit};

use crate::{Error, Result};

/// A daemon holds a file or socket for each tracker, job or worker. If the limit stays, it holds fewer.
pub fn allow_many_open_files() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    let _ = setrlimit(Resource::Nofile, limit);
}

/// Ties a daemon to the `mrs cluster up` that started it.
#[derive(clap::Args)]
pub struct Parent {
    #[arg(long, hide = true)]
    stop_with_parent: bool,
}

impl Parent {
    fn watch(&self) -> Result<()> {
        let signal = self.stop_with_parent.then_some(Signal::INT);
        signal.map_or(Ok(()), |_| {
            set_parent_process_death_signal(signal).map_err(|errno| Error::Runtime(errno.into()))
        })
    }
}
