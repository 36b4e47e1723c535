//! The second step: a map is joined by others, ends the stage, or leads to a shuffle.

use std::marker::PhantomData;

use mrs_proto::Shuffle;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Joined, Shuffled};
use crate::input::Intake;
use crate::stage::map_task::{self, MapLoop};
use crate::{
    Binary, Context, Dataset, Emitter, Files, Key, KeyField, Lines, Output, OutputFormat, Reducer, Result,
    Sorted, Stage, Value, Values,
};

/// A stage that has its map.
#[must_use]
pub struct Mapped<S, Out, In = Files> {
    /// One for all inputs, or else one for each. So are the intakes.
    pub(super) map_loops: Vec<MapLoop<Out>>,
    pub(super) intakes: Vec<Intake>,
    pub(super) types: PhantomData<fn(S, In)>,
}

impl<S, Out> Mapped<S, Out> {
    /// Adds another input, with its own format and map. The job then takes exactly one `--input` for
    /// each, in this order.
    ///
    /// ```
    /// # use mr_api::{Emitter, Stage, Utf8Lines, testing::Trial};
    /// fn stock() -> Stage {
    ///     let bought = Stage::read::<Utf8Lines>().map(|item, out: &mut Emitter<str, i64>| Ok(out.emit(item, 1)));
    ///     let sold = Stage::read::<Utf8Lines>().map(|item, out: &mut Emitter<str, i64>| Ok(out.emit(item, -1)));
    ///     bought.and(sold).reduce(|item, changes, out| Ok(out.write((item, changes.sum::<i64>()))))
    /// }
    ///
    /// assert_eq!(Trial::new(stock).input("pen\npen\n").input("pen\n").run()?.lines(), ["pen\t1"]);
    /// # mr_api::Result::Ok(())
    /// ```
    pub fn and(mut self, other: Self) -> Self {
        self.map_loops.extend(other.map_loops);
        self.intakes.extend(other.intakes);
        self
    }
}

impl<S, F: OutputFormat, In> Mapped<S, Output<F>, In> {
    fn map_only<Out>(self) -> Stage<S, In, Out> {
        let map_loops = self.map_loops;
        Stage::new(Shuffle::MapOnly, self.intakes, move |assignment| {
            map_task::run_to_output(assignment, &map_loops)
        })
    }
}

impl<S, F: OutputFormat, In> From<Mapped<S, Output<F>, In>> for Stage<S, In> {
    fn from(mapped: Mapped<S, Output<F>, In>) -> Self {
        mapped.map_only()
    }
}

impl<S, T: Serialize + DeserializeOwned + 'static, In> Mapped<S, Output<Binary<T>>, In> {
    /// Makes a map-only stage whose output is a [`Dataset`].
    pub fn into_dataset(self) -> Stage<S, In, Dataset<T>> {
        self.map_only()
    }
}

impl<S, K, V> Mapped<S, Emitter<K, V>>
where
    S: Serialize + DeserializeOwned + 'static,
    K: Key + ?Sized,
    V: Value + ?Sized,
{
    /// Pairs this input's values with those of another that have the same key. See [`Joined`].
    pub fn join<Right: Value + ?Sized>(self, right: Mapped<S, Emitter<K, Right>>) -> Joined<S, K, V, Right> {
        Joined::new(self, right)
    }
}

impl<S, Group: KeyField, Order: KeyField, V: Value + ?Sized, In> Mapped<S, Emitter<(Group, Order), V>, In>
where
    S: Serialize + DeserializeOwned + 'static,
{
    /// See [`Shuffled::secondary_sort`].
    pub fn secondary_sort(self) -> Shuffled<S, Group, Sorted<Order, V>, Lines, In> {
        self.shuffled().secondary_sort()
    }
}

impl<S, K, V, In> Mapped<S, Emitter<K, V>, In>
where
    S: Serialize + DeserializeOwned + 'static,
    K: Key + ?Sized,
    V: Value + ?Sized,
{
    fn shuffled(self) -> Shuffled<S, K, V, Lines, In> {
        let map_loops = self.map_loops;
        Shuffled::new(self.intakes, move |assignment, combiner, route| {
            let mut out = Emitter::new(assignment, combiner, route)?;
            map_task::run_loops(assignment, &map_loops, None, &mut out)?;
            out.finish()
        })
    }

    /// See [`Shuffled::combine`].
    pub fn combine(
        self,
        combine: impl Fn(&mut V, V) -> Result + Copy + 'static,
    ) -> Shuffled<S, K, V, Lines, In>
    where
        V: Sized + for<'a> Value<Item<'a> = V, Owned = V>,
    {
        self.shuffled().combine(combine)
    }

    /// See [`Shuffled::total_order`].
    pub fn total_order(self) -> Shuffled<S, K, V, Lines, In> {
        self.shuffled().total_order()
    }

    /// See [`Shuffled::unordered`].
    pub fn unordered(self) -> Shuffled<S, K, V, Lines, In> {
        self.shuffled().unordered()
    }

    /// See [`Shuffled::partition`].
    pub fn partition(
        self,
        partition: impl Fn(K::Item<'_>, u32) -> u32 + Copy + 'static,
    ) -> Shuffled<S, K, V, Lines, In> {
        self.shuffled().partition(partition)
    }

    /// See [`Shuffled::partition_with`].
    pub fn partition_with<State: 'static>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        partition: impl Fn(&State, K::Item<'_>, u32) -> u32 + Copy + 'static,
    ) -> Shuffled<S, K, V, Lines, In> {
        self.shuffled().partition_with(start, partition)
    }

    /// See [`Shuffled::output`].
    pub fn output<F: OutputFormat>(self) -> Shuffled<S, K, V, F, In> {
        self.shuffled().output()
    }

    /// See [`Shuffled::output_dataset`].
    pub fn output_dataset<T>(self) -> Shuffled<S, K, V, Binary<T>, In, Dataset<T>>
    where
        T: Serialize + DeserializeOwned + 'static,
    {
        self.shuffled().output_dataset()
    }

    /// See [`Shuffled::reduce`].
    pub fn reduce(
        self,
        reduce: impl Fn(K::Item<'_>, Values<'_, '_, V>, &mut Output) -> Result + 'static,
    ) -> Stage<S, In> {
        self.shuffled().reduce(reduce)
    }

    /// See [`Shuffled::reduce_with`].
    pub fn reduce_with<State>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        reduce: impl Fn(&mut State, K::Item<'_>, Values<'_, '_, V>, &mut Output) -> Result + 'static,
    ) -> Stage<S, In> {
        self.shuffled().reduce_with(start, reduce)
    }

    /// See [`Shuffled::reducer`].
    pub fn reducer<R: Reducer<K, V, Settings = S>>(self) -> Stage<S, In> {
        self.shuffled().reducer::<R>()
    }
}
