//! The links to the job's side files, in the folder that an attempt runs in.

use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use mrs_proto::{Blame, Failure, Packing, SideFile};
use tokio::task::block_in_place;

use super::{Attempt, Stop};
use crate::programs::Cached;

impl Attempt<'_> {
    /// The links stay good for as long as the result is held.
    pub(super) async fn link_side_files(&self) -> Result<Vec<Cached>, Stop> {
        let folder = self.scratch.working_folder();
        let unusable = |cause| Stop::Scratch { path: folder.clone(), cause };
        let mut held = Vec::new();
        for file in &self.brief.side_files {
            let cached = self.machine.programs.fetch(self.brief, &file.hash).await?;
            let target = match file.packing() {
                Packing::None => cached.path.clone(),
                _ => self.unpacked(file, &cached).await?,
            };
            symlink(target, folder.join(&file.name)).map_err(unusable)?;
            held.push(cached);
        }
        Ok(held)
    }

    async fn unpacked(&self, file: &SideFile, cached: &Cached) -> Result<PathBuf, Stop> {
        let mut last_job = cached.turn.lock().await;
        let is_new_job = std::mem::replace(&mut *last_job, self.brief.job.clone()) != self.brief.job;
        block_in_place(|| crate::archives::unpack(file, &cached.path, is_new_job)).map_err(|cause| {
            let is_the_disk = matches!(
                cause.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem
            );
            let cause = mrs_proto::text::with_causes(&cause);
            let message = format!("cannot unpack the archive {:?}: {cause}", file.name);
            Stop::Failed(Failure::new(if is_the_disk { Blame::Machine } else { Blame::Data }, message))
        })
    }
}
