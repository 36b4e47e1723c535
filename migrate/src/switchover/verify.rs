//! Proving, with the old site fenced, that each tree is the same at both sites.

use std::path::PathBuf;

use mrs_proto::{FindingKind, TransferReport, bytes_to_path};

use crate::error::{MoveError, Result};
use crate::replication::{Mirror, describe};

const MAX_PASSES: usize = 3;

/// How many files are the same, and how many had to be mended first.
///
/// A mirror of a whole tree is the verification: it trusts only records that still hold on both sides,
/// compares the rest, and mends what differs. A tree counts as verified by a pass that has no file to mend,
/// which also shows that no outside writer is still at work.
pub(super) async fn mend_until_same(mirror: &Mirror) -> Result<(u64, u64)> {
    let (mut same, mut mended) = (0, 0);
    for (number, tree) in mirror.trees.iter().enumerate() {
        for pass in 1.. {
            let report = mirror.apply(number, &[PathBuf::new()], false).await?;
            mended += changes(&report);
            if changes(&report) == 0 && report.is_clean() {
                same += report.unchanged_files;
                break;
            } else if pass == MAX_PASSES && report.is_clean() {
                let name = |path: &Vec<u8>| tree.source().join(bytes_to_path(path)).display().to_string();
                return Err(MoveError::StillChanging(report.changed.iter().map(name).collect()));
            } else if pass == MAX_PASSES {
                let found = report.found(FindingKind::SetAside).map(|found| describe(tree.source(), found));
                return Err(MoveError::Differences(found.collect()));
            }
        }
    }
    Ok((same, mended))
}

fn changes(report: &TransferReport) -> u64 {
    report.copied_files + report.retouched_files + report.deleted_files + report.created_folders
}
