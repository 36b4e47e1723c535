//! What one job of a chain hands to the next.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Finished;

/// Says of a [`Stage`](crate::Stage) that it reads or writes the user's files, not a [`Dataset`].
pub enum Files {}

/// Records of type `T` that one job made for later ones.
///
/// They lie in a hidden folder beside `--output`, and are deleted once this is dropped and no job needs
/// them, or when the program ends, fails or is interrupted.
///
/// ```
/// # use mr_api::{Dataset, Emitter, Files, Output, Program, Stage, Utf8Lines, testing::Trial};
/// fn count() -> Stage<(), Files, Dataset<(String, usize)>> {
///     Stage::read::<Utf8Lines>()
///         .map(|line, out: &mut Emitter<String, ()>| Ok(out.emit(line.into(), ())))
///         .output_dataset()
///         .reduce(|line, copies, out| Ok(out.write((line, copies.count()))))
/// }
///
/// fn shares() -> Stage<i64, Dataset<(String, usize)>> {
///     let share = |total: &mut f64, (line, copies): (String, usize), out: &mut Output| {
///         Ok(out.write((line, copies as f64 / *total)))
///     };
///     Stage::read_dataset().map_with(|total: i64, _| Ok(total as f64), share).into()
/// }
///
/// fn program() -> Program {
///     let mut program = Program::new();
///     let (count, shares) = (program.stage("count", count()), program.stage("shares", shares()));
///     program.driver(move |driver| {
///         let counts = driver.produce(count.job(&())?)?;
///         Ok(shares.job(&counts.counter("task", "MAP_INPUT_RECORDS"))?.read(&counts))
///     });
///     program
/// }
///
/// assert_eq!(Trial::new(program).input("a\nb\na\na\n").run()?.lines(), ["a\t0.75", "b\t0.25"]);
/// # mr_api::Result::Ok(())
/// ```
///
/// A job cannot read a dataset of another type:
///
/// ```compile_fail,E0308
/// # use mr_api::{Dataset, Job};
/// fn mismatch(job: Job<Dataset<u64>>, names: &Dataset<String>) -> Job {
///     job.read(names)
/// }
/// ```
pub struct Dataset<T> {
    /// The driver holds it too, and so can tell when nothing else does.
    pub(super) path: Rc<PathBuf>,
    pub(super) maker: Finished,
    pub(super) records: PhantomData<fn() -> T>,
}

impl<T> Dataset<T> {
    /// A counter of the job that made the dataset. See [`Finished::counter`].
    pub fn counter(&self, group: &str, name: &str) -> i64 {
        self.maker.counter(group, name)
    }

    /// Its folder, for a stage with several inputs to read as [`Binary<T>`](crate::Binary). Keep the
    /// dataset until that job has run.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
