//! A join of two inputs, as a reduce over values that are tagged with their side.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Mapped, Shuffled};
use crate::stage::map_task;
use crate::{
    Binary, Dataset, Emitter, Files, Key, Lines, Output, OutputFormat, Result, Spool, Stage, Tagged, Value,
};

const LEFT: u8 = 0;
const RIGHT: u8 = 1;

/// Two inputs whose values are to be paired by key. The job takes the left `--input`, then the right.
///
/// Keys come in no particular order. A key's left values are held, on disk if they outgrow a sixteenth of
/// the task's memory, and its right values pass by once. So put the input with fewer rows for each key
/// on the left.
///
/// ```
/// # use mr_api::{Emitter, Stage, Utf8Lines, testing::Trial};
/// fn spending() -> Stage {
///     let users = Stage::read::<Utf8Lines>().map(|line, out: &mut Emitter<u64, str>| {
///         let (id, name) = line.split_once(',').ok_or("expected id,name")?;
///         Ok(out.emit(id.parse()?, name))
///     });
///     let orders = Stage::read::<Utf8Lines>().map(|line, out: &mut Emitter<u64, f64>| {
///         let (user, price) = line.split_once(',').ok_or("expected user,price")?;
///         Ok(out.emit(user.parse()?, price.parse()?))
///     });
///     users.join(orders).inner(|_id, name, price, out| Ok(out.write((name, price))))
/// }
///
/// let trial = Trial::new(spending).input("1,Ada\n2,Bo\n").input("1,9.5\n3,1\n1,20\n");
/// assert_eq!(trial.run()?.lines(), ["Ada\t9.5", "Ada\t20"]);
/// # mr_api::Result::Ok(())
/// ```
#[must_use]
pub struct Joined<S, K: Key + ?Sized, Left: ?Sized, Right: ?Sized, F = Lines, Out = Files> {
    shuffled: Shuffled<S, K, Tagged<[u8]>, F, Files, Out>,
    sides: PhantomData<fn(&Left, &Right)>,
}

impl<S, K, Left, Right, F: OutputFormat, Out> Joined<S, K, Left, Right, F, Out>
where
    S: Serialize + DeserializeOwned + 'static,
    K: Key + ?Sized,
    Left: Value + ?Sized,
    Right: Value + ?Sized,
{
    pub(super) fn new(left: Mapped<S, Emitter<K, Left>>, right: Mapped<S, Emitter<K, Right>>) -> Self {
        let intakes = [left.intakes, right.intakes].concat();
        let (left, right) = (left.map_loops, right.map_loops);
        let shuffled = Shuffled::new(intakes, move |assignment, _, route| {
            let mut out = Emitter::<K, Left>::new(assignment, None, route)?.tagging(LEFT);
            map_task::run_loops(assignment, &left, Some(0), &mut out)?;
            let mut out = out.tagging(RIGHT);
            map_task::run_loops(assignment, &right, Some(left.len()), &mut out)?;
            out.finish()
        });
        Self { shuffled: shuffled.unordered(), sides: PhantomData }
    }

    /// Makes the join write `Format` rather than lines of text.
    pub fn output<Format: OutputFormat>(self) -> Joined<S, K, Left, Right, Format> {
        Joined { shuffled: self.shuffled.output(), sides: PhantomData }
    }

    /// Makes the join write records of type `T`, as a [`Dataset`] for later jobs.
    pub fn output_dataset<T>(self) -> Joined<S, K, Left, Right, Binary<T>, Dataset<T>>
    where
        T: Serialize + DeserializeOwned + 'static,
    {
        Joined { shuffled: self.shuffled.output_dataset(), sides: PhantomData }
    }

    /// Calls `each` for every pair of a left and a right value with the same key.
    pub fn inner(
        self,
        each: impl Fn(&K::Item<'_>, &Left::Item<'_>, &Right::Item<'_>, &mut Output<F>) -> Result + 'static,
    ) -> Stage<S, Files, Out> {
        self.pairing::<false>(move |key, left, right, out| match (left, right) {
            (Some(left), Some(right)) => each(key, left, right, out),
            _ => Ok(()),
        })
    }

    /// Like [`inner`](Self::inner), and also calls `each` for every value that has no partner, with `None`
    /// for the other side. For a left or a right join, return early from the cases that are not wanted.
    pub fn outer(
        self,
        each: impl Fn(&K::Item<'_>, Option<&Left::Item<'_>>, Option<&Right::Item<'_>>, &mut Output<F>) -> Result
        + 'static,
    ) -> Stage<S, Files, Out> {
        self.pairing::<true>(each)
    }

    fn pairing<const OUTER: bool>(
        self,
        each: impl Fn(&K::Item<'_>, Option<&Left::Item<'_>>, Option<&Right::Item<'_>>, &mut Output<F>) -> Result
        + 'static,
    ) -> Stage<S, Files, Out> {
        self.shuffled.reduce_with(
            |_, context| Ok(Spool::<[u8]>::new(context)),
            move |lefts, key, mut values, out| {
                lefts.clear();
                let mut has_right = false;
                // Values come in the order of the inputs, so the left ones are all in before the first right.
                while let Some((side, bytes)) = values.next_value() {
                    if side == LEFT {
                        if has_right {
                            return Err(
                                "a join got a left row after a right one, which is a fault in mrs".into()
                            );
                        }
                        lefts.push(bytes)?;
                        continue;
                    }
                    has_right = true;
                    let right = Right::decode(bytes)?;
                    if OUTER && lefts.is_empty() {
                        each(&key, None, Some(&right), out)?;
                    }
                    lefts.try_for_each(|left| each(&key, Some(&Left::decode(left)?), Some(&right), out))?;
                }
                if OUTER && !has_right {
                    lefts.try_for_each(|left| each(&key, Some(&Left::decode(left)?), None, out))?;
                }
                Ok(())
            },
        )
    }
}
