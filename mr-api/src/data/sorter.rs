//! A map's own records, put in order before it emits them.

use crate::context::PROGRESS;
use crate::{Context, Result};

/// Sorts byte records in a fifth of the task's memory: for a map that combines whole runs of its output
/// at once, where [`combine`](crate::Shuffled::combine) takes two values at a time.
///
/// ```
/// use mr_api::{Lines, Mapper, Output, Result, Sorter, Stage, testing::Trial};
///
/// /// Writes its lines in sorted runs.
/// struct Runs(Sorter);
///
/// impl Mapper<Lines> for Runs {
///     type Settings = ();
///     type Out = Output;
///
///     fn start((): (), out: &mut Output) -> Result<Self> {
///         Ok(Self(Sorter::new(out)))
///     }
///
///     fn map(&mut self, line: &[u8], out: &mut Output) -> Result {
///         if self.0.push(0, line, b"") { Ok(()) } else { self.0.drain(|_, line, _| Ok(out.write(line))) }
///     }
///
///     fn finish(mut self, out: &mut Output) -> Result {
///         self.0.drain(|_, line, _| Ok(out.write(line)))
///     }
/// }
///
/// let runs = || Stage::from(Stage::read::<Lines>().mapper::<Runs>());
/// assert_eq!(Trial::new(runs).input("b\na\n").run()?.lines(), ["a", "b"]);
/// # Result::Ok(())
/// ```
pub struct Sorter(mrs_engine::Sorter);

impl Sorter {
    /// An empty sorter. Make one for the task.
    pub fn new(context: &Context) -> Self {
        Self(mrs_engine::Sorter::new((context.memory / 5) as usize))
    }

    /// Adds a record for the reduce of this number. Returns whether there is room for more: if not,
    /// [`drain`](Self::drain) the sorter.
    #[inline]
    #[must_use]
    pub fn push(&mut self, reduce: u32, key: &[u8], value: &[u8]) -> bool {
        self.0.push(reduce, key, value)
    }

    /// Calls `each` with every record, by reduce, then key, then arrival, and empties the sorter.
    #[inline]
    pub fn drain(&mut self, mut each: impl FnMut(u32, &[u8], &[u8]) -> Result) -> Result {
        self.0.drain(|reduce, key, value| {
            PROGRESS.tick();
            each(reduce, key, value)
        })
    }
}
