//! What the JobTracker does on a timer, apart from the scheduler.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mrs_storage::FileStore;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::{Error, Shared};
use crate::Config;

const RELOAD_PERIOD: Duration = Duration::from_millis(500);

pub(super) async fn sweep_uploads(shared: Arc<Shared>) -> Result<(), Error> {
    loop {
        sleep(FileStore::SWEEP_PERIOD).await;
        let Ok(in_use) = shared.core.ask(|scheduler| scheduler.executables_in_use()).await else {
            return Ok(());
        };
        if let Err(error) = block_in_place(|| shared.files.sweep(|hash| in_use.contains(hash))) {
            tracing::warn!("cannot delete old uploads: {error}");
        }
    }
}

/// Acts on a reading only when the next agrees with it, so that a file being saved is not taken half written.
pub(super) async fn reload_config(shared: Arc<Shared>, path: PathBuf, first: Config) -> Result<(), Error> {
    let (mut last_read, mut acted_on) = (Ok(first.clone()), Ok(first));
    loop {
        sleep(RELOAD_PERIOD).await;
        let read = block_in_place(|| Config::load(&path)).map_err(|error| error.to_string());
        if std::mem::replace(&mut last_read, read) != last_read || last_read == acted_on {
            continue;
        }
        acted_on.clone_from(&last_read);
        match last_read.clone() {
            Ok(config) => {
                shared.core.tell(|scheduler| scheduler.on_config(config)).await;
                tracing::info!("reloaded the settings {}", path.display());
            }
            Err(error) => tracing::warn!("keeping the last good settings, because {error}"),
        }
    }
}
