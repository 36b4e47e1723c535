//! Block locations from an operator's command, for file systems that every node mounts.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use mrs_proto::child::{describe_failure, run_shell};

use crate::{Block, InputFile};

/// At the longest paths, still within the system's limit on a command's arguments.
const BATCH_FILES: usize = 200;
const BATCH_TIME: Duration = Duration::from_secs(30);

/// A command that gets file paths as arguments, and prints a line of JSON for each of their blocks.
#[derive(Clone, Debug)]
pub struct BlockMap {
    pub command: String,
}

/// Why the command gave no locations.
#[derive(Debug, thiserror::Error)]
pub enum BlockMapError {
    #[error("{0}")]
    Run(#[from] io::Error),
    #[error("it {0}")]
    Failed(String),
    #[error(
        "its output is not lines like {{\"path\": \"…\", \"offset\": 0, \"length\": 1, \"hosts\": [\"…\"]}}: {0}"
    )]
    Malformed(#[from] serde_json::Error),
}

#[derive(serde::Deserialize)]
struct Line {
    path: PathBuf,
    offset: u64,
    length: u64,
    hosts: Vec<String>,
}

impl BlockMap {
    /// Fills in each file's blocks.
    pub async fn locate(&self, files: &mut [&mut InputFile]) -> Result<(), BlockMapError> {
        for batch in files.chunks_mut(BATCH_FILES) {
            let mut paths: Vec<&OsStr> = batch.iter().map(|file| file.path.as_os_str()).collect();
            paths.sort_unstable();
            paths.dedup();
            let output = run_shell(&self.command, &paths, BATCH_TIME).await?;
            if !output.status.success() {
                return Err(BlockMapError::Failed(describe_failure(&output)));
            }
            let mut blocks: HashMap<PathBuf, Vec<Block>> = HashMap::new();
            for line in serde_json::Deserializer::from_slice(&output.stdout).into_iter() {
                let Line { path, offset, length, hosts } = line?;
                blocks.entry(path).or_default().push(Block { offset, length, hosts, racks: Vec::new() });
            }
            for file in batch {
                file.blocks = blocks.get(&file.path).cloned().unwrap_or_default();
                file.blocks.sort_by_key(|block| block.offset);
            }
        }
        Ok(())
    }
}
