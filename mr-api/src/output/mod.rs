//! A task's part file.

mod format;
mod text;

pub use format::{AsRecord, OutputFormat};
use mrs_proto::TaskOutput;
pub use text::Text;

use crate::context::{PROGRESS, deref_to_context};
use crate::storage::NewFile;
use crate::{Context, Lines, Options, Result};

const WRITE_SIZE: usize = 512 << 10;

/// Where a reduce, or the map of a map-only job, writes its records.
pub struct Output<F: OutputFormat = Lines> {
    pub(crate) context: Context,
    /// None if the job has no output.
    file: Option<NewFile>,
    writer: Option<F::Writer>,
    buffer: Vec<u8>,
    records: u64,
}

deref_to_context!(impl[F: OutputFormat] for Output<F>);

impl<F: OutputFormat> Output<F> {
    pub(crate) fn create(context: Context, options: Options) -> Result<Self> {
        let name = format!("part-{:05}{}", context.attempt.task.index, F::SUFFIX);
        let file = context.storage.has_output.then(|| context.storage.create(name)).transpose()?;
        let mut buffer = Vec::new();
        let writer = Some(F::create(&options, &mut buffer)?);
        Ok(Self { context, file, writer, buffer, records: 0 })
    }

    /// Writes one record. In a line of text, the fields of a tuple are separated by tabs.
    ///
    /// If the write fails, the attempt does, as soon as the map or reduce function returns.
    #[inline(always)]
    pub fn write<'a>(&mut self, record: impl AsRecord<F::Record<'a>>) {
        let Some(writer) = &mut self.writer else { return };
        if let Err(error) = F::write(writer, record.as_record(), &mut self.buffer) {
            self.context.fail(error);
        }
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
            None if self.records > 0 => {
                self.context.fail("the job wrote a line but has no output; give it --output".into())
            }
            None => {}
        }
        self.buffer.drain(..length);
    }

    /// Makes the file durable, and counts its lines under `records_counter`.
    pub(crate) fn finish(&mut self, records_counter: &str) -> Result<TaskOutput> {
        self.writer.take().map_or(Ok(()), |writer| F::finish(writer, &mut self.buffer))?;
        self.flush(self.buffer.len());
        self.context.check()?;
        self.context.count_built_in(records_counter, self.records);
        let files = Vec::from_iter(self.file.take().map(NewFile::finish).transpose()?);
        self.context.count_built_in("BYTES_WRITTEN", files.iter().map(|file| file.size).sum());
        Ok(TaskOutput { files, counters: self.context.counters.to_messages(), ..TaskOutput::default() })
    }
}
