//! From Streaming's options and Hadoop's properties to what the tasks and the cluster need to know.

mod classes;
mod files;
mod keys;
mod properties;
mod steps;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::ffi::OsStringExt;

use mr_api::Value;
pub use properties::{Properties, names_of};
use serde::{Deserialize, Serialize};

use crate::Command;
use crate::tasks::{Shuffle, Step};

/// Those of Streaming's options that say what the job does, as they were typed.
#[derive(Default)]
pub struct Options {
    pub mapper: Option<String>,
    pub combiner: Option<String>,
    pub reducer: Option<String>,
    pub input_format: Option<String>,
    pub input_reader: Option<String>,
    pub output_format: Option<String>,
    pub partitioner: Option<String>,
    pub io: Option<String>,
    pub lazy_output: bool,
    /// Each `-cmdenv`.
    pub variables: Vec<String>,
}

/// Why a job is refused.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("mrs cannot run the Java class {class}; for {option} it has built in: {known}")]
    UnknownClass { option: &'static str, class: String, known: String },
    #[error("{name}={value} is not valid: {cause}")]
    Invalid { name: String, value: String, cause: String },
    #[error("-{0} is empty; give a command, or leave the option out")]
    EmptyCommand(&'static str),
    #[error("{0}")]
    Unsupported(String),
}

impl ConfigError {
    fn invalid(name: &str, value: &str, cause: impl Display) -> Self {
        Self::Invalid { name: name.into(), value: value.into(), cause: cause.to_string() }
    }
}

type Result<T> = std::result::Result<T, ConfigError>;

/// What every task is told.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub mapper: Step,
    pub combiner: Option<Step>,
    pub reducer: Step,
    pub reducers: u32,
    pub shuffle: Shuffle,
    pub packs_files: bool,
    pub writes_sequence_files: bool,
    pub discards_output: bool,
    /// For the commands' environment, as are the next two.
    pub properties: BTreeMap<String, String>,
    pub longest_property: usize,
    pub variables: Vec<(String, String)>,
}

/// A job that is ready but for its paths.
pub struct Configuration {
    settings: Settings,
    /// For the cluster and the job's formats.
    pub properties: BTreeMap<String, String>,
    /// What was asked for and has no effect, or seems to be a mistake.
    pub warnings: Vec<String>,
}

impl Configuration {
    /// The mapper, the combiner and the reducer, where they are commands.
    pub fn commands_mut(&mut self) -> impl Iterator<Item = &mut Command> {
        let Settings { mapper, combiner, reducer, .. } = &mut self.settings;
        [mapper, reducer].into_iter().chain(combiner).filter_map(|step| match step {
            Step::Command(piping) => Some(&mut piping.command),
            _ => None,
        })
    }

    /// The argument of [`program`](crate::program).
    pub fn argument(&self) -> OsString {
        let mut bytes = Vec::new();
        Settings::encode(&self.settings, &mut bytes).expect("settings are plain data");
        OsString::from_vec(bytes)
    }
}

/// Works out a job, piece by piece.
struct Configurer<'a> {
    options: &'a Options,
    properties: Properties,
    /// Properties for the cluster and the formats, which take the place of any that were given.
    added: BTreeMap<String, String>,
    warnings: Vec<String>,
}

/// Checks a job, and works out what it does.
pub fn configure(options: &Options, properties: Properties) -> Result<Configuration> {
    let mut job = Configurer { options, properties, added: BTreeMap::new(), warnings: Vec::new() };
    for name in job.properties.drop_empty() {
        job.no_effect(format_args!("-D {name}="), "as in Hadoop, an empty value leaves the default");
    }
    let input = job.input()?;
    let reducers = job.reducers()?;
    let mapper = job.mapper(input)?;
    let (combiner, reducer) = job.combiner_and_reducer(reducers)?;
    let mapped = job.classes_after(&mapper, files::classes_of(input), "mapreduce.map.output")?;
    let shuffle = job.shuffle(mapped, reducers, &mapper)?;
    let written = job.classes_after(&reducer, Some(mapped), "mapreduce.job.output")?;
    let output = job.output(written)?;
    let limit = job.properties.take_as::<i64>("stream.jobconf.truncate.limit")?;
    let settings = Settings {
        mapper,
        combiner,
        reducer,
        reducers,
        shuffle,
        packs_files: input.packs_files,
        writes_sequence_files: output == classes::OutputClass::Sequence,
        discards_output: output == classes::OutputClass::Null,
        variables: job.variables(),
        properties: job.properties.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        longest_property: limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX),
    };
    Ok(job.finish(settings))
}

impl Configurer<'_> {
    fn add(&mut self, name: &str, value: impl ToString) {
        self.added.insert(name.into(), value.to_string());
    }

    fn no_effect(&mut self, what: impl Display, why: &str) {
        self.warnings.push(format!("{what} has no effect: {why}"));
    }

    /// Takes a property that the job has no use for, and says so if it was given.
    fn pass_over(&mut self, name: &str, why: &str) {
        if self.properties.take(name).is_some() {
            self.no_effect(format_args!("-D {name}"), why);
        }
    }

    fn separator(&mut self, name: &str) -> String {
        let separator = self.properties.take(name).unwrap_or("\t".into());
        let warning = format!(
            "-D {name}={separator} is a backslash and what follows it; in Bash, write $'{separator}'"
        );
        if separator.len() > 1 && separator.starts_with('\\') && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        separator
    }

    /// Hadoop parts `-cmdenv` at every space. That is kept only where each piece is a variable of its own.
    fn variables(&mut self) -> Vec<(String, String)> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let mut variables = Vec::new();
        for given in &self.options.variables {
            let is_list =
                given.split(' ').all(|piece| piece.split_once('=').is_some_and(|(name, _)| is_name(name)));
            for piece in given.splitn(if is_list { usize::MAX } else { 1 }, ' ') {
                match piece.split_once('=').filter(|(name, _)| !name.is_empty()) {
                    Some((name, value)) => variables.push((name.into(), value.into())),
                    None => self.no_effect(format_args!("-cmdenv {piece}"), "write NAME=VALUE"),
                }
            }
        }
        variables
    }

    /// The cluster says which of its own properties have no effect.
    fn finish(mut self, settings: Settings) -> Configuration {
        let mut properties = BTreeMap::new();
        for (name, value) in self.properties.untaken() {
            if name.starts_with("stream.") {
                self.warnings.push(format!("-D {name} has no effect: no command of this job uses it"));
            }
            properties.insert(name.into(), value.into());
        }
        properties.append(&mut self.added);
        Configuration { settings, properties, warnings: self.warnings }
    }
}
