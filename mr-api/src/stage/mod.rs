//! What a job does: the builder, and the record loops that it compiles for the job's own types.

mod builder;
mod emitter;
mod map_task;
mod reduce_task;
mod sink;
mod skipping;
mod traits;
mod values;

use std::fmt::Display;
use std::marker::PhantomData;

pub use builder::{Joined, Mapped, Reading, Shuffled};
pub use emitter::Emitter;
pub use map_task::MapOutput;
use mrs_proto::{AttemptId, JobSetup, Shuffle, Task, TaskDone};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub(crate) use skipping::Skipped;
pub use traits::{Mapper, Reducer};
pub use values::Values;

use crate::input::Intake;
use crate::testing::Variation;
use crate::{
    Binary, Context, Dataset, Files, FormatOption, InputFormat, Options, Output, OutputFormat, Result,
};

/// One MapReduce pass: an input format, a map, and perhaps a combiner and a reduce.
///
/// A worker process rebuilds the stage by running `main`, so its functions may capture nothing. Values
/// known only at run time travel as the settings `S`: see [`Reading::map_with`].
/// `In` and `Out` say whether it reads and writes [`Files`] or a [`Dataset`].
///
/// ```
/// use mr_api::{Emitter, Stage, Utf8Lines};
///
/// let longest_by_initial: Stage = Stage::read::<Utf8Lines>()
///     .map(|line, out: &mut Emitter<char, usize>| {
///         line.chars().take(1).for_each(|initial| out.emit(initial, line.len()));
///         Ok(())
///     })
///     .reduce(|initial, lengths, out| {
///         out.write((initial, lengths.max().unwrap_or(0)));
///         Ok(())
///     });
/// ```
///
/// A reduce that does not match its map does not compile:
///
/// ```compile_fail,E0631
/// # use mr_api::{Emitter, Lines, Output, Stage, Values};
/// let mismatched: Stage = Stage::read::<Lines>()
///     .map(|_, _: &mut Emitter<u32, u64>| Ok(()))
///     .reduce(|_: u32, _: Values<String>, _: &mut Output| Ok(()));
/// ```
///
/// Nor does a function that captures a variable:
///
/// ```compile_fail,E0080
/// # use mr_api::{Lines, Output, Stage};
/// let label = std::env::args().count();
/// let capturing: Stage = Stage::read::<Lines>().map(move |_, out: &mut Output| Ok(out.write(label))).into();
/// ```
pub struct Stage<S = (), In = Files, Out = Files> {
    pub(crate) erased: ErasedStage,
    types: PhantomData<fn(S, In, Out)>,
}

impl<S> Stage<S> {
    /// Starts a stage that reads its input as `Format`, such as [`Lines`](crate::Lines).
    pub fn read<Format: InputFormat>() -> Reading<S, Format> {
        Reading::new()
    }

    /// Starts a stage that reads the records of a [`Dataset`], which an earlier job made.
    pub fn read_dataset<T: Serialize + DeserializeOwned + 'static>() -> Reading<S, Binary<T>, Dataset<T>> {
        Reading::new()
    }
}

impl<S, In, Out> Stage<S, In, Out> {
    fn new(
        shuffle: Shuffle,
        intakes: Vec<Intake>,
        run: impl Fn(&mut Assignment<'_>) -> Result<TaskDone> + 'static,
    ) -> Self {
        Self { erased: ErasedStage { shuffle, intakes, run: Box::new(run) }, types: PhantomData }
    }

    /// Sets an [option](crate::options) of the output's format, whatever `-D` says. Workers run this
    /// call again, so the value must be the same in every process.
    pub fn option<T: Display>(mut self, option: FormatOption<T>, value: T) -> Self {
        let (run, value) = (self.erased.run, value.to_string());
        let name = option.name();
        self.erased.run = Box::new(move |assignment| {
            let mut setup = assignment.setup.clone();
            setup.properties.insert(name.into(), value.clone());
            let mut with_option =
                Assignment { setup: &setup, failed_at: None, largest_group: None, ..*assignment };
            run(&mut with_option).inspect_err(|_| assignment.failed_at = with_option.failed_at)
        });
        self
    }
}

/// A stage, less its types.
pub(crate) struct ErasedStage {
    pub shuffle: Shuffle,
    /// One for all inputs, or else one for each.
    pub intakes: Vec<Intake>,
    pub run: RunTask,
}

type RunTask = Box<dyn Fn(&mut Assignment<'_>) -> Result<TaskDone>>;

/// The attempt that a worker is running.
pub(crate) struct Assignment<'a> {
    pub attempt: AttemptId,
    pub setup: &'a JobSetup,
    pub task: &'a Task,
    pub variation: Variation,
    /// Where in the input the attempt failed, once it has.
    pub failed_at: Option<String>,
    pub largest_group: Option<mrs_proto::Group>,
}

impl Assignment<'_> {
    fn context(&self) -> Context {
        Context::new(self.attempt, self.setup, self.task)
    }

    fn output<F: OutputFormat>(&self) -> Result<Output<F>> {
        Output::create(self.context(), Options::default().over(&self.setup.properties))
    }

    fn settings<S: Serialize + DeserializeOwned + 'static>(&self) -> Result<S> {
        <S as crate::Value>::decode(&self.setup.settings)
    }
}
