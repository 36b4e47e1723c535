//! Runs a job inside `cargo test`, with no `mrs` and no cluster.
//!
//! A [`Trial`] runs the program's own driver, and the same map, shuffle and reduce code as a worker does,
//! one task after another in a temporary folder.
//!
//! ```
//! use mr_api::testing::Trial;
//! use mr_api::{Emitter, Stage, Utf8Lines};
//!
//! fn first_seen() -> Stage {
//!     Stage::read::<Utf8Lines>()
//!         .map(|line, out: &mut Emitter<usize, String>| Ok(out.emit(line.len(), line.into())))
//!         .reduce(|_, mut lines, out| Ok(out.write(lines.next().unwrap_or_default())))
//! }
//!
//! let trial = Trial::new(first_seen).input("one\ntwo\nsix\n");
//! assert_eq!(trial.run()?.lines(), ["one"]);
//! // The job depends on the order of its values.
//! assert!(trial.run_varied().unwrap_err().to_string().contains("values shuffled"));
//! # mr_api::Result::Ok(())
//! ```

mod outcome;
mod runner;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use mrs_proto::JobSpec;
pub use outcome::Outcome;

use crate::{Program, Result};

/// How many times [`Trial::run_varied`] repeats each kind of variation.
const ROUNDS: u64 = 6;

/// A program with its input and options, to be run in this process.
#[must_use]
pub struct Trial {
    program: Box<dyn Fn() -> Program>,
    /// The name and content of each input's one file.
    inputs: Vec<(PathBuf, Vec<u8>)>,
    side_files: Vec<(PathBuf, Vec<u8>)>,
    arguments: Vec<OsString>,
    defaults: JobSpec,
    conditions: Conditions,
}

/// When a map's combiner hands on its totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Combining {
    /// When memory is full, and at the end of the map.
    #[default]
    AsUsual,
    /// The combiner does not run.
    Never,
    /// After so many records, so that the reduce gets several partial totals of a key.
    Every(usize),
}

/// How one task is to differ from what a worker would do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variation {
    pub order_seed: Option<u64>,
    pub combining: Combining,
}

/// All that should make no difference to a job's result.
#[derive(Clone, Copy, Default)]
struct Conditions {
    variation: Variation,
    /// Into how many maps to cut each file, where its format allows. Zero means one.
    maps_per_file: u64,
}

impl Trial {
    /// A trial of what `program` returns: a [`Program`], or a [`Stage`](crate::Stage) without settings.
    pub fn new<P: Into<Program>>(program: impl Fn() -> P + 'static) -> Self {
        Self {
            program: Box::new(move || program().into()),
            inputs: Vec::new(),
            side_files: Vec::new(),
            arguments: Vec::new(),
            defaults: JobSpec::default(),
            conditions: Conditions::default(),
        }
    }

    /// Adds an `--input`: one file with this content.
    pub fn input(self, content: impl Into<Vec<u8>>) -> Self {
        self.named_input("input", content)
    }

    /// Like [`input`](Self::input), for a job that looks at the file's name or suffix.
    pub fn named_input(mut self, name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.inputs.push((name.into(), content.into()));
        self
    }

    /// Adds a side file. A name such as `model/words.txt` stands for a file in the archive `model`.
    pub fn side_file(mut self, name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        self.side_files.push((name.into(), content.into()));
        self
    }

    /// Adds the job's own arguments: those after `--`.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// As `-D key=value`.
    pub fn property(mut self, key: &str, value: impl Display) -> Self {
        self.defaults.properties.insert(key.into(), value.to_string());
        self
    }

    /// As `--reducers`. The default is one.
    pub fn reducers(mut self, count: u32) -> Self {
        self.defaults.reducers = Some(count);
        self
    }

    /// As `--memory`, in bytes.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.defaults.memory = bytes;
        self
    }

    /// As `--skip-bad-records`.
    pub fn skip_bad_records(self, limit: u32) -> Self {
        self.property(mrs_proto::SKIP_PROPERTY, limit)
    }

    /// Cuts each file into this many maps, where its format allows. The default is one.
    pub fn maps_per_file(mut self, count: u64) -> Self {
        self.conditions.maps_per_file = count;
        self
    }

    /// Hands each key's values to the reduce in an order that `seed` decides. Those of an earlier input
    /// still come first, and a secondary sort still holds.
    pub fn shuffle_values(mut self, seed: u64) -> Self {
        self.conditions.variation.order_seed = Some(seed);
        self
    }

    /// Sets how often the combiner runs.
    pub fn combining(mut self, combining: Combining) -> Self {
        self.conditions.variation.combining = combining;
        self
    }

    /// Runs the program once. The error is that of the driver or of the first task that fails.
    pub fn run(&self) -> Result<Outcome> {
        runner::run(self, self.conditions)
    }

    /// Runs the program as [`run`](Self::run) does, and again with other runs of the combiner, other cuts
    /// of the input and other orders of values. Fails, naming the cause, unless every run writes the same
    /// lines. Their order and their files may differ.
    ///
    /// Sums of floats depend on their order in the last digits, so round them before writing.
    pub fn run_varied(&self) -> Result<Outcome> {
        let (usual, given) = (self.run()?, self.conditions);
        let compare = |how: String, variation, maps_per_file| -> Result {
            let varied = runner::run(self, Conditions { variation, maps_per_file });
            match varied
                .map_err(|error| format!("with {how}, the job fails: {error}"))?
                .difference_from(&usual)
            {
                Some(difference) => Err(format!("with {how}, the output changes: {difference}").into()),
                None => Ok(()),
            }
        };
        let combining = |combining| Variation { combining, ..given.variation };
        compare("no combiner".into(), combining(Combining::Never), given.maps_per_file)?;
        for count in 2..2 + ROUNDS {
            let how = format!("the combiner run for every {count} records");
            compare(how, combining(Combining::Every(count as usize)), given.maps_per_file)?;
            compare(format!("each file cut into {count} maps"), given.variation, count)?;
        }
        for seed in 0..ROUNDS {
            // Past a combiner, few values would be left to shuffle.
            let variation = Variation { order_seed: Some(seed), combining: Combining::Never };
            compare(format!("values shuffled by seed {seed}"), variation, given.maps_per_file)?;
        }
        Ok(usual)
    }
}
