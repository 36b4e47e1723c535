//! Maps and reduces as types, for those that set up, keep state and clean up.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{InputFormat, Key, Lines, MapOutput, Output, OutputFormat, Result, Value, Values};

/// A map with a start and an end. Each task makes its own. If the task fails, it is dropped unfinished.
///
/// ```
/// use mr_api::{Mapper, Output, Result, Stage, Utf8Lines, testing::Trial};
///
/// struct Longest(String);
///
/// impl Mapper<Utf8Lines> for Longest {
///     type Settings = ();
///     type Out = Output;
///
///     fn start((): (), _: &mut Output) -> Result<Self> {
///         Ok(Self(String::new()))
///     }
///
///     fn map(&mut self, line: &str, _: &mut Output) -> Result {
///         if line.len() > self.0.len() {
///             self.0 = line.into();
///         }
///         Ok(())
///     }
///
///     fn finish(self, out: &mut Output) -> Result {
///         Ok(out.write(self.0))
///     }
/// }
///
/// let longest = || Stage::from(Stage::read::<Utf8Lines>().mapper::<Longest>());
/// assert_eq!(Trial::new(longest).input("a\nccc\nbb\n").run()?.lines(), ["ccc"]);
/// # Result::Ok(())
/// ```
pub trait Mapper<Format: InputFormat>: Sized + 'static {
    /// What the driver gives the job.
    type Settings: Serialize + DeserializeOwned + 'static;

    /// An [`Emitter`](crate::Emitter), or in a map-only stage an [`Output`].
    type Out: MapOutput;

    /// Runs before the task's first record.
    fn start(settings: Self::Settings, out: &mut Self::Out) -> Result<Self>;

    /// Runs for each record.
    fn map(&mut self, record: Format::Record<'_>, out: &mut Self::Out) -> Result;

    /// Runs after the task's last record, and may still write.
    fn finish(self, _out: &mut Self::Out) -> Result {
        Ok(())
    }
}

/// A reduce with a start and an end. Each task makes its own, even if it gets no keys. If the task fails,
/// it is dropped unfinished.
///
/// ```
/// use mr_api::{Emitter, Output, Reducer, Result, Stage, Utf8Lines, Values, testing::Trial};
///
/// struct Report {
///     total: usize,
/// }
///
/// impl Reducer<str, ()> for Report {
///     type Settings = ();
///
///     fn start((): (), out: &mut Output) -> Result<Self> {
///         out.write(("line", "copies"));
///         Ok(Self { total: 0 })
///     }
///
///     fn reduce(&mut self, line: &str, copies: Values<()>, out: &mut Output) -> Result {
///         let copies = copies.count();
///         self.total += copies;
///         Ok(out.write((line, copies)))
///     }
///
///     fn finish(self, out: &mut Output) -> Result {
///         Ok(out.write(("total", self.total)))
///     }
/// }
///
/// fn report() -> Stage {
///     Stage::read::<Utf8Lines>().map(|line, out: &mut Emitter<str, ()>| Ok(out.emit(line, ()))).reducer::<Report>()
/// }
///
/// let outcome = Trial::new(report).input("a\nb\na\n").run()?;
/// assert_eq!(outcome.lines(), ["line\tcopies", "a\t2", "b\t1", "total\t3"]);
/// # Result::Ok(())
/// ```
pub trait Reducer<K: Key + ?Sized, V: Value + ?Sized, F: OutputFormat = Lines>: Sized + 'static {
    /// What the driver gives the job.
    type Settings: Serialize + DeserializeOwned + 'static;

    /// Runs before the task's first key.
    fn start(settings: Self::Settings, out: &mut Output<F>) -> Result<Self>;

    /// Runs for each key.
    fn reduce(&mut self, key: K::Item<'_>, values: Values<'_, '_, V>, out: &mut Output<F>) -> Result;

    /// Runs after the task's last key, and may still write.
    fn finish(self, _out: &mut Output<F>) -> Result {
        Ok(())
    }
}
