//! Where a map's keys and values go.

use std::marker::PhantomData;

use mrs_engine::{Collector, CombineTable, CutPoints, KeyBatch, Layout, Sampler};
use mrs_proto::{Extent, MAP_OUTPUT_FILE, Shuffle, TaskDone, TaskKind, TaskOutput};

use super::Assignment;
use crate::context::{PROGRESS, deref_to_context};
use crate::error::TaskError;
use crate::{Context, Key, Result, Value};

/// Takes a map's output on its way to the reduces.
///
/// `Emitter<[u8], u64>` takes `&[u8]` keys and `u64` values, `Emitter<(String, u32), str>` takes
/// `(String, u32)` keys and `&str` values, and so on: see [`Key`] and [`Value`].
pub struct Emitter<K: Key + ?Sized, V: Value + ?Sized> {
    context: Context,
    combiner: Option<Combiner<V>>,
    sink: Sink,
    key_scratch: Vec<u8>,
    records: u64,
    kind: PhantomData<K>,
}

deref_to_context!(impl[K: Key + ?Sized, V: Value + ?Sized] for Emitter<K, V>);

impl<K: Key + ?Sized, V: Value + ?Sized> Emitter<K, V> {
    pub(super) fn new(
        context: Context,
        assignment: &Assignment<'_>,
        combiner: Option<&MakeCombiner<V>>,
    ) -> Self {
        let budget = mrs_engine::buffer_budget(context.memory);
        // A sample must weigh each key by how much of it will be shuffled, so it is combined too.
        let table_budget = if combiner.is_some() { budget / 3 * 2 } else { 0 };
        let sink = Sink::new(&context, assignment, budget - table_budget);
        let combiner = combiner.map(|make| make(table_budget));
        Self { context, combiner, sink, key_scratch: Vec::new(), records: 0, kind: PhantomData }
    }

    /// Sends a value to its key's group.
    ///
    /// If that fails, the attempt does, as soon as the map function returns.
    #[inline(always)]
    pub fn emit(&mut self, key: K::Item<'_>, value: V::Item<'_>) {
        self.records += 1;
        let key = K::encode(&key, &mut self.key_scratch);
        let outcome = match &mut self.combiner {
            Some(combiner) => combiner.push(key, value, &mut self.sink),
            None => self.sink.put::<V>(key, &value),
        };
        if let Err(error) = outcome {
            self.context.fail(error);
        }
    }

    pub(super) fn finish(mut self) -> Result<TaskDone> {
        self.context.check()?;
        if let Some(mut combiner) = self.combiner.take() {
            combiner.flush(&mut self.sink, true)?;
            self.context.count_built_in("COMBINE_INPUT_RECORDS", self.records);
            self.context.count_built_in("COMBINE_OUTPUT_RECORDS", self.sink.records);
        }
        self.context.count_built_in("MAP_OUTPUT_RECORDS", self.records);
        self.sink.finish(self.context)
    }
}

/// Makes a task's combiner, given its budget.
pub(super) type MakeCombiner<V> = Box<dyn Fn(usize) -> Combiner<V>>;

/// Moves a batch into the table, and the table into the sink if it is full or this is the last batch.
type Flush<V> = Box<dyn FnMut(&mut KeyBatch<V>, &mut Sink, bool) -> Result>;

/// The job's combine function lies behind one indirect call for each batch, so that [`Emitter`] need
/// not name its type.
pub(super) struct Combiner<V: Value + ?Sized> {
    batch: KeyBatch<V::Owned>,
    flush: Flush<V::Owned>,
}

pub(super) fn combiner<V>(combine: impl Fn(&mut V, V) -> Result + Copy + 'static) -> MakeCombiner<V>
where
    V: for<'a> Value<Item<'a> = V, Owned = V>,
{
    Box::new(move |budget| {
        let mut table = CombineTable::new(budget);
        let flush = move |batch: &mut KeyBatch<V>, sink: &mut Sink, is_last: bool| {
            table.absorb(batch, combine)?;
            if is_last || !table.make_room() {
                table.drain(|key, total| sink.put::<V>(key, &total))?;
            }
            Ok(())
        };
        Combiner { batch: KeyBatch::default(), flush: Box::new(flush) }
    })
}

impl<V: Value + ?Sized> Combiner<V> {
    #[inline(always)]
    fn push(&mut self, key: &[u8], value: V::Item<'_>, sink: &mut Sink) -> Result {
        if key.len() > sink.record_limit {
            return Err(TaskError::RecordTooLarge(sink.record_limit).into());
        }
        // A value that owns memory is charged as if its total kept all of it, with room to grow.
        let owns_memory = std::mem::needs_drop::<V::Owned>();
        let heap_bytes =
            if owns_memory { 64 + 4 * V::encode(&value, &mut sink.value_scratch)?.len() } else { 0 };
        if self.batch.push(key, V::into_owned(value), heap_bytes) { self.flush(sink, false) } else { Ok(()) }
    }

    #[inline(never)]
    fn flush(&mut self, sink: &mut Sink, is_last: bool) -> Result {
        PROGRESS.tick();
        (self.flush)(&mut self.batch, sink, is_last)
    }
}

/// Takes encoded records.
struct Sink {
    target: Target,
    value_scratch: Vec<u8>,
    record_limit: usize,
    records: u64,
    bytes: u64,
}

#[allow(clippy::large_enum_variant)]
enum Target {
    Shuffle(Collector),
    /// A plan task keeps keys only, to cut them into this many ranges.
    Sample(Sampler, u32),
}

impl Sink {
    fn new(context: &Context, assignment: &Assignment<'_>, budget: usize) -> Self {
        let (reducers, input_bytes) = (assignment.setup.reducers, assignment.setup.input_bytes);
        let target = if assignment.attempt.task.kind == TaskKind::Plan {
            Target::Sample(Sampler::new(budget), Layout::bucket_count(reducers, input_bytes))
        } else {
            let layout = match assignment.setup.shuffle() {
                Shuffle::TotalOrder => Layout::by_range(reducers, CutPoints::decode(&assignment.task.plan)),
                Shuffle::Unordered => Layout::by_hash(reducers, input_bytes),
                Shuffle::Hashed | Shuffle::MapOnly => Layout::sorted_runs(reducers),
            };
            Target::Shuffle(Collector::new(layout, &context.scratch.join(MAP_OUTPUT_FILE), budget))
        };
        Self {
            target,
            value_scratch: Vec::new(),
            record_limit: mrs_engine::record_limit(context.memory),
            records: 0,
            bytes: 0,
        }
    }

    #[inline]
    fn put<V: Value + ?Sized>(&mut self, key: &[u8], value: &V::Item<'_>) -> Result {
        let value = V::encode(value, &mut self.value_scratch)?;
        if key.len() + value.len() > self.record_limit {
            return Err(TaskError::RecordTooLarge(self.record_limit).into());
        }
        self.records += 1;
        self.bytes += (key.len() + value.len()) as u64;
        PROGRESS.tick();
        match &mut self.target {
            Target::Shuffle(collector) => collector.collect(key, value)?,
            Target::Sample(sampler, _) => sampler.offer(key),
        }
        Ok(())
    }

    fn finish(self, mut context: Context) -> Result<TaskDone> {
        let written = match self.target {
            Target::Shuffle(collector) => collector.finish()?,
            Target::Sample(sampler, ranges) => {
                let output = TaskOutput { plan: sampler.encode_cut_points(ranges), ..TaskOutput::default() };
                return Ok(TaskDone { output: Some(output), extents: Vec::new() });
            }
        };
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
