//! Stands in for the cluster: cuts a job's input, and runs its tasks one after another.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use mrs_proto::counters::{Counters, SKIPPED_RECORDS, TASK_GROUP};
use mrs_proto::driver_request::Request;
use mrs_proto::formats::line_cuts;
use mrs_proto::worker_report::Report;
use mrs_proto::{
    DEFAULT_TASK_MEMORY, DriverRequest, DriverStart, JobSetup, JobSpec, JobStatus, MAP_OUTPUT_FILE, MapShare,
    Part, SKIP_PROPERTY, Shuffle, Splitting, Task, TaskDone, bytes_to_path, modified_nanos, path_to_bytes,
};

use super::{Conditions, Outcome, Trial, Variation};
use crate::stage::ErasedStage;
use crate::{Result, program, worker};

pub(super) fn run(trial: &Trial, conditions: Conditions) -> Result<Outcome> {
    let folder = tempfile::tempdir()?;
    let (root, program) = (folder.path(), (trial.program)());
    let mut defaults = JobSpec { output: path_to_bytes(root.join("output")), ..trial.defaults.clone() };
    for (index, (name, content)) in trial.inputs.iter().enumerate() {
        let path = root.join(format!("input-{index}")).join(name);
        write(&path, content)?;
        defaults.inputs.push(path_to_bytes(path));
    }
    let start = DriverStart {
        defaults: Some(defaults),
        arguments: trial.arguments.iter().map(|argument| argument.as_encoded_bytes().into()).collect(),
        dataset_prefix: path_to_bytes(root.join("dataset-")),
    };
    let runner = Rc::new(Runner {
        root: root.into(),
        stages: program.stages,
        side_files: trial.side_files.clone(),
        conditions,
        last: RefCell::new(Ok(Counters::default())),
    });
    let link = runner.clone();
    program::drive(start, program.driver, Box::new(move |request| link.answer(request)))?;
    let output = root.join("output");
    let named = |path: PathBuf| Ok((path.strip_prefix(&output)?.to_string_lossy().into(), fs::read(&path)?));
    let files = if output.exists() { files_under(&output, true)? } else { Vec::new() };
    let counters = runner.last.borrow().clone()?;
    Ok(Outcome { files: files.into_iter().map(named).collect::<Result<_>>()?, counters })
}

struct Runner {
    root: PathBuf,
    stages: Vec<(String, ErasedStage)>,
    side_files: Vec<(PathBuf, Vec<u8>)>,
    conditions: Conditions,
    /// The latest job's counters, or why it failed. No job runs after one that has.
    last: RefCell<std::result::Result<Counters, String>>,
}

impl Runner {
    fn answer(&self, request: DriverRequest) -> Result<JobStatus> {
        self.last.borrow().as_ref().map_err(String::clone)?;
        for path in &request.discard {
            fs::remove_dir_all(bytes_to_path(path))?;
        }
        match request.request {
            Some(Request::Run(spec) | Request::Finish(spec)) => {
                self.last.replace(self.run_job(spec).map_err(|error| error.to_string())).ok();
            }
            Some(Request::Refuse(reason)) => return Err(reason.into()),
            Some(Request::Done(_)) | None => {}
        }
        Ok(JobStatus { counters: self.last.borrow().clone()?.to_messages(), ..JobStatus::default() })
    }

    fn run_job(&self, spec: JobSpec) -> Result<Counters> {
        let splits = match spec.generated_maps {
            Some(count) => vec![Vec::new(); count as usize],
            None => self.splits(&spec)?,
        };
        let is_map_only = spec.shuffle() == Shuffle::MapOnly;
        let setup = JobSetup {
            stage: spec.stage.clone(),
            settings: spec.settings.clone(),
            shuffle: spec.shuffle,
            maps: splits.len() as u32,
            reducers: if is_map_only { 0 } else { spec.reducers.unwrap_or(1).max(1) },
            memory: if spec.memory > 0 { spec.memory } else { DEFAULT_TASK_MEMORY },
            input_bytes: splits.iter().flatten().map(|part| part.length).sum(),
            skip_limit: spec.properties.get(SKIP_PROPERTY).map_or(Ok(0), |limit| limit.parse())?,
            properties: spec.properties.clone(),
        };
        let output = bytes_to_path(&spec.output);
        fs::create_dir(output).map_err(|cause| format!("cannot create {}: {cause}", output.display()))?;
        let scratch = tempfile::tempdir_in(&self.root)?;
        let mut job =
            Job { runner: self, spec: &spec, setup, scratch: scratch.path(), counters: Counters::default() };
        job.run(splits)?;
        let (skipped, limit) = (job.counters.get(TASK_GROUP, SKIPPED_RECORDS), job.setup.skip_limit);
        if skipped > limit.into() {
            return Err(format!(
                "the maps met {skipped} bad records, more than the {limit} that the job may skip"
            )
            .into());
        }
        Ok(job.counters)
    }

    /// One map for each range.
    fn splits(&self, spec: &JobSpec) -> Result<Vec<Vec<Part>>> {
        if spec.inputs.is_empty() {
            return Err("the job needs an input; give it one with `Trial::input`".into());
        }
        let mut splits = Vec::new();
        for (input, path) in (0..).zip(&spec.inputs) {
            let splitting = spec.splitting.get(input as usize).or(spec.splitting.last());
            for file in files_under(bytes_to_path(path), false)? {
                let metadata = file.metadata()?;
                let cuts = self.cuts(&file, metadata.len(), splitting.copied().unwrap_or_default())?;
                let whole = Part {
                    path: path_to_bytes(&file),
                    input,
                    file_size: metadata.len(),
                    modified_nanos: modified_nanos(&metadata),
                    ..Part::default()
                };
                splits.extend(
                    cuts.windows(2)
                        .map(|cut| vec![Part { offset: cut[0], length: cut[1] - cut[0], ..whole.clone() }]),
                );
            }
        }
        Ok(splits)
    }

    /// From 0 to the file's size.
    fn cuts(&self, file: &Path, size: u64, splitting: Splitting) -> Result<Vec<u64>> {
        let mut cuts = vec![0];
        if splitting.lines_per_map > 0 {
            cuts.extend(line_cuts(fs::File::open(file)?, splitting.lines_per_map, u64::MAX)?);
        } else if !splitting.whole_files {
            let count = self.conditions.maps_per_file.min(size);
            cuts.extend((1..count).map(|cut| cut * size / count));
        }
        cuts.push(size);
        Ok(cuts)
    }
}

struct Job<'a> {
    runner: &'a Runner,
    spec: &'a JobSpec,
    setup: JobSetup,
    scratch: &'a Path,
    counters: Counters,
}

impl Job<'_> {
    fn run(&mut self, splits: Vec<Vec<Part>>) -> Result {
        let mut plan = mrs_proto::Bytes::new();
        if self.spec.shuffle() == Shuffle::TotalOrder {
            let (done, _) = self.run_task('p', 0, Task { parts: splits.concat(), ..Task::default() })?;
            plan = done.output.unwrap_or_default().plan.into();
        }
        let mut outputs = Vec::new();
        for (map, parts) in (0..).zip(splits) {
            let input = parts.first().map(|part| part.input);
            let task =
                Task { parts, plan: plan.clone(), has_output: self.setup.reducers == 0, ..Task::default() };
            let (done, scratch) = self.run_task('m', map, task)?;
            let path = path_to_bytes(scratch.join(MAP_OUTPUT_FILE));
            outputs.push((input, MapShare { map, path, extents: done.extents, ..MapShare::default() }));
        }
        if let Some(seed) = self.runner.conditions.variation.order_seed {
            fastrand::Rng::with_seed(seed).shuffle(&mut outputs);
            outputs.sort_by_key(|(input, _)| *input);
        }
        for reduce in 0..self.setup.reducers {
            let mut shares: Vec<_> = outputs.iter().map(|(_, share)| share.clone()).collect();
            shares.iter_mut().for_each(|share| share.extents.retain(|extent| extent.partition == reduce));
            self.run_task('r', reduce, Task { shares, has_output: true, ..Task::default() })?;
        }
        Ok(())
    }

    /// Also returns the task's scratch folder.
    fn run_task(&mut self, kind: char, number: u32, task: Task) -> Result<(TaskDone, PathBuf)> {
        let attempt = format!("attempt_200001010000_0001_{kind}_{number:06}_0");
        let scratch = self.scratch.join(&attempt);
        let task = Task {
            attempt,
            host: "localhost".into(),
            scratch: path_to_bytes(&scratch),
            working_folder: path_to_bytes(self.working_folder(&scratch)?),
            output_folder: if task.has_output { self.spec.output.clone() } else { Vec::new() },
            ..task
        };
        let given = self.runner.conditions.variation;
        let variation =
            Variation { order_seed: given.order_seed.map(|seed| seed ^ u64::from(number) << 32), ..given };
        match worker::run_task(&self.setup, &task, &self.runner.stages, variation) {
            Report::Done(done) => {
                done.output.iter().for_each(|output| self.counters.add_all(&output.counters));
                Ok((done, scratch))
            }
            Report::Failed(failure) => Err(failure.into()),
            _ => Err(format!("the scratch files in {} are damaged", self.scratch.display()).into()),
        }
    }

    /// The trial's side files stand in for the driver's of the same name.
    fn working_folder(&self, scratch: &Path) -> Result<PathBuf> {
        let folder = scratch.join("work");
        fs::create_dir_all(&folder)?;
        for (name, content) in &self.runner.side_files {
            write(&folder.join(name), content)?;
        }
        for file in self.spec.side_files.iter().filter(|file| !folder.join(&file.name).exists()) {
            if file.packing != 0 {
                let name = &file.name;
                return Err(format!(
                    "a trial unpacks no archive; give its files as `side_file(\"{name}/…\", …)`"
                )
                .into());
            }
            std::os::unix::fs::symlink(
                std::path::absolute(bytes_to_path(&file.path))?,
                folder.join(&file.name),
            )?;
        }
        Ok(folder)
    }
}

fn write(path: &Path, content: &[u8]) -> Result {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(fs::write(path, content)?)
}

/// The file at `path`, or those in the folder there, in name order.
fn files_under(path: &Path, with_hidden: bool) -> Result<Vec<PathBuf>> {
    if !path.metadata().map_err(|cause| format!("cannot read {}: {cause}", path.display()))?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if with_hidden || !entry.file_name().to_string_lossy().starts_with(['_', '.']) {
            files.extend(files_under(&entry.path(), with_hidden)?);
        }
    }
    files.sort();
    Ok(files)
}
