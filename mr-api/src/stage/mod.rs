//! What a job does: the builder, and the record loops that it compiles for the job's own types.

mod builder;
mod emitter;
mod map_task;
mod reduce_task;
mod values;

use std::marker::PhantomData;

pub use builder::{Mapped, Reading, Shuffled};
pub use emitter::Emitter;
use mrs_proto::{AttemptId, JobSetup, Shuffle, Task, TaskDone};
pub use values::Values;

use crate::{Context, InputFormat, Result};

/// One MapReduce pass: an input format, a map, and perhaps a combiner and a reduce.
///
/// A worker process rebuilds the stage by running `main`, so its functions may capture nothing. Values
/// known only at run time travel as the settings `S`: see [`Reading::map_with`].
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
pub struct Stage<S = ()> {
    pub(crate) erased: ErasedStage,
    settings: PhantomData<fn(S)>,
}

impl<S> Stage<S> {
    /// Starts a stage that reads its input as `Format`, such as [`Lines`](crate::Lines).
    pub fn read<Format: InputFormat>() -> Reading<S, Format> {
        Reading::new()
    }
}

/// A stage, less its types.
pub(crate) struct ErasedStage {
    pub shuffle: Shuffle,
    pub reads_files: bool,
    pub run: RunTask,
}

type RunTask = Box<dyn Fn(&mut Assignment<'_>) -> Result<TaskDone>>;

/// The attempt that a worker is running.
pub(crate) struct Assignment<'a> {
    pub attempt: AttemptId,
    pub setup: &'a JobSetup,
    pub task: &'a Task,
    /// Where in the input the attempt failed, once it has.
    pub failed_at: Option<String>,
}

impl Assignment<'_> {
    fn context(&self) -> Context {
        Context::new(self.attempt, self.setup, self.task)
    }
}
