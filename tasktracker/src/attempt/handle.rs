//! What a running attempt shares with the tracker: its progress, its log, and the way to kill it.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use mrs_proto::text::Size;
use mrs_proto::{Progress, ReduceProgress};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const MAX_LOG: Size = Size(4 << 20);
const TAIL_BYTES: usize = 2048;
const TAIL_LINES: usize = 10;

#[derive(Default)]
pub(crate) struct Handle {
    pub cancel: CancellationToken,
    /// The names of the trackers that have been declared lost since the launch.
    pub lost_peers: watch::Sender<HashSet<String>>,
    progress: Mutex<Option<Progress>>,
    reduce: Mutex<ReduceProgress>,
    status: Mutex<String>,
    log: Mutex<Log>,
}

impl Handle {
    pub fn progress(&self) -> Option<Progress> {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_progress(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
    }

    pub fn reduce(&self) -> MutexGuard<'_, ReduceProgress> {
        self.reduce.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What the job's code last said of itself.
    pub fn status(&self) -> MutexGuard<'_, String> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What the attempt has printed.
#[derive(Default)]
pub(crate) struct Log {
    unsent: Vec<u8>,
    printed: u64,
    /// The end of it, also past the limit.
    tail: Vec<u8>,
}

impl Log {
    pub fn append(&mut self, text: &[u8]) {
        if let Some(room) = MAX_LOG.0.checked_sub(self.printed) {
            self.unsent.extend_from_slice(&text[..text.len().min(room as usize)]);
            if text.len() as u64 > room {
                self.unsent.extend(
                    format!(
                        "\n[mrs: the attempt's log has reached the limit of {MAX_LOG}; the rest is dropped]"
                    )
                    .bytes(),
                );
            }
        }
        self.printed += text.len() as u64;
        self.tail.extend_from_slice(text);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
    }

    pub fn take_unsent(&mut self) -> Option<Vec<u8>> {
        Some(std::mem::take(&mut self.unsent)).filter(|text| !text.is_empty())
    }

    pub fn last_lines(&self) -> Vec<String> {
        let tail = String::from_utf8_lossy(&self.tail);
        let lines: Vec<_> = tail.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec()
    }
}
