//! The first step: an input format gets its map.

use std::fmt::Display;
use std::marker::PhantomData;

use mrs_proto::Part;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Mapped, captures_nothing};
use crate::input::Intake;
use crate::stage::{Assignment, map_task};
use crate::{Context, Files, FormatOption, InputFormat, MapOutput, Mapper, Result};

/// A stage that has its input format, and needs a map.
#[must_use]
pub struct Reading<S, Format, In = Files> {
    intake: Intake,
    types: PhantomData<fn(S, Format, In)>,
}

impl<S, Format: InputFormat, In> Reading<S, Format, In> {
    pub(in crate::stage) fn new() -> Self {
        Self { intake: Intake::of::<Format>(), types: PhantomData }
    }

    /// Sets an [option](crate::options) of this input's format, whatever `-D` says. Workers run this
    /// call again, so the value must be the same in every process.
    pub fn option<T: Display>(mut self, option: FormatOption<T>, value: T) -> Self {
        self.intake.options.set(option, value);
        self
    }
}

impl<S: Serialize + DeserializeOwned + 'static, Format: InputFormat, In> Reading<S, Format, In> {
    /// Calls `map` for each record.
    ///
    /// Name the type of its second argument. With `&mut Emitter<K, V>` the stage goes on to a reduce.
    /// With `&mut Output`, or `&mut Output<F>` for a format other than text, it is map-only, and
    /// `.into()` makes it a [`Stage`](crate::Stage).
    pub fn map<Out: MapOutput>(
        self,
        map: impl Fn(Format::Record<'_>, &mut Out) -> Result + Copy + 'static,
    ) -> Mapped<S, Out, In> {
        self.map_with(|_, _| Ok(()), move |(), record, out| map(record, out))
    }

    /// Like [`map`](Self::map), with state. `start` makes it from the job's settings, once for each task.
    ///
    /// ```
    /// # use mr_api::{Output, Program, Stage, Utf8Lines, testing::Trial};
    /// fn numbered() -> Stage<u64> {
    ///     Stage::read::<Utf8Lines>()
    ///         .map_with(
    ///             |first: u64, _| Ok(first),
    ///             |number, line, out: &mut Output| {
    ///                 out.write((*number, line));
    ///                 *number += 1;
    ///                 Ok(())
    ///             },
    ///         )
    ///         .into()
    /// }
    ///
    /// let trial = Trial::new(|| Program::with_settings(numbered(), |_| Ok(7))).input("a\nb\n");
    /// assert_eq!(trial.run()?.lines(), ["7\ta", "8\tb"]);
    /// # mr_api::Result::Ok(())
    /// ```
    pub fn map_with<State, Out: MapOutput>(
        self,
        start: impl Fn(S, &mut Context) -> Result<State> + 'static,
        map: impl Fn(&mut State, Format::Record<'_>, &mut Out) -> Result + 'static,
    ) -> Mapped<S, Out, In> {
        self.mapping(move |settings, out: &mut Out| start(settings, out), map, |_, _| Ok(()))
    }

    /// Maps with a [`Mapper`], which can also write at the start and the end of a task.
    pub fn mapper<M: Mapper<Format, Settings = S>>(self) -> Mapped<S, M::Out, In> {
        self.mapping(M::start, M::map, M::finish)
    }

    fn mapping<State, Out: MapOutput>(
        self,
        start: impl Fn(S, &mut Out) -> Result<State> + 'static,
        map: impl Fn(&mut State, Format::Record<'_>, &mut Out) -> Result + 'static,
        finish: impl Fn(State, &mut Out) -> Result + 'static,
    ) -> Mapped<S, Out, In> {
        let (start, map) = captures_nothing((start, map));
        let options = self.intake.options.clone();
        let map_loop = move |assignment: &Assignment<'_>, parts: &[Part], out: &mut Out| {
            out.enter(parts.first());
            let mut state = start(assignment.settings()?, out)?;
            map_task::read_parts::<Format, Out>(assignment, parts, &options, out, |record, out| {
                map(&mut state, record, out)
            })?;
            finish(state, out)
        };
        Mapped { map_loops: vec![Box::new(map_loop)], intakes: vec![self.intake], types: PhantomData }
    }
}
