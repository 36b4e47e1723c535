//! The steps from [`Stage::read`] to a whole stage.

use std::marker::PhantomData;
use std::ops::DerefMut;

use mrs_proto::{Shuffle, TaskDone, TaskKind};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::emitter::{self, MakeCombiner};
use super::map_task::{self, MapLoop};
use super::{Assignment, Emitter, ErasedStage, Stage, Values, reduce_task};
use crate::{Context, InputFormat, Key, Output, Result, Value};

/// Stops the build if `function` captures anything.
fn captures_nothing<F>(function: F) -> F {
    const {
        assert!(
            size_of::<F>() == 0,
            "a stage's functions run in other processes, so they cannot capture variables; pass values as settings"
        );
    }
    function
}

fn stage<S>(
    shuffle: Shuffle,
    reads_files: bool,
    run: impl Fn(&mut Assignment<'_>) -> Result<TaskDone> + 'static,
) -> Stage<S> {
    Stage { erased: ErasedStage { shuffle, reads_files, run: Box::new(run) }, settings: PhantomData }
}

/// A stage that has its input format, and needs a map.
pub struct Reading<S, Format>(pub(super) PhantomData<fn(S, Format)>);

impl<S: Serialize + DeserializeOwned + 'static, Format: InputFormat> Reading<S, Format> {
    /// Calls `map` for each record.
    ///
    /// Name the type of its second argument. With `&mut Emitter<K, V>` the stage goes on to a reduce.
    /// With `&mut Output` it is map-only, and `.into()` makes it a [`Stage`].
    pub fn map<Out>(
        self,
        map: impl Fn(Format::Record<'_>, &mut Out) -> Result + Copy + 'static,
    ) -> Mapped<S, Out>
    where
        Out: DerefMut<Target = Context> + 'static,
    {
        self.map_with(|_, _| Ok(()), move |(), record, out| map(record, out))
    }

    /// Like [`map`](Self::map), with state. `start` makes it from the job's settings, once for each task.
    ///
    /// ```
    /// # use mr_api::{Output, Stage, Utf8Lines};
    /// let numbered: Stage<u64> = Stage::read::<Utf8Lines>()
    ///     .map_with(
    ///         |first: u64, _| Ok(first),
    ///         |number, line, out: &mut Output| {
    ///             out.write((*number, line));
    ///             *number += 1;
    ///             Ok(())
    ///         },
    ///     )
    ///     .into();
    /// ```
    pub fn map_with<State, Out>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        map: impl Fn(&mut State, Format::Record<'_>, &mut Out) -> Result + 'static,
    ) -> Mapped<S, Out>
    where
        Out: DerefMut<Target = Context> + 'static,
    {
        let (start, map) = captures_nothing((start, map));
        let map_loop = move |assignment: &Assignment<'_>, out: &mut Out| {
            let mut state = start(S::decode(&assignment.setup.settings)?, out)?;
            map_task::read_parts::<Format, Out>(assignment, out, |record, out| map(&mut state, record, out))
        };
        Mapped { map_loop: Box::new(map_loop), reads_files: Format::READS_FILES, settings: PhantomData }
    }
}

/// A stage that has its map.
pub struct Mapped<S, Out> {
    map_loop: MapLoop<Out>,
    reads_files: bool,
    settings: PhantomData<fn(S)>,
}

impl<S> From<Mapped<S, Output>> for Stage<S> {
    fn from(mapped: Mapped<S, Output>) -> Self {
        stage(Shuffle::MapOnly, mapped.reads_files, move |assignment| {
            map_task::run_to_output(assignment, &mapped.map_loop)
        })
    }
}

impl<S, K, V> Mapped<S, Emitter<K, V>>
where
    S: Serialize + DeserializeOwned + 'static,
    K: Key + ?Sized,
    V: Value + ?Sized,
{
    fn shuffled(self) -> Shuffled<S, K, V> {
        Shuffled { mapped: self, combiner: None, shuffle: Shuffle::Hashed }
    }

    /// See [`Shuffled::combine`].
    pub fn combine(self, combine: impl Fn(&mut V, V) -> Result + Copy + 'static) -> Shuffled<S, K, V>
    where
        V: Sized + for<'a> Value<Item<'a> = V, Owned = V>,
    {
        self.shuffled().combine(combine)
    }

    /// See [`Shuffled::total_order`].
    pub fn total_order(self) -> Shuffled<S, K, V> {
        self.shuffled().total_order()
    }

    /// See [`Shuffled::unordered`].
    pub fn unordered(self) -> Shuffled<S, K, V> {
        self.shuffled().unordered()
    }

    /// See [`Shuffled::reduce`].
    pub fn reduce(
        self,
        reduce: impl Fn(K::Item<'_>, Values<'_, '_, V>, &mut Output) -> Result + 'static,
    ) -> Stage<S> {
        self.shuffled().reduce(reduce)
    }

    /// See [`Shuffled::reduce_with`].
    pub fn reduce_with<State>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        reduce: impl Fn(&mut State, K::Item<'_>, Values<'_, '_, V>, &mut Output) -> Result + 'static,
    ) -> Stage<S> {
        self.shuffled().reduce_with(start, reduce)
    }
}

/// A stage that has its map and its way of shuffling, and needs a reduce.
///
/// By default keys are partitioned by hash, and each part file is in key order.
pub struct Shuffled<S, K: Key + ?Sized, V: Value + ?Sized> {
    mapped: Mapped<S, Emitter<K, V>>,
    combiner: Option<MakeCombiner<V>>,
    shuffle: Shuffle,
}

impl<S, K, V> Shuffled<S, K, V>
where
    S: Serialize + DeserializeOwned + 'static,
    K: Key + ?Sized,
    V: Value + ?Sized,
{
    /// Folds a key's values together inside each map, so that fewer are shuffled.
    ///
    /// `combine` gets the total so far and the next value. It may run any number of times for a key,
    /// or not at all, so the reduce must give the same result either way.
    pub fn combine(self, combine: impl Fn(&mut V, V) -> Result + Copy + 'static) -> Self
    where
        V: Sized + for<'a> Value<Item<'a> = V, Owned = V>,
    {
        Self { combiner: Some(emitter::combiner(captures_nothing(combine))), ..self }
    }

    /// Puts the part files in key order end to end. The map first runs on a sample of the input, to find
    /// key ranges of equal weight.
    pub fn total_order(self) -> Self {
        Self { shuffle: Shuffle::TotalOrder, ..self }
    }

    /// Lets groups come in any order, which is faster. Each key still has one group.
    pub fn unordered(self) -> Self {
        Self { shuffle: Shuffle::Unordered, ..self }
    }

    /// Calls `reduce` once for each key, with the key's values.
    pub fn reduce(
        self,
        reduce: impl Fn(K::Item<'_>, Values<'_, '_, V>, &mut Output) -> Result + 'static,
    ) -> Stage<S> {
        self.reduce_with(|_, _| Ok(()), move |(), key, values, out| reduce(key, values, out))
    }

    /// Like [`reduce`](Self::reduce), with state. `start` makes it from the job's settings, once for each task.
    pub fn reduce_with<State>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        reduce: impl Fn(&mut State, K::Item<'_>, Values<'_, '_, V>, &mut Output) -> Result + 'static,
    ) -> Stage<S> {
        let (start, reduce) = captures_nothing((start, reduce));
        let Self { mapped: Mapped { map_loop, reads_files, .. }, combiner, shuffle } = self;
        stage(shuffle, reads_files, move |assignment| {
            if assignment.attempt.task.kind != TaskKind::Reduce {
                return map_task::run_to_shuffle(assignment, &map_loop, combiner.as_ref());
            }
            let mut out = Output::create(assignment.context())?;
            let mut state = start(S::decode(&assignment.setup.settings)?, &mut out)?;
            reduce_task::run::<K, V>(assignment, &mut out, |key, values, out| {
                reduce(&mut state, key, values, out)
            })
        })
    }
}
