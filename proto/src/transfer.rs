//! Helpers on the messages of a transfer.

use std::ops::Range;
use std::path::Path;

use crate::{
    Finding, FindingKind, Inode, JobBrief, OutputPlace, Program, TransferItem, TransferReport, bytes_to_path,
    path_to_bytes, program,
};

/// How many of a tree's files may go before its source is taken for one that is not mounted.
pub fn usual_delete_cap(files: u64) -> u64 {
    (files / 2).max(10)
}

impl JobBrief {
    pub fn is_transfer(&self) -> bool {
        matches!(self.program, Some(Program { source: Some(program::Source::Transfer(_)), .. }))
    }
}

impl OutputPlace {
    /// Whatever publishing may change is at or under one of these.
    pub fn changes(&self) -> Vec<Vec<u8>> {
        self.transfer.as_ref().map_or_else(|| vec![self.path.clone()], |transfer| transfer.changes.clone())
    }
}

impl Finding {
    pub fn new(kind: FindingKind, path: &Path, detail: impl ToString) -> Self {
        Self { path: path_to_bytes(path), kind: kind.into(), detail: detail.to_string() }
    }

    pub fn path(&self) -> &Path {
        bytes_to_path(&self.path)
    }
}

impl TransferReport {
    pub fn found(&self, kind: FindingKind) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.kind() == kind)
    }

    /// Of a copy: nothing was set aside. Of a dry run: the trees are the same, as far as the target can
    /// hold the source.
    pub fn is_clean(&self) -> bool {
        self.findings.iter().all(|finding| finding.kind() == FindingKind::LeftOut)
    }
}

impl TransferItem {
    pub fn path(&self) -> &Path {
        bytes_to_path(&self.path)
    }

    pub fn source(&self) -> &Inode {
        static NONE: std::sync::LazyLock<Inode> = std::sync::LazyLock::new(Inode::default);
        self.source.as_ref().unwrap_or(&NONE)
    }

    pub fn is_piece(&self) -> bool {
        self.piece_size > 0
    }

    /// The bytes of the source that it stands for.
    pub fn range(&self) -> Range<u64> {
        let size = self.source().size;
        self.offset..if self.is_piece() {
            size.min(self.offset.saturating_add(self.piece_size))
        } else {
            size
        }
    }

    pub fn length(&self) -> u64 {
        self.range().end.saturating_sub(self.offset)
    }
}
