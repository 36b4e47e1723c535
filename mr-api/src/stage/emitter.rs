//! Where a map's keys and values go.

use std::marker::PhantomData;

use mrs_engine::{CombineTable, KeyBatch};
use mrs_proto::TaskDone;

use super::Assignment;
use super::sink::{Route, Sink};
use crate::context::{PROGRESS, deref_to_context};
use crate::error::TaskError;
use crate::testing::Combining;
use crate::{Context, Key, MapOutput, Result, Value};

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
        assignment: &Assignment<'_>,
        combiner: Option<&MakeCombiner<V>>,
        route: &Route,
    ) -> Result<Self> {
        let (mut context, combining) = (assignment.context(), assignment.variation.combining);
        let combiner = combiner.filter(|_| combining != Combining::Never);
        let budget = mrs_engine::buffer_budget(context.memory);
        // A sample must weigh each key by how much of it will be shuffled, so it is combined too.
        let table_budget = if combiner.is_some() { budget / 3 * 2 } else { 0 };
        let sink = Sink::new(&mut context, assignment, route, budget - table_budget)?;
        let combiner = combiner.map(|make| make(table_budget, combining));
        Ok(Self { context, combiner, sink, key_scratch: Vec::new(), records: 0, kind: PhantomData })
    }

    /// Goes on, with no combiner, as one side of a join.
    pub(super) fn tagging<Side: Value + ?Sized>(self, tag: u8) -> Emitter<K, Side> {
        let Self { context, mut sink, key_scratch, records, .. } = self;
        sink.tag = Some(tag);
        Emitter { context, combiner: None, sink, key_scratch, records, kind: PhantomData }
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
            None => self.sink.put::<V>(None, key, &value),
        };
        if let Err(error) = outcome {
            self.context.fail(error);
        }
    }

    /// Like [`emit`](Self::emit), to the reduce of this number and past any combiner, for a map whose keys
    /// alone do not say where they go. A key that is sent to two reduces has a group in each.
    #[inline]
    pub fn emit_to(&mut self, reduce: u32, key: K::Item<'_>, value: V::Item<'_>) {
        self.records += 1;
        if let Err(error) = self.sink.put::<V>(Some(reduce), K::encode(&key, &mut self.key_scratch), &value) {
            self.context.fail(error);
        }
    }

    /// For the counters of a map that emits one record for several equal ones: the last stood for `more`,
    /// of this many bytes each.
    #[inline(always)]
    pub fn count_copies(&mut self, more: u64, bytes: usize) {
        self.records += more;
        self.sink.bytes += more * bytes as u64;
    }

    /// For the counters of a map that combines by itself: it emitted `left` records in place of `taken`.
    pub fn count_combined(&mut self, taken: u64, left: u64) {
        self.context.count_built_in("COMBINE_INPUT_RECORDS", taken);
        self.context.count_built_in("COMBINE_OUTPUT_RECORDS", left);
        self.records = (self.records + taken).saturating_sub(left);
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

impl<K: Key + ?Sized, V: Value + ?Sized> MapOutput for Emitter<K, V> {
    #[inline(always)]
    fn written(&self) -> u64 {
        self.records
    }

    fn keep_skipped(&mut self, line: &[u8]) -> Result {
        self.sink.set_aside(line)
    }
}

/// Makes a task's combiner, given its budget.
pub(super) type MakeCombiner<V> = Box<dyn Fn(usize, Combining) -> Combiner<V>>;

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
    Box::new(move |budget, combining| {
        let (batch, drains_always) = match combining {
            Combining::Every(records) => (KeyBatch::of_at_most(records), true),
            _ => (KeyBatch::default(), false),
        };
        let mut table = CombineTable::new(budget);
        let flush = move |batch: &mut KeyBatch<V>, sink: &mut Sink, is_last: bool| {
            table.absorb(batch, combine)?;
            if is_last || drains_always || !table.make_room() {
                table.drain(|key, total| sink.put::<V>(None, key, &total))?;
            }
            Ok(())
        };
        Combiner { batch, flush: Box::new(flush) }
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
