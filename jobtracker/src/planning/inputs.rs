//! A job's input files, and where their blocks are.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use mrs_proto::bytes_to_path;
use mrs_storage::{InputFile, Listing, Location};

use super::{PlanError, Planner};

const MAX_FILES: usize = 5_000_000;

pub struct Inputs {
    /// The files of each input.
    pub files: Vec<Vec<InputFile>>,
    pub skipped: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

impl Planner {
    pub fn resolve(&self, path: &[u8]) -> Result<Location, PlanError> {
        Ok(Location::parse_within(self.warehouse.as_deref(), bytes_to_path(path))?)
    }

    /// Blocks that cannot be found cost locality, never the job.
    pub fn list(&self, inputs: &[Vec<u8>]) -> Result<Inputs, PlanError> {
        let (mut listing, mut starts, mut warnings) = (Listing::new(MAX_FILES), Vec::new(), Vec::new());
        for input in inputs {
            let (input, start) = (self.resolve(input)?, listing.files.len());
            listing.add_input(&input)?;
            starts.push(start);
            let mut files: Vec<_> = listing.files[start..].iter_mut().collect();
            if let Err(error) = input.file_system.locate(&mut files) {
                warnings.push(format!(
                    "{input} is read without locality, because its blocks cannot be found: {error}"
                ));
            }
        }
        warnings.extend(self.run_block_map(&mut listing.files));
        self.racks_changed.fetch_or(self.topology.place_blocks(&mut listing.files), Relaxed);
        let mut files: Vec<_> =
            starts.into_iter().rev().map(|start| listing.files.split_off(start)).collect();
        files.reverse();
        Ok(Inputs { files, skipped: listing.skipped, warnings })
    }

    /// Returns a warning if it fails.
    fn run_block_map(&self, files: &mut [InputFile]) -> Option<String> {
        let block_map = self.block_map.as_ref()?;
        let mut files: Vec<_> = files.iter_mut().filter(|file| file.path.is_absolute()).collect();
        let error = tokio::runtime::Handle::current().block_on(block_map.locate(&mut files)).err()?;
        files.iter_mut().for_each(|file| file.blocks.clear());
        Some(format!("the job runs without locality, because the --block-map command failed: {error}"))
    }
}
