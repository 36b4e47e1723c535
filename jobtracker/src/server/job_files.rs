//! The files around a job: its side files, and the datasets between the jobs of a chain.

use mrs_proto::{DATASET_PREFIX, SKIPPED_FOLDER, SideFile, side_files};
use mrs_storage::{Kind, Location};
use tonic::Status;

use super::Shared;
use crate::planning::PlanError;

impl Shared {
    pub(super) fn check_side_files(&self, files: &[SideFile]) -> Result<(), Status> {
        side_files::check_names(files).map_err(|error| Status::invalid_argument(error.to_string()))?;
        match files.iter().find(|file| self.files.find(&file.hash).is_none()) {
            Some(SideFile { name, .. }) => Err(Status::failed_precondition(format!(
                "the side file {name:?} has not been uploaded; submit the job again"
            ))),
            None => Ok(()),
        }
    }

    /// Done here because a client needs no access to the data. Blocks.
    pub(super) fn discard_dataset(&self, path: &[u8]) -> Result<(), Status> {
        let dataset = self.planner.resolve(path)?;
        let name = dataset.path.file_name().unwrap_or_default().as_encoded_bytes();
        if !name.starts_with(DATASET_PREFIX.as_bytes()) {
            return Err(Status::invalid_argument(format!("{dataset} is not a dataset of a chain of jobs")));
        }
        Ok(remove_all_but_skipped_records(&dataset).map_err(PlanError::from)?)
    }
}

fn remove_all_but_skipped_records(dataset: &Location) -> mrs_storage::Result<()> {
    dataset.file_system.check_public(&dataset.path)?;
    let is_folder = dataset.stat()?.is_some_and(|entry| entry.kind == Kind::Folder);
    if !is_folder || dataset.join(SKIPPED_FOLDER).stat()?.is_none() {
        return dataset.remove();
    }
    let mut others = dataset.read_folder()?.into_iter().filter(|(name, _)| name != SKIPPED_FOLDER);
    others.try_for_each(|(name, _)| dataset.join(name).remove())
}
