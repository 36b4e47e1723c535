//! A task's part file.

mod text;

use mrs_proto::TaskOutput;
pub use text::Text;

use crate::context::{PROGRESS, deref_to_context};
use crate::storage::NewFile;
use crate::{Context, Result};

const WRITE_SIZE: usize = 512 << 10;

/// Where a reduce, or the map of a map-only job, writes its lines.
pub struct Output {
    pub(crate) context: Context,
    /// None if the job has no output.
    file: Option<NewFile>,
    buffer: Vec<u8>,
    records: u64,
}

deref_to_context!(impl for Output);

impl Output {
    pub(crate) fn create(context: Context) -> Result<Self> {
        let name = format!("part-{:05}", context.attempt.task.index);
        let file = context.storage.has_output.then(|| context.storage.create(name)).transpose()?;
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
                if let Err(error) = file.append(&self.buffer[..length]) {
                    self.context.fail(error);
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
        let files = Vec::from_iter(self.file.take().map(NewFile::finish).transpose()?);
        self.context.count_built_in("BYTES_WRITTEN", files.iter().map(|file| file.size).sum());
        Ok(TaskOutput { files, counters: self.context.counters.to_messages(), ..TaskOutput::default() })
    }
}
