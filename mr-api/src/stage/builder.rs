//! The steps from [`Stage::read`] to a whole stage.

use std::fmt::Display;
use std::marker::PhantomData;
use std::ops::DerefMut;

use mrs_proto::{Shuffle, TaskDone, TaskKind};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::emitter::{self, MakeCombiner};
use super::map_task::{self, MapLoop};
use super::{Assignment, Emitter, ErasedStage, Stage, Values, reduce_task};
use crate::input::Intake;
use crate::{Context, FormatOption, InputFormat, Key, Lines, Options, Output, OutputFormat, Result, Value};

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
    intake: Intake,
    run: impl Fn(&mut Assignment<'_>) -> Result<TaskDone> + 'static,
) -> Stage<S> {
    let reads_files = intake.reads_files;
    Stage { erased: ErasedStage { shuffle, reads_files, run: Box::new(run) }, settings: PhantomData }
}

impl Assignment<'_> {
    pub(super) fn output<F: OutputFormat>(&self) -> Result<Output<F>> {
        Output::create(self.context(), Options::default().over(&self.setup.properties))
    }
}

impl<S> Stage<S> {
    /// Sets an [option](crate::options) of the output's format, whatever `-D` says. Workers run this
    /// call again, so the value must be the same in every process.
    pub fn option<T: Display>(mut self, option: FormatOption<T>, value: T) -> Self {
        let (run, value) = (self.erased.run, value.to_string());
        let name = option.name();
        self.erased.run = Box::new(move |assignment| {
            let mut setup = assignment.setup.clone();
            setup.properties.insert(name.into(), value.clone());
            let mut with_option = Assignment { setup: &setup, failed_at: None, ..*assignment };
            run(&mut with_option).inspect_err(|_| assignment.failed_at = with_option.failed_at)
        });
        self
    }
}

/// A stage that has its input format, and needs a map.
pub struct Reading<S, Format> {
    intake: Intake,
    types: PhantomData<fn(S, Format)>,
}

impl<S, Format: InputFormat> Reading<S, Format> {
    pub(super) fn new() -> Self {
        Self { intake: Intake::of::<Format>(), types: PhantomData }
    }

    /// Sets an [option](crate::options) of this input's format, whatever `-D` says. Workers run this
    /// call again, so the value must be the same in every process.
    pub fn option<T: Display>(mut self, option: FormatOption<T>, value: T) -> Self {
        self.intake.options.set(option, value);
        self
    }
}

impl<S: Serialize + DeserializeOwned + 'static, Format: InputFormat> Reading<S, Format> {
    /// Calls `map` for each record.
    ///
    /// Name the type of its second argument. With `&mut Emitter<K, V>` the stage goes on to a reduce.
    /// With `&mut Output`, or `&mut Output<F>` for a format other than text, it is map-only, and `.into()` makes it a [`Stage`].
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
        let options = self.intake.options.clone();
        let map_loop = move |assignment: &Assignment<'_>, out: &mut Out| {
            let mut state = start(S::decode(&assignment.setup.settings)?, out)?;
            map_task::read_parts::<Format, Out>(assignment, &options, out, |record, out| {
                map(&mut state, record, out)
            })
        };
        Mapped { map_loop: Box::new(map_loop), intake: self.intake, settings: PhantomData }
    }
}

/// A stage that has its map.
pub struct Mapped<S, Out> {
    map_loop: MapLoop<Out>,
    intake: Intake,
    settings: PhantomData<fn(S)>,
}

impl<S, F: OutputFormat> From<Mapped<S, Output<F>>> for Stage<S> {
    fn from(mapped: Mapped<S, Output<F>>) -> Self {
        stage(Shuffle::MapOnly, mapped.intake, move |assignment| {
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
        Shuffled { mapped: self, combiner: None, shuffle: Shuffle::Hashed, format: PhantomData }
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

    /// See [`Shuffled::output`].
    pub fn output<F: OutputFormat>(self) -> Shuffled<S, K, V, F> {
        self.shuffled().output()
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
pub struct Shuffled<S, K: Key + ?Sized, V: Value + ?Sized, F = Lines> {
    mapped: Mapped<S, Emitter<K, V>>,
    combiner: Option<MakeCombiner<V>>,
    shuffle: Shuffle,
    format: PhantomData<fn(F)>,
}

impl<S, K, V, F: OutputFormat> Shuffled<S, K, V, F>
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

    /// Makes the reduce write `Format` rather than lines of text.
    pub fn output<Format: OutputFormat>(self) -> Shuffled<S, K, V, Format> {
        Shuffled { mapped: self.mapped, combiner: self.combiner, shuffle: self.shuffle, format: PhantomData }
    }

    /// Calls `reduce` once for each key, with the key's values.
    pub fn reduce(
        self,
        reduce: impl Fn(K::Item<'_>, Values<'_, '_, V>, &mut Output<F>) -> Result + 'static,
    ) -> Stage<S> {
        self.reduce_with(|_, _| Ok(()), move |(), key, values, out| reduce(key, values, out))
    }

    /// Like [`reduce`](Self::reduce), with state. `start` makes it from the job's settings, once for each task.
    pub fn reduce_with<State>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        reduce: impl Fn(&mut State, K::Item<'_>, Values<'_, '_, V>, &mut Output<F>) -> Result + 'static,
    ) -> Stage<S> {
        let (start, reduce) = captures_nothing((start, reduce));
        let Self { mapped: Mapped { map_loop, intake, .. }, combiner, shuffle, .. } = self;
        stage(shuffle, intake, move |assignment| {
            if assignment.attempt.task.kind != TaskKind::Reduce {
                return map_task::run_to_shuffle(assignment, &map_loop, combiner.as_ref());
            }
            let mut out = assignment.output()?;
            let mut state = start(S::decode(&assignment.setup.settings)?, &mut out)?;
            reduce_task::run::<K, V, F>(assignment, &mut out, |key, values, out| {
                reduce(&mut state, key, values, out)
            })
        })
    }
}
