//! A stage with its settings, inputs and output: what a driver asks to have run.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mrs_proto::{JobSpec, SKIP_PROPERTY, Shuffle, SideFile, path_to_bytes};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::input::Intake;
use crate::stage::ErasedStage;
use crate::{Dataset, Files, Result, Value};

/// A stage that a [`Program`](crate::Program) knows, with settings of type `S`.
pub struct Registered<S, In = Files, Out = Files> {
    name: String,
    shuffle: Shuffle,
    intakes: Vec<Intake>,
    types: PhantomData<fn(S, In, Out)>,
}

impl<S, In, Out> Registered<S, In, Out> {
    pub(super) fn new(name: &str, stage: &ErasedStage) -> Self {
        Self { name: name.into(), shuffle: stage.shuffle, intakes: stage.intakes.clone(), types: PhantomData }
    }

    /// A job that runs this stage with these settings.
    pub fn job(&self, settings: &S) -> Result<Job<In, Out>>
    where
        S: Serialize + DeserializeOwned + 'static,
    {
        let reads_nothing = self.intakes.iter().any(|intake| !intake.reads_files);
        if reads_nothing && self.intakes.len() > 1 {
            return Err(
                format!("the stage {:?} cannot read `MapNumber` beside other inputs", self.name).into()
            );
        }
        let own = JobSpec {
            stage: self.name.clone(),
            shuffle: self.shuffle.into(),
            settings: S::encode(settings, &mut Vec::new())?.to_vec(),
            generated_maps: reads_nothing.then_some(1),
            ..JobSpec::default()
        };
        Ok(Job { own, intakes: self.intakes.clone(), dataset: None, types: PhantomData })
    }
}

/// A job to run. What it leaves unset comes from the command line.
#[must_use]
pub struct Job<In = Files, Out = Files> {
    /// Only what the driver has set.
    own: JobSpec,
    intakes: Vec<Intake>,
    /// Keeps the dataset that the job reads.
    pub(super) dataset: Option<Rc<PathBuf>>,
    types: PhantomData<fn(In, Out)>,
}

impl<T, Out> Job<Dataset<T>, Out> {
    /// Gives the job the dataset that its stage reads.
    pub fn read(self, dataset: &Dataset<T>) -> Job<Files, Out> {
        let own = JobSpec { inputs: vec![path_to_bytes(dataset.path())], ..self.own };
        Job { own, intakes: self.intakes, dataset: Some(dataset.path.clone()), types: PhantomData }
    }
}

impl<Out> Job<Files, Out> {
    /// Reads this file, folder or glob instead of `--input`. Call it once for each input.
    pub fn input(mut self, path: impl Into<PathBuf>) -> Self {
        self.own.inputs.push(path_to_bytes(path.into()));
        self
    }
}

impl<In> Job<In> {
    /// Writes to this new folder instead of `--output`.
    pub fn output(mut self, path: impl Into<PathBuf>) -> Self {
        self.own.output = path_to_bytes(path.into());
        self
    }
}

impl<In, Out> Job<In, Out> {
    /// Uses this many reduces, whatever `--reducers` says.
    pub fn reducers(mut self, count: u32) -> Self {
        self.own.reducers = Some(count);
        self
    }

    /// For a stage that reads [`MapNumber`](crate::MapNumber), how many maps to run. The default is one.
    pub fn maps(mut self, count: u32) -> Self {
        self.own.generated_maps = self.own.generated_maps.and(Some(count));
        self
    }

    /// Sets a property, whatever `-D` says of it.
    pub fn property(mut self, key: &str, value: impl ToString) -> Self {
        self.own.properties.insert(key.into(), value.to_string());
        self
    }

    /// As `--file`: ships the file at `PATH` or `PATH#NAME` on this machine to every task, which finds it
    /// with [`Context::side_file`](crate::Context::side_file).
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.own.side_files.push(SideFile::file(path.as_ref()));
        self
    }

    /// As `--archive`: like [`file`](Self::file), for a `.tar`, `.tar.gz`, `.tgz`, `.zip` or `.jar` that
    /// tasks find unpacked.
    pub fn archive(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.own.side_files.push(SideFile::archive(path.as_ref())?);
        Ok(self)
    }

    /// As `--skip-bad-records`: passes over up to `limit` records that the format cannot read or the map
    /// returns an error for, and keeps them in the output's `_skipped` folder.
    pub fn skip_bad_records(self, limit: u32) -> Self {
        self.property(SKIP_PROPERTY, limit)
    }

    /// The whole job: what the driver set, over what the command line did.
    pub(super) fn spec(&self, defaults: &JobSpec) -> Result<JobSpec> {
        let (own, mut spec) = (self.own.clone(), defaults.clone());
        (spec.stage, spec.settings, spec.shuffle) = (own.stage, own.settings, own.shuffle);
        (spec.generated_maps, spec.reducers) = (own.generated_maps, own.reducers.or(spec.reducers));
        if !own.inputs.is_empty() {
            spec.inputs = own.inputs;
        }
        if !own.output.is_empty() {
            spec.output = own.output;
        }
        if self.dataset.is_some() && !own.properties.contains_key(SKIP_PROPERTY) {
            // The command line's leave to skip is for the user's input, not for the program's own records.
            spec.properties.remove(SKIP_PROPERTY);
        }
        spec.properties.extend(own.properties);
        spec.side_files.extend(own.side_files);
        let (wanted, given) = (self.intakes.len(), spec.inputs.len());
        if wanted > 1 && wanted != given {
            return Err(format!("this job needs exactly {wanted} --input options, but got {given}").into());
        }
        let splitting = self.intakes.iter().map(|intake| intake.splitting(&spec.properties));
        spec.splitting = splitting.collect::<Result<_>>()?;
        Ok(spec)
    }
}
