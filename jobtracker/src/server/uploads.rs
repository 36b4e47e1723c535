//! Releasing a job's output, with the open uploads that its attempts recorded.

use std::sync::Arc;
use std::time::Duration;

use mrs_proto::OutputPlace;
use mrs_storage::commit::Output;
use mrs_storage::transfer::Staging;
use tokio::task::spawn_blocking;

use super::{Error, Shared};

const RETRY_PERIOD: Duration = Duration::from_secs(300);

impl Shared {
    /// Deletes what is staged and frees the path for other jobs. Blocks.
    pub(super) fn release_output(&self, place: &OutputPlace) {
        if let Err(error) = self.clean_up(place) {
            tracing::warn!("{error}");
        }
        self.claims.remove(&place.unique);
    }

    fn clean_up(&self, place: &OutputPlace) -> Result<(), Error> {
        if let Some(transfer) = &place.transfer {
            return Ok(Staging::of(transfer)?.map_or(Ok(()), |staging| staging.clean_up())?);
        }
        let (output, uploads) = (Output::of(place)?, self.journal.uploads(&place.unique)?);
        // First, so that no file can still appear once a failed commit has been undone.
        output.committer().abort_uploads(&output, &uploads)?;
        output.committer().clean_up(&output)?;
        if !uploads.is_empty() {
            self.journal.forget_uploads(&place.unique)?;
        }
        Ok(())
    }
}

/// Goes back to the jobs that ended while their storage could not be reached.
pub(super) async fn retry_clean_ups(shared: Arc<Shared>) -> Result<(), Error> {
    loop {
        let shared = shared.clone();
        let retry = move || {
            let left = shared.journal.outputs_left_with_uploads();
            left.map(|places| places.iter().for_each(|place| shared.release_output(place)))
        };
        spawn_blocking(retry).await??;
        tokio::time::sleep(RETRY_PERIOD).await;
    }
}
