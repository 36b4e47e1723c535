//! What a running task knows about itself.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use mrs_engine::Progress;
use mrs_proto::counters::{self, Counters, MAX_COUNTERS, MAX_NAME_BYTES, TASK_GROUP};
use mrs_proto::{AttemptId, JobSetup, Part, Task, bytes_to_path};

use crate::error::TaskError;
use crate::stage::Skipped;
use crate::storage::Storage;
use crate::{Error, Result};

/// Of whichever task this process is running.
pub(crate) static PROGRESS: Progress = Progress::new();
static UNSENT_STATUS: Mutex<Option<String>> = Mutex::new(None);
const MAX_STATUS_BYTES: usize = 256;

/// The task's status, if it has set one since the last call.
pub(crate) fn take_status() -> Option<String> {
    UNSENT_STATUS.lock().unwrap_or_else(PoisonError::into_inner).take()
}

/// A task's counters and surroundings. [`Emitter`](crate::Emitter) and [`Output`](crate::Output)
/// dereference to it, so `out.count(…)` works in any map or reduce.
pub struct Context {
    pub(crate) attempt: AttemptId,
    pub(crate) scratch: PathBuf,
    pub(crate) memory: u64,
    pub(crate) storage: Storage,
    /// The part being read, and where in it the current record starts.
    pub(crate) part: Option<Part>,
    pub(crate) record_offset: u64,
    pub(crate) counters: Counters,
    pub(crate) skipped: Skipped,
    working_folder: PathBuf,
    maps: u32,
    reducers: u32,
    host: String,
    properties: BTreeMap<String, String>,
    /// Writing and counting return nothing, so that no caller can drop their errors. The first waits here.
    failure: Option<Error>,
}

impl Context {
    pub(crate) fn new(attempt: AttemptId, setup: &JobSetup, task: &Task) -> Self {
        Self {
            attempt,
            scratch: bytes_to_path(&task.scratch).into(),
            memory: setup.memory,
            storage: Storage::of(task),
            part: None,
            record_offset: 0,
            counters: Counters::default(),
            skipped: Skipped::up_to(setup.skip_limit),
            working_folder: bytes_to_path(&task.working_folder).into(),
            maps: setup.maps,
            reducers: setup.reducers,
            host: task.host.clone(),
            properties: setup.properties.clone(),
            failure: None,
        }
    }

    /// Adds to a counter. A job's totals count each task once, however often it was tried.
    pub fn count(&mut self, group: &str, name: &str, amount: i64) {
        if counters::is_built_in(group) {
            self.fail(format!("the counter group {group:?} belongs to mrs; choose another name").into());
        } else if self.failure.is_none() && self.counters.add(group, name, amount) {
            if group.len().max(name.len()) > MAX_NAME_BYTES {
                self.fail(TaskError::CounterNameTooLong.into());
            } else if self.counters.user_counters() > MAX_COUNTERS {
                self.fail(TaskError::TooManyCounters.into());
            }
        }
    }

    /// Shows that the task is alive. Only code that spends minutes on one record needs it.
    pub fn progress(&self) {
        PROGRESS.tick();
    }

    /// Says what the task is doing, for `mrs job status`. Also counts as [progress](Self::progress).
    pub fn set_status(&self, status: impl Display) {
        let mut status = status.to_string();
        status.truncate(status.floor_char_boundary(MAX_STATUS_BYTES));
        *UNSENT_STATUS.lock().unwrap_or_else(PoisonError::into_inner) = Some(status);
        PROGRESS.tick();
    }

    /// The attempt's own folder, which is deleted after it. It holds a link to each side file and
    /// archive, and outside a [`Trial`](crate::testing::Trial) it is the process's current folder.
    pub fn working_folder(&self) -> &Path {
        &self.working_folder
    }

    /// The path of a side file, or of the folder that an archive was unpacked into. Both are read-only.
    pub fn side_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.working_folder.join(name);
        let missing =
            || format!("the job has no side file {name:?}; give it with --file or --archive").into();
        if path.exists() { Ok(path) } else { Err(missing()) }
    }

    /// This task's number among the job's maps, or among its reduces, from 0.
    pub fn task_number(&self) -> u32 {
        self.attempt.task.index
    }

    /// How many maps the job has.
    pub fn maps(&self) -> u32 {
        self.maps
    }

    /// How many reduces the job has.
    pub fn reducers(&self) -> u32 {
        self.reducers
    }

    /// Every `-D key=value`, in key order.
    pub fn properties(&self) -> impl Iterator<Item = (&str, &str)> {
        self.properties.iter().map(|(key, value)| (&key[..], &value[..]))
    }

    /// In a map, the range of the current file that it was given.
    pub fn input_range(&self) -> Option<Range<u64>> {
        self.part.as_ref().map(|part| part.offset..part.offset + part.length)
    }

    /// The value given as `-D key=value`.
    pub fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str)
    }

    /// In a map, which `--input` the current record came from, counting from 0.
    #[inline]
    pub fn input_index(&self) -> usize {
        self.part.as_ref().map_or(0, |part| part.input as usize)
    }

    /// In a map, the file that the current record came from and its offset there.
    pub fn position(&self) -> Option<(&Path, u64)> {
        self.part.as_ref().map(|part| (bytes_to_path(&part.path), self.record_offset))
    }

    /// The attempt's id, such as `attempt_202701021530_0001_m_000000_0`.
    pub fn attempt(&self) -> String {
        self.attempt.to_string()
    }

    /// The name of the tracker's host.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Moves on to the start of a part, or past the last.
    pub(crate) fn enter(&mut self, part: Option<&Part>) {
        (self.part, self.record_offset) = (part.cloned(), part.map_or(0, |part| part.offset));
    }

    pub(crate) fn built_in_count(&self, name: &str) -> u64 {
        self.counters.get(TASK_GROUP, name) as u64
    }

    pub(crate) fn count_built_in(&mut self, name: &str, amount: u64) {
        self.counters.add(TASK_GROUP, name, amount as i64);
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    /// Fails if the task's memory is too small for a record of `size` bytes. Ask before gathering one.
    pub fn check_record_size(&self, size: usize) -> Result {
        let limit = mrs_engine::record_limit(self.memory);
        if size > limit { Err(TaskError::RecordTooLarge(limit).into()) } else { Ok(()) }
    }

    /// The error that writing or counting has met, if any, which the caller must return. Only code that
    /// writes for long without returning needs to ask.
    #[inline(always)]
    pub fn check(&mut self) -> Result {
        if self.failure.is_none() {
            return Ok(());
        }
        self.failure.take().map_or(Ok(()), Err)
    }
}

/// Makes a type dereference to its `context` field.
macro_rules! deref_to_context {
    (impl$([$($generics:tt)*])? for $kind:ty) => {
        impl$(<$($generics)*>)? std::ops::Deref for $kind {
            type Target = crate::Context;

            #[inline(always)]
            fn deref(&self) -> &crate::Context {
                &self.context
            }
        }

        impl$(<$($generics)*>)? std::ops::DerefMut for $kind {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut crate::Context {
                &mut self.context
            }
        }
    };
}
pub(crate) use deref_to_context;
