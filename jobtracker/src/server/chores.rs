//! What the JobTracker does on a timer, apart from the scheduler.

use std::sync::Arc;
use std::time::Duration;

use mrs_storage::FileStore;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::{Error, Shared};

const PRUNE_PERIOD: Duration = Duration::from_secs(60);
/// Leaves the journal to others for most of the time.
const PRUNE_PAUSE: Duration = Duration::from_millis(20);

pub(super) async fn prune_winners(shared: Arc<Shared>) -> Result<(), Error> {
    loop {
        sleep(PRUNE_PERIOD).await;
        while block_in_place(|| shared.journal.prune_winners())? {
            sleep(PRUNE_PAUSE).await;
        }
    }
}

pub(super) async fn sweep_uploads(shared: Arc<Shared>) -> Result<(), Error> {
    loop {
        sleep(FileStore::SWEEP_PERIOD).await;
        let Ok(mut in_use) = shared.core.ask(|scheduler| scheduler.executables_in_use()).await else {
            return Ok(());
        };
        in_use.extend(shared.shipping.holder_files());
        if let Err(error) = block_in_place(|| shared.files.sweep(|hash| in_use.contains(hash))) {
            tracing::warn!("cannot delete old uploads: {error}");
        }
    }
}
