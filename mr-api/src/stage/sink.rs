//! Takes a map's encoded records to the engine, each to its bucket.

use fastrand::Rng;
use mrs_engine::{Collector, CutPoints, Layout, Sampler};
use mrs_proto::{Extent, MAP_OUTPUT_FILE, Shuffle, TaskDone, TaskKind, TaskOutput};

use super::Assignment;
use crate::context::PROGRESS;
use crate::error::TaskError;
use crate::{Context, Result, Value};

/// Gives the reduce for a key's bytes.
pub(super) type Partitioner = Box<dyn Fn(&[u8]) -> Result<u32>>;
type MakePartitioner = Box<dyn Fn(&Assignment<'_>, &mut Context) -> Result<Partitioner>>;

/// How a stage's keys find their reduces, where that is not by the whole key and the stage's shuffle.
#[derive(Default)]
pub(super) struct Route {
    /// Of a secondary sort: how much of a key counts.
    pub group_length: Option<fn(&[u8]) -> usize>,
    pub partitioner: Option<MakePartitioner>,
}

pub(super) struct Sink {
    target: Target,
    /// Whether any of the next three is set, which keeps them out of the usual path.
    has_detour: bool,
    group_length: Option<fn(&[u8]) -> usize>,
    partitioner: Option<Partitioner>,
    held: Option<Held>,
    /// The side of a join, which goes before each value.
    pub tag: Option<u8>,
    tagged: Vec<u8>,
    /// How many reduces the job's code can choose from. None if the shuffle leaves it no choice.
    choices: Option<u32>,
    pub value_scratch: Vec<u8>,
    pub record_limit: usize,
    pub records: u64,
    pub bytes: u64,
}

#[allow(clippy::large_enum_variant)]
enum Target {
    Shuffle(Collector),
    /// A plan task keeps keys only, to cut them into this many ranges.
    Sample(Sampler, u32),
}

/// A trial holds all of a map's records, to pass them on in a random order.
struct Held {
    order: Rng,
    records: Vec<(u32, Vec<u8>, Vec<u8>)>,
}

impl Sink {
    pub fn new(
        context: &mut Context,
        assignment: &Assignment<'_>,
        route: &Route,
        budget: usize,
    ) -> Result<Self> {
        let reducers = assignment.setup.reducers;
        let buckets = || Layout::bucket_count(reducers, assignment.setup.input_bytes, assignment.setup.maps);
        let target = if assignment.attempt.task.kind == TaskKind::Plan {
            Target::Sample(Sampler::new(budget), buckets())
        } else {
            let layout = match assignment.setup.shuffle() {
                Shuffle::TotalOrder => Layout::by_range(reducers, CutPoints::decode(&assignment.task.plan)),
                Shuffle::Unordered => Layout::by_hash(reducers, buckets()),
                Shuffle::Hashed | Shuffle::MapOnly => Layout::sorted_runs(reducers),
            };
            Target::Shuffle(Collector::new(layout, &context.scratch.join(MAP_OUTPUT_FILE), budget))
        };
        let partitioner = route.partitioner.as_ref().map(|make| make(assignment, context)).transpose()?;
        let held = assignment
            .variation
            .order_seed
            .map(|seed| Held { order: Rng::with_seed(seed), records: Vec::new() });
        Ok(Self {
            target,
            has_detour: route.group_length.is_some() || partitioner.is_some() || held.is_some(),
            group_length: route.group_length,
            partitioner,
            held,
            tag: None,
            tagged: Vec::new(),
            choices: (assignment.setup.shuffle() == Shuffle::Hashed).then_some(reducers),
            value_scratch: Vec::new(),
            record_limit: mrs_engine::record_limit(context.memory),
            records: 0,
            bytes: 0,
        })
    }

    /// Takes a record, for the reduce that is `chosen` or else for its key's.
    #[inline]
    pub fn put<V: Value + ?Sized>(&mut self, chosen: Option<u32>, key: &[u8], value: &V::Item<'_>) -> Result {
        let mut value = V::encode(value, &mut self.value_scratch)?;
        if key.len() + value.len() > self.record_limit {
            return Err(TaskError::RecordTooLarge(self.record_limit).into());
        }
        if let Some(tag) = self.tag {
            self.tagged.clear();
            self.tagged.push(tag);
            self.tagged.extend_from_slice(value);
            value = &self.tagged;
        }
        self.records += 1;
        self.bytes += (key.len() + value.len()) as u64;
        PROGRESS.tick();
        let group = || self.group_length.map_or(key, |length| &key[..length(key)]);
        let collector = match &mut self.target {
            Target::Shuffle(collector) if !self.has_detour && chosen.is_none() => {
                return Ok(collector.collect(key, value)?);
            }
            Target::Shuffle(collector) => collector,
            Target::Sample(sampler, _) => {
                sampler.offer(group());
                return Ok(());
            }
        };
        let bucket = match (chosen, &self.partitioner) {
            (Some(reduce), _) => check_choice(reduce, self.choices)?,
            (None, Some(partitioner)) => check_choice(partitioner(group())?, self.choices)?,
            (None, None) => collector.bucket_of(group()),
        };
        match &mut self.held {
            Some(held) => held.records.push((bucket, key.into(), value.into())),
            None => collector.collect_in(bucket, key, value)?,
        }
        Ok(())
    }

    pub fn set_aside(&mut self, bytes: &[u8]) -> Result {
        match &mut self.target {
            Target::Shuffle(collector) => Ok(collector.set_aside(bytes)?),
            Target::Sample(..) => Ok(()),
        }
    }

    pub fn finish(self, mut context: Context) -> Result<TaskDone> {
        let mut collector = match self.target {
            Target::Shuffle(collector) => collector,
            Target::Sample(sampler, ranges) => {
                let output = TaskOutput { plan: sampler.encode_cut_points(ranges), ..TaskOutput::default() };
                return Ok(TaskDone { output: Some(output), extents: Vec::new() });
            }
        };
        if let Some(Held { mut order, mut records }) = self.held {
            order.shuffle(&mut records);
            records.iter().try_for_each(|(bucket, key, value)| collector.collect_in(*bucket, key, value))?;
        }
        let written = collector.finish()?;
        context.count_built_in("MAP_OUTPUT_BYTES", self.bytes);
        context.count_built_in(
            "MAP_OUTPUT_MATERIALIZED_BYTES",
            written.extents.iter().map(|extent| extent.length).sum(),
        );
        let message = |mrs_engine::Extent { partition, bucket, offset, length, largest_block }| Extent {
            partition,
            bucket,
            offset,
            length,
            largest_block,
        };
        let output = TaskOutput {
            digest: written.digest,
            counters: context.counters.to_messages(),
            ..TaskOutput::default()
        };
        Ok(TaskDone { output: Some(output), extents: written.extents.into_iter().map(message).collect() })
    }
}

/// Where the job's code may choose, each reduce has one bucket, of its own number.
#[inline]
fn check_choice(reduce: u32, choices: Option<u32>) -> Result<u32> {
    match choices {
        Some(count) if reduce < count => Ok(reduce),
        Some(count) => {
            Err(format!("a key was sent to reduce {reduce}, but the job's reduces are 0 to {}", count - 1)
                .into())
        }
        None => Err("`emit_to` cannot be used with `total_order`, `unordered` or a join".into()),
    }
}
