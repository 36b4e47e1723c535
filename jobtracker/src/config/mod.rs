//! The settings of `--conf`. All of them take effect when the file changes.

mod hadoop;
mod properties;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mrs_storage::{SettingsFileError, SiteProperties, read_text};
pub use properties::BadProperty;
pub(crate) use properties::Properties;
use serde::{Deserialize, Deserializer, Serialize};

use crate::planning::Settings;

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
    pub topology_table: Option<PathBuf>,
    pub topology_script: Option<PathBuf>,
    pub topology_script_arguments: NonZeroU32,
    /// Blocks of plain files are on storage servers, so only their racks matter.
    pub rack_aware_storage: bool,
    /// `-D` properties for the jobs that do not set them.
    pub job_defaults: BTreeMap<String, String>,
    /// The names in the files that mean nothing here.
    #[serde(skip)]
    pub unused: Vec<String>,
}

/// A queue's share and limits.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueConfig {
    pub weight: NonZeroU32,
    pub order: JobOrder,
    pub max_slots: NonZeroU32,
    pub max_running_jobs: NonZeroU32,
}

/// How a queue's jobs of equal priority share its slots.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JobOrder {
    Fair,
    Fifo,
}

/// A settings or topology file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(transparent)]
    File(#[from] SettingsFileError),
    #[error("in the settings, {0}")]
    Property(#[from] BadProperty),
    #[error("--conf takes one TOML file, and {} is a second; merge them", .0.display())]
    SecondToml(PathBuf),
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
            topology_table: None,
            topology_script: None,
            topology_script_arguments: NonZeroU32::new(100).expect("not zero"),
            rack_aware_storage: false,
            job_defaults: BTreeMap::new(),
            unused: Vec::new(),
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
    /// Whether a job's property means anything to the JobTracker.
    pub fn is_job_setting(name: &str, value: &str) -> bool {
        !Settings::unused_among(&[(name.into(), value.into())].into()).is_ok_and(|unused| !unused.is_empty())
    }

    /// Reads at most one TOML file and any of Hadoop's `.xml` files, whose settings come on top.
    pub fn load(paths: &[PathBuf]) -> Result<Self, ConfigError> {
        let (mut own, mut site) = (None, SiteProperties::default());
        for path in paths {
            if path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("xml")) {
                site.add_file(path)?;
            } else if own
                .replace(toml::from_str(&read_text(path)?).map_err(SettingsFileError::invalid(path))?)
                .is_some()
            {
                return Err(ConfigError::SecondToml(path.clone()));
            }
        }
        let mut config: Self = own.unwrap_or_default();
        config.unused = Settings::unused_among(&config.job_defaults)?;
        hadoop::apply(&site.expanded(), &mut config)?;
        // A bare name is looked for beside the settings, as Hadoop's are, and never on the PATH.
        for file in [&mut config.topology_table, &mut config.topology_script].into_iter().flatten() {
            let beside = paths
                .iter()
                .map(|path| Path::new(".").join(path).with_file_name("").join(&file))
                .find(|found| found.exists());
            *file = beside.unwrap_or_else(|| Path::new(".").join(&file));
        }
        Ok(config)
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
