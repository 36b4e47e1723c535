//! Reading one file outside any job.

use std::ops::ControlFlow;
use std::path::Path;

use mrs_proto::{JobId, Part, TaskId, TaskKind, modified_nanos, path_to_bytes};

use super::{InputFormat, Source};
use crate::storage::Storage;
use crate::{Options, Result};

const RECORD_LIMIT: usize = 1 << 30;

/// Shows `each` the records of a file on this machine, in order, until it breaks. The format's options have
/// their defaults.
pub fn read_file<Format: InputFormat>(
    path: &Path,
    mut each: impl FnMut(Format::Record<'_>) -> ControlFlow<()>,
) -> Result {
    let metadata = path.metadata()?;
    let part = Part {
        path: path_to_bytes(std::path::absolute(path)?),
        length: metadata.len(),
        file_size: metadata.len(),
        modified_nanos: modified_nanos(&metadata),
        ..Part::default()
    };
    let task = TaskId { job: JobId { number: 0, stamp: 0 }, kind: TaskKind::Map, index: 0 };
    let source = Source::new(part, Storage::default(), Options::default(), task, RECORD_LIMIT);
    if let Some(mut reader) = source.open::<Format>()? {
        while Format::next_record(&mut reader, &mut 0)?.is_some_and(|record| each(record).is_continue()) {}
    }
    Ok(())
}
