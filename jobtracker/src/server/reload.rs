//! The settings and the topology follow their files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mrs_proto::DEFAULT_RACK;
use tokio::task::block_in_place;

use super::{Error, Shared};
use crate::config::Config;
use crate::state::Journal;
use crate::topology::Sources;

const RELOAD_PERIOD: Duration = Duration::from_millis(500);
/// With one tracker, heartbeats cost nothing, and they are what moves the progress bars.
const EMBEDDED_HEARTBEAT: Duration = Duration::from_millis(250);

pub(super) struct SettingsFiles {
    pub conf: Vec<PathBuf>,
    pub topology: Option<PathBuf>,
    pub is_embedded: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Loaded {
    pub config: Config,
    sources: Sources,
}

impl SettingsFiles {
    pub fn load(&self, journal: &Journal) -> Result<Loaded, Error> {
        let mut config = Config::load(&self.conf)?;
        if self.is_embedded {
            config.heartbeat = EMBEDDED_HEARTBEAT;
        }
        let own_queues = std::mem::replace(&mut config.queues, journal.inherited_queues()?);
        config.queues.extend(own_queues);
        Ok(Loaded { sources: Sources::load(self.topology.as_deref(), &config)?, config })
    }
}

impl Shared {
    /// Puts the settings to use everywhere but in the scheduler.
    pub(super) fn use_settings(&self, Loaded { config, sources }: &Loaded) {
        if !config.unused.is_empty() {
            tracing::warn!("these settings are not used: {}", config.unused.join(", "));
        }
        if config.rack_aware_storage && self.planner.block_map.is_none() {
            tracing::warn!(
                "the storage is rack-aware, but without --block-map nothing says where its blocks are"
            );
        }
        self.planner.topology.set_sources(sources.clone());
        self.config.send_replace(Arc::new(config.clone()));
    }

    /// Tells the scheduler each tracker's rack afresh.
    pub(super) async fn update_racks(&self) {
        let racks = block_in_place(|| self.planner.topology.racks_of_trackers());
        let rack_of = move |name: &str| racks.get(name).map_or(DEFAULT_RACK, String::as_str).to_owned();
        self.core.tell(move |scheduler| scheduler.on_topology(|tracker| rack_of(&tracker.name))).await;
    }
}

/// Acts on a reading only when the next agrees with it, so that a file being saved is not taken half written.
pub(super) async fn watch(shared: Arc<Shared>, files: SettingsFiles, first: Loaded) -> Result<(), Error> {
    let (mut last_read, mut acted_on) = (Ok(first.clone()), Ok(first));
    loop {
        tokio::time::sleep(RELOAD_PERIOD).await;
        let read = block_in_place(|| files.load(&shared.journal)).map_err(|error| error.to_string());
        if std::mem::replace(&mut last_read, read) != last_read || last_read == acted_on {
            continue;
        }
        acted_on.clone_from(&last_read);
        match last_read.clone() {
            Ok(loaded) => {
                shared.use_settings(&loaded);
                shared.core.tell(|scheduler| scheduler.on_config(loaded.config)).await;
                shared.update_racks().await;
                tracing::info!("reloaded the settings and the topology");
            }
            Err(error) => tracing::warn!("keeping the last good settings, because {error}"),
        }
    }
}
