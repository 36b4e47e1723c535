//! A task's part file.

mod text;

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;

use mrs_proto::{OutputFile, TaskOutput, bytes_to_path};
use rustix::fs::{Advice, fadvise};
pub use text::Text;

use crate::context::{PROGRESS, deref_to_context};
use crate::error::TaskError;
use crate::{Context, Result};

const WRITE_SIZE: usize = 512 << 10;
/// The disk starts on each this many bytes at once, so that the final sync has little left to wait for.
const WRITE_BACK_SIZE: u64 = 8 << 20;

/// Where a reduce, or the map of a map-only job, writes its lines.
pub struct Output {
    pub(crate) context: Context,
    /// None if the job has no output.
    file: Option<PartFile>,
    buffer: Vec<u8>,
    records: u64,
}

deref_to_context!(impl for Output);

impl Output {
    pub(crate) fn create(context: Context, folder: &[u8]) -> Result<Self> {
        let name = format!("part-{:05}", context.attempt.task.index);
        let path = bytes_to_path(folder).join(&name);
        let file = match (!folder.is_empty()).then(|| File::create_new(&path)).transpose() {
            Ok(file) => file.map(|file| PartFile { file, name, path, length: 0, written_back: 0 }),
            Err(cause) => return Err(TaskError::Output { path, cause }.into()),
        };
        Ok(Self { context, file, buffer: Vec::new(), records: 0 })
    }

    /// Writes one line. The fields of a tuple are separated by tabs.
    ///
    /// If the write fails, the attempt does, as soon as the map or reduce function returns.
    #[inline(always)]
    pub fn write(&mut self, line: impl Text) {
        line.append_to(&mut self.buffer);
        self.buffer.push(b'\n');
        self.records += 1;
        if self.buffer.len() >= WRITE_SIZE {
            self.flush(self.buffer.len() / WRITE_SIZE * WRITE_SIZE);
        }
    }

    #[inline(never)]
    fn flush(&mut self, length: usize) {
        PROGRESS.tick();
        match &mut self.file {
            Some(file) => {
                if let Err(cause) = file.append(&self.buffer[..length]) {
                    self.context.fail(TaskError::Output { path: file.path.clone(), cause }.into());
                }
            }
            None if length > 0 => {
                self.context.fail("the job wrote a line but has no output; give it --output".into())
            }
            None => {}
        }
        self.buffer.drain(..length);
    }

    /// Makes the file durable, and counts its lines under `records_counter`.
    pub(crate) fn finish(&mut self, records_counter: &str) -> Result<TaskOutput> {
        self.flush(self.buffer.len());
        self.context.check()?;
        self.context.count_built_in(records_counter, self.records);
        let mut files = Vec::new();
        if let Some(PartFile { file, name, path, length, .. }) = self.file.take() {
            file.sync_data().map_err(|cause| TaskError::Output { path, cause })?;
            self.context.count_built_in("BYTES_WRITTEN", length);
            files.push(OutputFile { name, size: length });
        }
        Ok(TaskOutput { files, counters: self.context.counters.to_messages(), ..TaskOutput::default() })
    }
}

struct PartFile {
    file: File,
    name: String,
    path: PathBuf,
    length: u64,
    written_back: u64,
}

impl PartFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.length += bytes.len() as u64;
        if self.length - self.written_back >= WRITE_BACK_SIZE {
            // This advice starts writing dirty pages and frees those already written, which leaves the
            // page cache to the job's input and scratch files. Nothing depends on it being taken.
            let start = self.written_back.saturating_sub(16 * WRITE_BACK_SIZE);
            let _ = fadvise(&self.file, start, NonZeroU64::new(self.length - start), Advice::DontNeed);
            self.written_back = self.length;
        }
        Ok(())
    }
}
