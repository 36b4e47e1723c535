//! What a running task knows about itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mrs_engine::Progress;
use mrs_proto::counters::{self, Counters, MAX_COUNTERS, MAX_NAME_BYTES, TASK_GROUP};
use mrs_proto::{AttemptId, JobSetup, Part, Task, bytes_to_path};

use crate::error::TaskError;
use crate::storage::Storage;
use crate::{Error, Result};

/// Of whichever task this process is running.
pub(crate) static PROGRESS: Progress = Progress::new();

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

    pub(crate) fn count_built_in(&mut self, name: &str, amount: u64) {
        self.counters.add(TASK_GROUP, name, amount as i64);
    }

    #[cold]
    pub(crate) fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    /// The error that writing or counting has met, if any.
    #[inline(always)]
    pub(crate) fn check(&mut self) -> Result {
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
