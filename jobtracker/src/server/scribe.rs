//! Writes the scheduler's records in order. Those that can wait gather, and are written in the background.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::{JoinHandle, block_in_place, spawn_blocking};

use super::Error;
use crate::scheduler::Record;
use crate::state::{Journal, JournalError};

const GATHER_TIME: Duration = Duration::from_millis(20);
/// With a disk this far behind, the scheduler waits for it.
const MAX_UNWRITTEN: usize = 50_000;

pub(super) struct Scribe {
    journal: Arc<Journal>,
    unwritten: Vec<Record>,
    last_write: Instant,
    writing: Option<JoinHandle<Result<(), JournalError>>>,
}

impl Scribe {
    pub fn new(journal: Arc<Journal>) -> Self {
        Self { journal, unwritten: Vec::new(), last_write: Instant::now(), writing: None }
    }

    /// Call it for every batch. If `has_answers`, or a record cannot wait, all are written when it returns.
    pub async fn write(
        &mut self,
        records: impl Iterator<Item = Record>,
        has_answers: bool,
    ) -> Result<(), Error> {
        let earlier = self.unwritten.len();
        self.unwritten.extend(records);
        let is_urgent = has_answers
            || self.unwritten.len() > MAX_UNWRITTEN
            || !self.unwritten[earlier..].iter().all(Record::can_wait);
        if let Some(writing) = self.writing.take_if(|writing| is_urgent || writing.is_finished()) {
            writing.await??;
        }
        let is_due = || self.writing.is_none() && self.last_write.elapsed() >= GATHER_TIME;
        if self.unwritten.is_empty() || !(is_urgent || is_due()) {
            return Ok(());
        }
        let (journal, records) = (self.journal.clone(), std::mem::take(&mut self.unwritten));
        let write = move || journal.write(&records.iter().collect::<Vec<_>>());
        self.last_write = Instant::now();
        if is_urgent {
            return Ok(block_in_place(write)?);
        }
        self.writing = Some(spawn_blocking(write));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use mrs_proto::{AttemptId, JobId, TaskId, TaskKind};

    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn winners_that_waited_are_written_before_an_answer() {
        let (journal, job) = (Arc::new(Journal::in_memory().unwrap()), JobId { number: 1, stamp: 1 });
        let mut scribe = Scribe::new(journal.clone());
        let won = |index| {
            let task = TaskId { job, kind: TaskKind::Map, index };
            Record::TaskWon(AttemptId { task, number: 0 }, Default::default())
        };
        let accepted = [Record::JobAccepted(job, Arc::default()), Record::JobProgress(job, Box::default())];
        scribe.write(accepted.into_iter(), false).await.unwrap();
        assert_eq!(journal.start().unwrap().jobs.len(), 1);
        for record in [0, 1, 2, 3].map(won) {
            scribe.last_write -= GATHER_TIME / 2;
            scribe.write([record].into_iter(), false).await.unwrap();
        }
        scribe.write([].into_iter(), true).await.unwrap();
        let winners = journal.start().unwrap().jobs.remove(0).winners;
        assert_eq!(winners.iter().map(|(attempt, _)| attempt.task.index).collect::<Vec<_>>(), [0, 1, 2, 3]);
    }
}
