//! The last step: how map output is combined, partitioned and grouped, and the reduce.

use std::marker::PhantomData;

use mrs_proto::{Shuffle, TaskDone, TaskKind};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::captures_nothing;
use crate::input::Intake;
use crate::stage::emitter::{self, MakeCombiner};
use crate::stage::sink::{Partitioner, Route};
use crate::stage::{Assignment, reduce_task};
use crate::{
    Binary, Context, Dataset, Files, Key, KeyField, Lines, Output, OutputFormat, Reducer, Result, Sorted,
    Stage, Value, Values,
};

/// Runs a map or a plan task.
type MapSide<V> = Box<dyn Fn(&mut Assignment<'_>, Option<&MakeCombiner<V>>, &Route) -> Result<TaskDone>>;

/// A stage that has its map and its way of shuffling, and needs a reduce.
///
/// By default keys are partitioned by hash, and each part file is in key order. Of
/// [`total_order`](Self::total_order), [`unordered`](Self::unordered) and [`partition`](Self::partition),
/// the last one called counts.
#[must_use]
pub struct Shuffled<S, K: Key + ?Sized, V: Value + ?Sized, F = Lines, In = Files, Out = Files> {
    map_side: MapSide<V>,
    combiner: Option<MakeCombiner<V>>,
    plan: Plan,
    key: PhantomData<K>,
    types: PhantomData<(S, F, In, Out)>,
}

/// All that does not depend on the types.
struct Plan {
    intakes: Vec<Intake>,
    shuffle: Shuffle,
    route: Route,
}

impl<S, Group: KeyField, Order: KeyField, V: Value + ?Sized, F, In, Out>
    Shuffled<S, (Group, Order), V, F, In, Out>
{
    /// Groups by the first half of a `(group, order)` key, and sorts each group by the second. The reduce
    /// gets the group as its key, and `(order, value)` pairs as its values.
    ///
    /// ```
    /// # use mr_api::{Emitter, Stage, Utf8Lines, testing::Trial};
    /// use std::cmp::Reverse;
    ///
    /// fn hottest_day() -> Stage {
    ///     Stage::read::<Utf8Lines>()
    ///         .map(|line, out: &mut Emitter<(String, Reverse<f64>), String>| {
    ///             let [city, day, degrees] = line.split(' ').collect::<Vec<_>>()[..] else {
    ///                 return Err("expected a city, a day and degrees".into());
    ///             };
    ///             Ok(out.emit((city.into(), Reverse(degrees.parse()?)), day.into()))
    ///         })
    ///         .secondary_sort()
    ///         .reduce(|city, days, out| {
    ///             days.take(1).for_each(|(Reverse(degrees), day)| out.write((&city, day, degrees)));
    ///             Ok(())
    ///         })
    /// }
    ///
    /// let trial = Trial::new(hottest_day).input("Oslo Mon -3\nOslo Tue 2.5\nOslo Wed 1\n");
    /// assert_eq!(trial.run()?.lines(), ["Oslo\tTue\t2.5"]);
    /// # mr_api::Result::Ok(())
    /// ```
    ///
    /// # Panics
    /// After [`partition`](Self::partition), which could part a group. Call that afterwards, on the group.
    /// And if called twice: to sort by two fields, make the order a tuple.
    pub fn secondary_sort(self) -> Shuffled<S, Group, Sorted<Order, V>, F, In, Out> {
        let Self { map_side, combiner, mut plan, .. } = self;
        assert!(plan.route.partitioner.is_none(), "call `partition` after `secondary_sort`, not before");
        assert!(
            !V::STARTS_IN_KEY,
            "call `secondary_sort` once, with a key such as `(group, (first, second))`"
        );
        plan.route.group_length = Some(<Group as Key>::leading_length);
        let map_side: MapSide<_> =
            Box::new(move |assignment, _, route| map_side(assignment, combiner.as_ref(), route));
        Shuffled { map_side, combiner: None, plan, key: PhantomData, types: PhantomData }
    }
}

impl<S, K, V, F: OutputFormat, In, Out> Shuffled<S, K, V, F, In, Out>
where
    S: Serialize + DeserializeOwned + 'static,
    K: Key + ?Sized,
    V: Value + ?Sized,
{
    pub(super) fn new(
        intakes: Vec<Intake>,
        map_side: impl Fn(&mut Assignment<'_>, Option<&MakeCombiner<V>>, &Route) -> Result<TaskDone> + 'static,
    ) -> Self {
        let plan = Plan { intakes, shuffle: Shuffle::Hashed, route: Route::default() };
        Self { map_side: Box::new(map_side), combiner: None, plan, key: PhantomData, types: PhantomData }
    }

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
        self.shuffling(Shuffle::TotalOrder)
    }

    /// Lets groups come in any order, which is faster. Each key still has one group.
    pub fn unordered(self) -> Self {
        self.shuffling(Shuffle::Unordered)
    }

    fn shuffling(mut self, shuffle: Shuffle) -> Self {
        (self.plan.shuffle, self.plan.route.partitioner) = (shuffle, None);
        self
    }

    /// Chooses each key's reduce, and so its part file. `partition` gets the key and the number of
    /// reduces, and must always give the same key the same number below that.
    ///
    /// ```
    /// # use mr_api::{Emitter, Stage, Utf8Lines, testing::Trial};
    /// fn odd_and_even() -> Stage {
    ///     Stage::read::<Utf8Lines>()
    ///         .map(|line, out: &mut Emitter<u32, ()>| Ok(out.emit(line.parse()?, ())))
    ///         .partition(|number, reducers| number % reducers)
    ///         .reduce(|number, _, out| Ok(out.write(number)))
    /// }
    ///
    /// let outcome = Trial::new(odd_and_even).input("3\n2\n1\n").reducers(2).run()?;
    /// assert_eq!(outcome.files()["part-00001"], b"1\n3\n");
    /// # mr_api::Result::Ok(())
    /// ```
    pub fn partition(self, partition: impl Fn(K::Item<'_>, u32) -> u32 + Copy + 'static) -> Self {
        self.partition_with(|_, _| Ok(()), move |(), key, reducers| partition(key, reducers))
    }

    /// Like [`partition`](Self::partition), with what `start` makes of the job's settings in each map.
    pub fn partition_with<State: 'static>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        partition: impl Fn(&State, K::Item<'_>, u32) -> u32 + Copy + 'static,
    ) -> Self {
        let (start, partition) = captures_nothing((start, partition));
        let mut shuffled = self.shuffling(Shuffle::Hashed);
        shuffled.plan.route.partitioner = Some(Box::new(move |assignment, context| {
            let (state, reducers) = (start(assignment.settings()?, context)?, context.reducers());
            Ok(Box::new(move |key: &[u8]| Ok(partition(&state, K::decode(key)?, reducers))) as Partitioner)
        }));
        shuffled
    }

    /// Makes the reduce write `Format` rather than lines of text.
    pub fn output<Format: OutputFormat>(self) -> Shuffled<S, K, V, Format, In> {
        self.writing()
    }

    /// Makes the reduce write records of type `T`, as a [`Dataset`] for later jobs.
    pub fn output_dataset<T>(self) -> Shuffled<S, K, V, Binary<T>, In, Dataset<T>>
    where
        T: Serialize + DeserializeOwned + 'static,
    {
        self.writing()
    }

    fn writing<Format, To>(self) -> Shuffled<S, K, V, Format, In, To> {
        Shuffled {
            map_side: self.map_side,
            combiner: self.combiner,
            plan: self.plan,
            key: PhantomData,
            types: PhantomData,
        }
    }

    /// Calls `reduce` once for each key, with the key's values.
    pub fn reduce(
        self,
        reduce: impl Fn(K::Item<'_>, Values<'_, '_, V>, &mut Output<F>) -> Result + 'static,
    ) -> Stage<S, In, Out> {
        self.reduce_with(|_, _| Ok(()), move |(), key, values, out| reduce(key, values, out))
    }

    /// Like [`reduce`](Self::reduce), with state. `start` makes it from the job's settings, once for each task.
    pub fn reduce_with<State>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        reduce: impl Fn(&mut State, K::Item<'_>, Values<'_, '_, V>, &mut Output<F>) -> Result + 'static,
    ) -> Stage<S, In, Out> {
        self.reducing(move |settings, out: &mut Output<F>| start(settings, out), reduce, |_, _| Ok(()))
    }

    /// Reduces with a [`Reducer`], which can also write at the start and the end of a task.
    pub fn reducer<R: Reducer<K, V, F, Settings = S>>(self) -> Stage<S, In, Out> {
        self.reducing(R::start, R::reduce, R::finish)
    }

    fn reducing<State>(
        self,
        start: impl Fn(S, &mut Output<F>) -> Result<State> + 'static,
        reduce: impl Fn(&mut State, K::Item<'_>, Values<'_, '_, V>, &mut Output<F>) -> Result + 'static,
        finish: impl Fn(State, &mut Output<F>) -> Result + 'static,
    ) -> Stage<S, In, Out> {
        let (start, reduce) = captures_nothing((start, reduce));
        let Self { map_side, combiner, plan: Plan { intakes, shuffle, route }, .. } = self;
        Stage::new(shuffle, intakes, move |assignment| {
            if assignment.attempt.task.kind != TaskKind::Reduce {
                return map_side(assignment, combiner.as_ref(), &route);
            }
            let mut out = assignment.output()?;
            let mut state = start(assignment.settings()?, &mut out)?;
            reduce_task::run::<K, V, F>(assignment, &mut out, |key, values, out| {
                reduce(&mut state, key, values, out)
            })?;
            finish(state, &mut out)?;
            reduce_task::finish(assignment, out)
        })
    }
}
