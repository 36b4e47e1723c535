//! Watches a worker while it runs a task, and reports the first reason that it stopped for.

use std::fmt::Write;
use std::time::Duration;

use mrs_proto::child::describe_exit;
use mrs_proto::text::{Size, describe_input};
use mrs_proto::worker_report::Report;
use mrs_proto::{Blame, Failure, InputLost, Task, TaskDone};
use tokio::time::Instant;

use super::{Attempt, Stop};
use crate::worker::{MemoryWatch, Worker, WorkerEvent};

impl Attempt<'_> {
    pub(super) async fn supervise(&self, worker: &mut Worker, task: &Task) -> Result<TaskDone, Stop> {
        let timeout = Duration::from_millis(self.brief.timeout_millis);
        let limit = self.brief.memory_limit;
        let mut peak = 0;
        let mut checks = tokio::time::interval_at(Instant::now() + MemoryWatch::PERIOD, MemoryWatch::PERIOD);
        checks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        worker.assign(self.brief.setup.as_ref(), task);
        // Counted in checks, so that a tracker which was itself paused does not blame its tasks.
        let mut idle = Duration::ZERO;
        let (blame, cause) = loop {
            let event = tokio::select! {
                event = worker.next_event(|text| self.handle.log().append(text)) => event,
                () = self.handle.cancel.cancelled() => return Err(Stop::Killed),
                _ = checks.tick() => {
                    idle += MemoryWatch::PERIOD;
                    if !timeout.is_zero() && idle > timeout {
                        break (Blame::Limit, format!("the task made no progress for {}, the limit that mapreduce.task.timeout sets", humantime::format_duration(timeout)));
                    }
                    if limit > 0 {
                        peak = self.machine.memory.used_by(&worker.family).max(peak);
                    }
                    if peak <= limit {
                        continue;
                    }
                    let (peak, limit) = (Size(peak), Size(limit));
                    break (Blame::Limit, format!("the task and its children reached {peak} of memory, over the limit of {limit}; raise mrs.task.memory.limit"));
                }
            };
            match event {
                WorkerEvent::Report(Report::Progress(progress)) => {
                    idle = Duration::ZERO;
                    self.handle.set_progress(progress);
                }
                WorkerEvent::Report(Report::Status(status)) => *self.handle.status() = status,
                WorkerEvent::Report(Report::LargestGroup(records)) => {
                    self.handle.reduce().largest_group = records
                }
                WorkerEvent::Report(Report::Done(done)) => return Ok(done),
                WorkerEvent::Report(Report::Failed(failure)) => return Err(Stop::Failed(failure)),
                WorkerEvent::Report(Report::CorruptMap(map)) => {
                    return Err(Stop::InputLost(InputLost {
                        corrupt_maps: vec![map],
                        ..InputLost::default()
                    }));
                }
                WorkerEvent::Exited(status) => {
                    let memory = if peak > 0 {
                        format!(", at a peak of {} of memory", Size(peak))
                    } else {
                        String::new()
                    };
                    break (
                        Blame::Code,
                        format!(
                            "the job's process {} in the middle of a task{memory}",
                            describe_exit(status)
                        ),
                    );
                }
            }
        };
        Err(Stop::Failed(Failure::new(blame, self.with_context(cause, task))))
    }

    /// Adds what a worker that could still speak would have said.
    fn with_context(&self, mut message: String, task: &Task) -> String {
        if let Some(input) = describe_input(&task.parts) {
            let _ = write!(message, "\n  input: {input}");
        }
        if let Some(status) = Some(self.handle.status()).filter(|status| !status.is_empty()) {
            let _ = write!(message, "\n  status: {status}");
        }
        for line in self.handle.log().last_lines() {
            let _ = write!(message, "\n  log: {line}");
        }
        message
    }
}
