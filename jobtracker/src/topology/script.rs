//! Hadoop's topology script: it gets hosts as arguments, and prints a rack for each.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use mrs_proto::child::{describe_failure, run_shell};

const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq)]
pub(super) struct Script {
    pub path: PathBuf,
    pub max_arguments: usize,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ScriptError {
    #[error(transparent)]
    Run(#[from] std::io::Error),
    #[error("it {0}")]
    Failed(String),
    #[error("it must print one rack, such as /dc1/rack2, for each of its {0} arguments")]
    Malformed(usize),
}

impl Script {
    /// Each host's rack. Blocks.
    pub fn racks_of(&self, hosts: &[&str]) -> Result<Vec<String>, ScriptError> {
        let mut racks = Vec::new();
        for batch in hosts.chunks(self.max_arguments) {
            let arguments: Vec<_> =
                [self.path.as_os_str()].into_iter().chain(batch.iter().map(OsStr::new)).collect();
            let output =
                tokio::runtime::Handle::current().block_on(run_shell("exec", &arguments, TIME_LIMIT))?;
            if !output.status.success() {
                return Err(ScriptError::Failed(describe_failure(&output)));
            }
            let printed: Option<Vec<_>> =
                String::from_utf8_lossy(&output.stdout).split_whitespace().map(super::parse_rack).collect();
            racks.extend(
                printed
                    .filter(|printed| printed.len() == batch.len())
                    .ok_or(ScriptError::Malformed(batch.len()))?,
            );
        }
        Ok(racks)
    }
}
