//! A POSIX file system: a local disk, or a shared one that every machine mounts at the same path.

mod claim;
mod list;
mod output;

use std::path::{Path, PathBuf};

use mrs_proto::{OutputPlace, bytes_to_path};

use crate::{Claim, Lifetime, Listing, Result, Storage, Winner};

pub(crate) struct Local;

impl Storage for Local {
    fn list(&self, input: &Path, max_files: usize) -> Result<Listing> {
        list::list(input, max_files)
    }

    fn check_output(&self, output: &Path) -> Result<()> {
        output::check(output)
    }

    fn prepare_output(
        &self,
        output: &Path,
        unique: &str,
        lifetime: Lifetime,
    ) -> Result<(OutputPlace, Claim)> {
        output::prepare(output, unique, lifetime)
    }

    fn reclaim_output(&self, place: &OutputPlace) -> Result<Claim> {
        Ok(Box::new(claim::ClaimFile::take(bytes_to_path(&place.path), None)?))
    }

    fn attempts_folder(&self, place: &OutputPlace) -> PathBuf {
        bytes_to_path(&place.staging).join(output::ATTEMPTS)
    }

    fn publish(&self, place: &OutputPlace, winners: &[Winner]) -> Result<()> {
        output::publish(bytes_to_path(&place.staging), bytes_to_path(&place.path), winners)
    }

    fn clean_up(&self, place: &OutputPlace) -> Result<()> {
        output::remove_staging(bytes_to_path(&place.staging))
    }
}
