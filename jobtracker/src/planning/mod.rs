//! From a client's job to one that the scheduler can run: defaults filled in, input listed and cut.

mod cutting;
mod inputs;
mod per_file;
mod places;
mod settings;
mod sizing;
mod splits;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use crate::config::{BadProperty, Config};
use crate::topology::Topology;
use cutting::Cuts;
use mrs_proto::formats::CodecError;
use mrs_proto::text::Size;
use mrs_proto::{AcceptedJob, JobBrief, JobPlan, JobSetup, JobSpec, Priority, Shuffle, Split, path_to_bytes};
use mrs_storage::commit::{Lifetime, Output};
use mrs_storage::{BlockMap, Location};
pub use settings::Settings;

const MAX_MAPS: u64 = 2_000_000;

/// Why a job is refused before it reaches the scheduler.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Storage(#[from] mrs_storage::Error),
    #[error("-D {0}")]
    BadProperty(#[from] BadProperty),
    #[error("{0} is required")]
    Missing(&'static str),
    #[error("{what} must be {allowed}")]
    OutOfRange { what: &'static str, allowed: String },
    #[error(
        "the job would have more than the limit of {MAX_MAPS} maps; ask for fewer, or raise --split-size"
    )]
    TooManyMaps,
    #[error(transparent)]
    Codec(#[from] CodecError),
    #[error("the input {} is compressed or UTF-16, so it cannot be cut every N lines; convert it first", .0.display())]
    NoLinesToCount(PathBuf),
    #[error("cannot count the lines of {}: {cause}", .0.display(), cause = .1)]
    Unreadable(PathBuf, std::io::Error),
}

/// What planning needs to know of the cluster.
pub struct Planner {
    pub topology: Topology,
    /// Set when storage has told of racks that the scheduler should hear of.
    pub racks_changed: AtomicBool,
    pub block_map: Option<BlockMap>,
    pub warehouse: Option<PathBuf>,
    pub lifetime: Lifetime,
}

/// A job that lacks only its owner, its key and its output's staging.
pub struct Planned {
    pub job: AcceptedJob,
    pub priority: Priority,
    pub output: Option<Location>,
    pub skipped: Vec<PathBuf>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct CutInput {
    splits: Vec<Split>,
    skipped: Vec<PathBuf>,
    /// The paths of the files that cannot be cut.
    uncut: HashSet<Vec<u8>>,
}

impl From<Planned> for JobPlan {
    fn from(planned: Planned) -> Self {
        let skipped = planned.skipped.iter().map(path_to_bytes).collect();
        Self { splits: planned.job.splits, skipped, warnings: planned.warnings }
    }
}

impl Planner {
    /// Changes nothing. Blocks, so it must run on a thread that may.
    pub fn plan(
        &self,
        spec: JobSpec,
        mut settings: Settings,
        config: &Config,
        slots: u64,
    ) -> Result<Planned, PlanError> {
        let output = (!spec.output.is_empty()).then(|| self.resolve(&spec.output)).transpose()?;
        output.as_ref().map(Output::check).transpose()?;
        let CutInput { splits, skipped, uncut } = match spec.generated_maps {
            Some(_) => Default::default(),
            None => self.cut_input(&spec, &mut settings, config, slots)?,
        };
        let maps = spec.generated_maps.map_or(splits.len() as u64, u64::from);
        if maps > MAX_MAPS {
            return Err(PlanError::TooManyMaps);
        }
        let input_bytes = splits.iter().map(Split::length).sum();
        let shuffle = spec.shuffle();
        let reducers = match shuffle {
            Shuffle::MapOnly => 0,
            _ => settings.reducers.unwrap_or_else(|| sizing::reducers(input_bytes, slots)),
        };
        let sample = if shuffle == Shuffle::TotalOrder {
            cutting::gather_windows(sizing::sample(&splits, input_bytes, reducers), |part| {
                uncut.contains(&part.path)
            })
        } else {
            Vec::new()
        };
        let setup = JobSetup {
            stage: spec.stage,
            settings: spec.settings,
            shuffle: spec.shuffle,
            maps: maps as u32,
            reducers,
            memory: settings.memory,
            input_bytes,
            properties: spec.properties,
            skip_limit: settings.skip_limit,
        };
        let brief = JobBrief {
            program: spec.program,
            setup: Some(setup),
            side_files: spec.side_files,
            shuffle_secret: mrs_proto::transport::random_token(),
            timeout_millis: settings.timeout_millis,
            memory_limit: settings
                .memory_limit
                .map_or(self.default_memory_limit(settings.memory), |Size(limit)| limit),
            ..JobBrief::default()
        };
        let (maps, reduces) = (Some(settings.maps), Some(settings.reduces));
        let job = AcceptedJob {
            name: settings.name,
            queue: settings.queue,
            brief: Some(brief),
            splits,
            sample,
            maps,
            reduces,
            ..AcceptedJob::default()
        };
        Ok(Planned { job, priority: settings.priority, output, skipped, warnings: settings.warnings })
    }

    /// A shared machine needs protecting. The machine of an embedded cluster is its user's own.
    fn default_memory_limit(&self, memory: u64) -> u64 {
        match self.lifetime {
            Lifetime::Durable => memory.saturating_add(memory.max(1536 << 20)),
            Lifetime::Temporary => 0,
        }
    }

    fn cut_input(
        &self,
        spec: &JobSpec,
        settings: &mut Settings,
        config: &Config,
        slots: u64,
    ) -> Result<CutInput, PlanError> {
        let inputs::Inputs { files: inputs, skipped, warnings } = self.list(&spec.inputs)?;
        let files = || inputs.iter().flatten();
        let cuts = cutting::allowed(&inputs, &spec.splitting)?;
        settings.warnings.extend(warnings);
        settings.warnings.extend(files().next().is_none().then(|| "the input holds no files".into()));
        // As under Hadoop, the block size is what cuts the files of shared storage.
        let is_plain = files().all(|file| file.path.is_absolute());
        let asked =
            settings.split_size.or(Some(settings.layout.block_size).filter(|&size| size > 0 && is_plain));
        let only_racks_matter = config.rack_aware_storage && is_plain;
        let mut splits = match settings.per_file {
            Some(rule) => rule.cut(&inputs, &cuts, settings.layout.block_size)?,
            None => splits::cut(&inputs, &cuts, sizing::split_size(&inputs, asked, slots)?, |host| {
                !only_racks_matter && self.topology.has_tracker_on(host)
            }),
        };
        splits.iter_mut().filter(|_| only_racks_matter).for_each(|split| split.best_hosts = 0);
        let uncut = files().zip(cuts.iter().flatten()).filter(|(_, cuts)| **cuts == Cuts::Nowhere);
        Ok(CutInput { splits, skipped, uncut: uncut.map(|(file, _)| path_to_bytes(&file.path)).collect() })
    }
}
