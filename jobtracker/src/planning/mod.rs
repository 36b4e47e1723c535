//! From a client's job to one that the scheduler can run: defaults filled in, input listed and cut.

mod settings;
mod sizing;
mod splits;
mod topology;

use std::path::{Path, PathBuf};

use mrs_proto::text::Size;
use mrs_proto::{
    AcceptedJob, JobBrief, JobPlan, JobSetup, JobSpec, Priority, Shuffle, Split, bytes_to_path, path_to_bytes,
};
use mrs_storage::commit::{Lifetime, Output};
use mrs_storage::{BlockMap, InputFile, Listing, Location};
pub use settings::Settings;
pub use topology::{Topology, TopologyError};

const MAX_FILES: usize = 5_000_000;
const MAX_MAPS: u64 = 2_000_000;
const WAREHOUSE_SCHEME: &str = "warehouse:";
/// Reading these as text would give a wrong answer without any error.
const COMPRESSED_SUFFIXES: [&str; 8] = ["gz", "bz2", "zst", "lz4", "snappy", "deflate", "xz", "zip"];

/// Why a job is refused before it reaches the scheduler.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    Storage(#[from] mrs_storage::Error),
    #[error("-D {key}={value} is not valid: {expected}")]
    BadProperty { key: String, value: String, expected: String },
    #[error("{0} is required")]
    Missing(&'static str),
    #[error("{what} must be {allowed}")]
    OutOfRange { what: &'static str, allowed: String },
    #[error(
        "the job would have more than the limit of {MAX_MAPS} maps; ask for fewer, or raise --split-size"
    )]
    TooManyMaps,
    #[error("the input {} is compressed, which this mrs cannot read; unpack it first", .0.display())]
    Compressed(PathBuf),
    #[error("{} needs a JobTracker started with --warehouse", .0.display())]
    NoWarehouse(PathBuf),
}

/// What planning needs to know of the cluster.
pub struct Planner {
    pub topology: Topology,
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

impl From<Planned> for JobPlan {
    fn from(planned: Planned) -> Self {
        let skipped = planned.skipped.iter().map(path_to_bytes).collect();
        Self { splits: planned.job.splits, skipped, warnings: planned.warnings }
    }
}

impl Planner {
    /// Changes nothing. Blocks, so it must run on a thread that may.
    pub fn plan(&self, spec: JobSpec, mut settings: Settings, slots: u64) -> Result<Planned, PlanError> {
        let output = (!spec.output.is_empty()).then(|| self.resolve(&spec.output)).transpose()?;
        output.as_ref().map(Output::check).transpose()?;
        let mut skipped = Vec::new();
        let mut splits = Vec::new();
        if spec.generated_maps.is_none() {
            let inputs = self.list(&spec.inputs, &mut skipped, &mut settings.warnings)?;
            if inputs.iter().all(Vec::is_empty) {
                settings.warnings.push("the input holds no files".into());
            }
            splits = splits::cut(
                &inputs,
                sizing::split_size(&inputs, settings.split_size, slots)?,
                &self.topology,
            );
        }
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
            sizing::sample(&splits, input_bytes, reducers)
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
        };
        let brief = JobBrief {
            program: spec.program,
            setup: Some(setup),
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

    fn resolve(&self, path: &[u8]) -> Result<Location, PlanError> {
        let path = bytes_to_path(path);
        match (path.strip_prefix(WAREHOUSE_SCHEME), &self.warehouse) {
            (Ok(inside), Some(warehouse)) => Ok(Location::parse(warehouse.join(inside))?),
            (Ok(_), None) => Err(PlanError::NoWarehouse(path.into())),
            (Err(_), _) => Ok(Location::parse(path)?),
        }
    }

    /// The files of each input, with their blocks where those can be had.
    fn list(
        &self,
        inputs: &[Vec<u8>],
        skipped: &mut Vec<PathBuf>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Vec<InputFile>>, PlanError> {
        let mut listing = Listing::new(MAX_FILES);
        let mut starts = Vec::new();
        for input in inputs {
            let (input, start) = (self.resolve(input)?, listing.files.len());
            listing.add_input(&input)?;
            starts.push(start);
            let mut files: Vec<_> = listing.files[start..].iter_mut().collect();
            if let Err(error) = input.file_system.locate(&mut files) {
                warnings.push(format!(
                    "{input} is read without locality, because its blocks cannot be found: {error}"
                ));
            }
        }
        if let Some(file) = listing.files.iter().find(|file| is_compressed(&file.path)) {
            return Err(PlanError::Compressed(file.path.clone()));
        }
        self.run_block_map(&mut listing.files, warnings);
        *skipped = listing.skipped;
        let mut by_input: Vec<_> =
            starts.into_iter().rev().map(|start| listing.files.split_off(start)).collect();
        by_input.reverse();
        Ok(by_input)
    }

    fn run_block_map(&self, files: &mut [InputFile], warnings: &mut Vec<String>) {
        let Some(block_map) = &self.block_map else { return };
        let mut files: Vec<_> = files.iter_mut().filter(|file| file.path.is_absolute()).collect();
        if let Err(error) = tokio::runtime::Handle::current().block_on(block_map.locate(&mut files)) {
            files.iter_mut().for_each(|file| file.blocks.clear());
            warnings.push(format!(
                "the job runs without locality, because the --block-map command failed: {error}"
            ));
        }
    }
}

fn is_compressed(path: &Path) -> bool {
    path.extension()
        .is_some_and(|suffix| COMPRESSED_SUFFIXES.iter().any(|known| suffix.eq_ignore_ascii_case(known)))
}
