//! Notes on what an attempt has staged, from which a later run resumes.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use mrs_proto::{FileLayout, Message, StagedItem, TransferCheckpoint, TransferItem};

use super::content::Hash;
use crate::transfer::Staging;
use crate::transfer::home::item_key;

const PERIOD: Duration = Duration::from_millis(500);

pub(super) struct Checkpoints {
    attempt: String,
    is_wanted: bool,
    unsaved: Mutex<Unsaved>,
}

struct Unsaved {
    items: Vec<StagedItem>,
    since: Instant,
    number: u32,
}

impl Checkpoints {
    pub fn new(attempt: &str, is_wanted: bool) -> Self {
        let unsaved = Mutex::new(Unsaved { items: Vec::new(), since: Instant::now(), number: 0 });
        Self { attempt: attempt.into(), is_wanted, unsaved }
    }

    pub fn add(&self, item: &TransferItem, hash: Hash, staging: &Staging) {
        if !self.is_wanted {
            return;
        }
        let staged = StagedItem { key: item_key(item), hash: hash.into(), folder: self.attempt.clone() };
        let mut unsaved = self.unsaved.lock().unwrap_or_else(PoisonError::into_inner);
        unsaved.items.push(staged);
        if unsaved.since.elapsed() >= PERIOD {
            drop(unsaved);
            self.save(staging);
        }
    }

    /// Neither this nor the files need be durable yet: whoever resumes checks each against its hash.
    pub fn save(&self, staging: &Staging) {
        let mut unsaved = self.unsaved.lock().unwrap_or_else(PoisonError::into_inner);
        let checkpoint = TransferCheckpoint { items: std::mem::take(&mut unsaved.items) };
        (unsaved.since, unsaved.number) = (Instant::now(), unsaved.number + 1);
        let file = staging.checkpoint(&self.attempt, unsaved.number);
        drop(unsaved);
        if checkpoint.items.is_empty() {
            return;
        }
        let written = file.storage().draft(&file.path, FileLayout::default(), None).and_then(|mut draft| {
            draft.write_all(&checkpoint.encode_to_vec())?;
            draft.read_back().map(drop)
        });
        if let Err(error) = written {
            tracing::debug!("cannot write {file}: {error}");
        }
    }
}
