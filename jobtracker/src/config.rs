//! The settings of `--conf`. All of them take effect when the file changes.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

/// The queue of a job that names none. It always exists.
pub const DEFAULT_QUEUE: &str = "default";

/// The JobTracker's settings. `docs/settings.md` explains each.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "duration")]
    pub heartbeat: Duration,
    #[serde(deserialize_with = "duration")]
    pub tracker_expiry: Duration,
    #[serde(deserialize_with = "duration")]
    pub locality_wait: Duration,
    #[serde(deserialize_with = "duration")]
    pub blacklist_time: Duration,
    pub history_jobs: NonZeroU32,
    pub max_unfinished_jobs: NonZeroU32,
    pub queues: BTreeMap<String, QueueConfig>,
}

/// A queue's share and limits.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct QueueConfig {
    pub weight: NonZeroU32,
    pub order: JobOrder,
    pub max_slots: NonZeroU32,
    pub max_running_jobs: NonZeroU32,
}

/// How a queue's jobs of equal priority share its slots.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum JobOrder {
    Fair,
    Fifo,
}

/// A settings file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the settings {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("the settings {} are not valid: {cause}", path.display())]
    Invalid { path: PathBuf, cause: Box<toml::de::Error> },
}

impl Default for Config {
    fn default() -> Self {
        Self {
            heartbeat: Duration::from_secs(3),
            tracker_expiry: Duration::from_secs(10),
            locality_wait: Duration::from_secs(2),
            blacklist_time: Duration::from_secs(3600),
            history_jobs: NonZeroU32::new(1000).expect("not zero"),
            max_unfinished_jobs: NonZeroU32::new(15_000).expect("not zero"),
            queues: BTreeMap::new(),
        }
    }
}

impl Default for QueueConfig {
    fn default() -> Self {
        Self {
            weight: NonZeroU32::MIN,
            order: JobOrder::Fair,
            max_slots: NonZeroU32::MAX,
            max_running_jobs: NonZeroU32::MAX,
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let text =
            std::fs::read_to_string(path).map_err(|cause| ConfigError::Read { path: path.into(), cause })?;
        toml::from_str(&text)
            .map_err(|cause| ConfigError::Invalid { path: path.into(), cause: Box::new(cause) })
    }

    /// A tracker gets three chances to be heard before it expires.
    pub fn heartbeat_period(&self) -> Duration {
        self.heartbeat.min(self.tracker_expiry / 3).max(Duration::from_millis(10))
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    match humantime::parse_duration(&String::deserialize(deserializer)?) {
        Ok(duration) if duration <= YEAR => Ok(duration),
        _ => Err(serde::de::Error::custom(
            "expected a duration of at most a year, such as \"500ms\", \"10s\" or \"2h\"",
        )),
    }
}
