//! Counting what is in a tree, for a replicator that has no access to the storage itself.

use std::collections::BinaryHeap;
use std::path::PathBuf;

use mrs_proto::{Holdings, is_own_name, path_to_bytes};
use mrs_storage::commit::SUCCESS_MARKER;
use mrs_storage::{Kind, Location, Result};

const SAMPLES: usize = 8;

/// Blocks. A folder below the top that cannot be listed counts as empty: it may have just been deleted.
pub(super) fn survey(top: &Location, max_files: u64) -> Result<Holdings> {
    top.file_system.check_public(&top.path)?;
    let found = top.attempt("read", |file_system, path| file_system.stat_target(path))?;
    let mut holdings = Holdings {
        uri: path_to_bytes(top.uri()),
        exists: found.is_some(),
        free_bytes: top
            .attempt("find the free space of", |file_system, path| file_system.free_bytes(path))?,
        ..Holdings::default()
    };
    let mut unseen = Vec::from_iter(found.map(|entry| (PathBuf::new(), entry)));
    let mut smallest = BinaryHeap::new();
    while let Some((path, entry)) = unseen.pop().filter(|_| holdings.files < max_files) {
        if entry.kind == Kind::Folder {
            let inside = match path.file_name() {
                None => top.read_folder()?,
                Some(_) => top.join(&path).read_folder().unwrap_or_default(),
            };
            let theirs = inside.into_iter().filter(|(name, _)| !is_own_name(name));
            unseen.extend(theirs.map(|(name, entry)| (path.join(name), entry)));
            continue;
        }
        holdings.files += 1;
        let size = if entry.kind == Kind::File { entry.size } else { 0 };
        holdings.bytes += size;
        // Samples get copied by themselves, and a marker must not come before what it vouches for.
        if size > 0 && !path.ends_with(SUCCESS_MARKER) {
            smallest.push((size, path_to_bytes(path)));
            if smallest.len() > SAMPLES {
                smallest.pop();
            }
        }
    }
    holdings.samples = smallest.into_iter().map(|(_, path)| path).collect();
    Ok(holdings)
}
