//! What the JobTracker does on a timer, apart from the scheduler.

use std::sync::Arc;

use mrs_storage::FileStore;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::{Error, Shared};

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
