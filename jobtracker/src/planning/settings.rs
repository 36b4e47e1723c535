//! A job's settings: its own fields first, then its `-D` properties under Hadoop's names, then defaults.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};

use mrs_proto::formats::{self, Codec};
use mrs_proto::text::Size;
use mrs_proto::{DEFAULT_TASK_MEMORY, FileLayout, JobSpec, Priority, Shuffle, TaskPolicy};

use super::PlanError;
use super::per_file::PerFile;
use crate::config::{BadProperty, Config, DEFAULT_QUEUE, Properties};

const MAX_REDUCERS: u32 = 100_000;
const MAX_SKIPPED: u32 = 1_000_000;
const MAX_ATTEMPTS: u8 = 50;
const MIN_MEMORY: Size = Size(1 << 20);
const MAX_SETTINGS: Size = Size(16 << 20);
const MAX_NAME_BYTES: usize = 1024;

pub struct Settings {
    pub name: String,
    pub queue: String,
    pub priority: Priority,
    pub reducers: Option<u32>,
    pub split_size: Option<u64>,
    pub per_file: Option<PerFile>,
    pub memory: u64,
    pub memory_limit: Option<Size>,
    pub timeout_millis: u64,
    pub skip_limit: u32,
    pub layout: FileLayout,
    pub maps: TaskPolicy,
    pub reduces: TaskPolicy,
    pub warnings: Vec<String>,
}

impl Settings {
    pub fn of(spec: &JobSpec, config: &Config) -> Result<Self, PlanError> {
        let mut properties = Properties::new(&spec.properties, Some(&config.job_defaults));
        let mut settings = Self::read(spec, &mut properties)?;
        let is_reserved =
            |key: &&str| ["mapred.", "mapreduce.", "mrs."].iter().any(|prefix| key.starts_with(prefix));
        settings.warnings.extend(
            properties
                .unused()
                .filter(is_reserved)
                .map(|key| format!("-D {key} has no effect: mrs has no such setting")),
        );
        settings.check(spec)?;
        Ok(settings)
    }

    /// Checks the values of `properties`, and returns the names that are not a job's settings.
    pub fn unused_among(properties: &BTreeMap<String, String>) -> Result<Vec<String>, BadProperty> {
        let mut properties = Properties::new(properties, None);
        Self::read(&JobSpec::default(), &mut properties)?;
        Ok(properties.unused().map(String::from).collect())
    }

    fn read(spec: &JobSpec, properties: &mut Properties<'_>) -> Result<Self, BadProperty> {
        take_those_of_formats(properties)?;
        let mut name =
            properties.take(&["mapreduce.job.name", "mapred.job.name"])?.unwrap_or_else(|| spec.name.clone());
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        let queue = properties.take(&["mapreduce.job.queuename", "mapred.job.queue.name"])?;
        let priority = properties.take(&["mapreduce.job.priority", "mapred.job.priority"])?;
        let reducers = properties.take(&["mapreduce.job.reduces", "mapred.reduce.tasks"])?;
        let split_size =
            properties.take(&["mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size"])?;
        let megabytes =
            properties.take::<NonZeroU32>(&["mapreduce.map.memory.mb", "mapred.job.map.memory.mb"])?;
        let megabytes =
            megabytes.max(properties.take(&["mapreduce.reduce.memory.mb", "mapred.job.reduce.memory.mb"])?);
        let memory_limit = properties
            .take(&["mrs.task.memory.limit"])?
            .or(megabytes.map(|limit| Size(u64::from(limit.get()) << 20)));
        // Our buffers must leave the job's own code room under its limit.
        let fitting = memory_limit
            .filter(|limit| limit.0 > 0)
            .map_or(u64::MAX, |limit| (limit.0 / 2).max(MIN_MEMORY.0));
        Ok(Self {
            name,
            queue: Some(spec.queue.clone())
                .filter(|queue| !queue.is_empty())
                .or(queue)
                .unwrap_or(DEFAULT_QUEUE.into()),
            priority: priority.filter(|_| spec.priority.is_none()).unwrap_or(spec.priority()),
            reducers: spec.reducers.or(reducers),
            split_size: Some(spec.split_size)
                .into_iter()
                .chain(split_size.map(|Size(size)| size))
                .find(|&size| size > 0),
            per_file: PerFile::take(properties)?,
            memory: if spec.memory > 0 { spec.memory } else { DEFAULT_TASK_MEMORY.min(fitting) },
            memory_limit,
            timeout_millis: properties
                .take(&["mapreduce.task.timeout", "mapred.task.timeout"])?
                .unwrap_or(600_000),
            skip_limit: properties.take(&[mrs_proto::SKIP_PROPERTY])?.unwrap_or(0),
            layout: FileLayout {
                block_size: properties
                    .take(&["dfs.blocksize", "dfs.block.size"])?
                    .map_or(0, |Size(size)| size),
                replication: properties.take(&["dfs.replication"])?.map_or(0, NonZeroU32::get),
            },
            maps: take_policy(properties, "map")?,
            reduces: take_policy(properties, "reduce")?,
            warnings: Vec::new(),
        })
    }

    fn check(&mut self, spec: &JobSpec) -> Result<(), PlanError> {
        let out_of_range = |what, allowed| Err(PlanError::OutOfRange { what, allowed });
        match spec.generated_maps {
            None if spec.inputs.is_empty() => return Err(PlanError::Missing("--input")),
            Some(_) if !spec.inputs.is_empty() => {
                self.warnings.push("--input has no effect: the job reads nothing".into())
            }
            _ => {}
        }
        match (spec.shuffle(), self.reducers) {
            (_, None) | (Shuffle::MapOnly, Some(0)) => {}
            (Shuffle::MapOnly, Some(_)) => {
                self.warnings.push("--reducers has no effect: the job is map-only".into())
            }
            (_, Some(1..=MAX_REDUCERS)) => {}
            (_, Some(_)) => {
                return out_of_range(
                    "--reducers",
                    format!("from 1 to {MAX_REDUCERS} for a job that has a reduce"),
                );
            }
        }
        if self.memory < MIN_MEMORY.0 {
            return out_of_range("--memory", format!("at least {MIN_MEMORY}"));
        }
        if self.maps.max_attempts.max(self.reduces.max_attempts) > MAX_ATTEMPTS.into() {
            return out_of_range("the number of attempts", format!("at most {MAX_ATTEMPTS}"));
        }
        if self.skip_limit > MAX_SKIPPED {
            return out_of_range("the number of bad records to skip", format!("at most {MAX_SKIPPED}"));
        }
        let property_bytes: usize = spec.properties.iter().map(|(key, value)| key.len() + value.len()).sum();
        if (spec.settings.len() + property_bytes) as u64 > MAX_SETTINGS.0 {
            return out_of_range(
                "a job's settings and properties",
                format!("at most {MAX_SETTINGS}; put larger data in a file"),
            );
        }
        Ok(())
    }
}

/// The job's formats read these. A wrong value is better refused now than by the first reduce.
fn take_those_of_formats(properties: &mut Properties<'_>) -> Result<(), BadProperty> {
    properties.take::<bool>(formats::COMPRESS)?;
    properties.take::<Codec>(formats::CODEC)?;
    let others = [
        formats::COMPRESSION_TYPE,
        formats::KEY_SEPARATOR,
        formats::OUTPUT_SEPARATOR,
        formats::LINES_PER_MAP,
    ];
    others.into_iter().try_for_each(|names| properties.take::<String>(names).map(drop))
}

fn take_policy(properties: &mut Properties<'_>, kind: &str) -> Result<TaskPolicy, BadProperty> {
    let attempts = properties
        .take(&[&format!("mapreduce.{kind}.maxattempts"), &format!("mapred.{kind}.max.attempts")])?;
    let speculate = properties.take(&[
        &format!("mapreduce.{kind}.speculative"),
        &format!("mapred.{kind}.tasks.speculative.execution"),
    ])?;
    Ok(TaskPolicy {
        max_attempts: attempts.map_or(4, NonZeroU8::get).into(),
        speculate: speculate.unwrap_or(true),
    })
}
