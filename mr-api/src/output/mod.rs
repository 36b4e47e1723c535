//! A task's output: its part file, and those in named outputs and partitions.

mod folder;
mod format;
mod part_file;
mod side_files;
mod text;

use std::io::Read;

pub use folder::Folder;
pub use format::{AsRecord, OutputFormat};
use mrs_proto::{OutputFile, TaskOutput};
use part_file::{PartFile, WRITE_SIZE};
pub(crate) use side_files::MAX_FOLDERS;
use side_files::SideFiles;
pub use text::Text;

use crate::context::deref_to_context;
use crate::options::LAZY_OUTPUT;
use crate::{Context, Lines, Options, Result};

/// Where a reduce, or the map of a map-only job, writes its records.
///
/// All that it writes is published together, when the job succeeds:
///
/// ```
/// use mr_api::{JsonLines, Output, Stage, Utf8Lines};
///
/// let by_day: Stage = Stage::read::<Utf8Lines>()
///     .map(|line, out: &mut Output| {
///         match line.split_once(' ') {
///             // day=2027-01-02/part-00000
///             Some((day, event)) => out.partition("day", day).write(event),
///             // undated/part-00000.jsonl
///             None => out.named_as::<JsonLines<String>>("undated").write(line.to_owned()),
///         }
///         Ok(())
///     })
///     .into();
/// ```
pub struct Output<F: OutputFormat = Lines> {
    pub(crate) context: Context,
    writer: Option<F::Writer>,
    buffer: Vec<u8>,
    file: PartFile,
    is_lazy: bool,
    records: u64,
    side_files: SideFiles,
    added: Vec<OutputFile>,
}

deref_to_context!(impl[F: OutputFormat] for Output<F>);

impl<F: OutputFormat> Output<F> {
    pub(crate) fn create(context: Context, options: Options) -> Result<Self> {
        let mut buffer = Vec::new();
        Ok(Self {
            writer: Some(F::create(&options, &mut buffer)?),
            buffer,
            file: PartFile::new::<F>(&context, &options, "")?,
            is_lazy: options.get(LAZY_OUTPUT)?.unwrap_or(false),
            records: 0,
            side_files: SideFiles::new(options),
            added: Vec::new(),
            context,
        })
    }

    /// Writes one record. In a line of text, the fields of a tuple are separated by tabs.
    ///
    /// If the write fails, the attempt does, as soon as the map or reduce function returns.
    #[inline(always)]
    pub fn write<'a>(&mut self, record: impl AsRecord<F::Record<'a>>) {
        let Some(writer) = &mut self.writer else {
            return self.context.fail("a record was written after its file had been finished".into());
        };
        if let Err(error) = F::write(writer, record.as_record(), &mut self.buffer) {
            self.context.fail(error);
        }
        self.records += 1;
        if self.buffer.len() >= WRITE_SIZE {
            self.flush(self.buffer.len() / WRITE_SIZE * WRITE_SIZE);
        }
    }

    /// The folder `name` inside the output. A name is letters and digits, then also `_` and `-`.
    pub fn named(&mut self, name: &str) -> Folder<'_, F> {
        self.named_as(name)
    }

    /// Like [`named`](Self::named), in a format of its own.
    pub fn named_as<Format: OutputFormat>(&mut self, name: &str) -> Folder<'_, Format> {
        Folder::top(&mut self.context, &mut self.side_files).named(name)
    }

    /// The folder `column=value` inside the output. The value is escaped as Hive does it, so any is safe.
    pub fn partition(&mut self, column: &str, value: impl Text) -> Folder<'_, F> {
        Folder::top(&mut self.context, &mut self.side_files).partition(column, value)
    }

    /// Puts a finished file into the output as it is. `name` is relative, and no other task may use it.
    pub fn add_file(&mut self, name: &str, mut content: impl Read) -> Result {
        let is_unfit = |step: &str| matches!(step, "" | "." | "..") || mrs_proto::is_own_name(step.as_ref());
        if name.split('/').any(is_unfit) || matches!(name, "_SUCCESS" | "_PENDING") {
            return Err(format!("{name:?} cannot name a file in the output").into());
        }
        if self.added.len() == MAX_FOLDERS {
            return Err(
                format!("a task adds more than the limit of {MAX_FOLDERS} files to the output").into()
            );
        }
        let (mut file, mut piece) = (self.context.storage.create(name.into())?, Vec::new());
        while content.by_ref().take(WRITE_SIZE as u64).read_to_end(&mut piece)? > 0 {
            file.append(&piece)?;
            piece.clear();
            self.context.progress();
        }
        self.added.push(file.finish()?);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn records(&self) -> u64 {
        self.records + self.side_files.records
    }

    #[inline(never)]
    fn flush(&mut self, length: usize) {
        if let Err(error) = self.file.append(&self.context, &self.buffer[..length]) {
            self.context.fail(error);
        }
        self.buffer.drain(..length);
    }

    /// Makes the files durable, and counts their records under `records_counter`.
    pub(crate) fn finish(&mut self, records_counter: &str) -> Result<TaskOutput> {
        self.context.check()?;
        let mut files = self.side_files.finish(&self.context)?;
        // An empty file beside partitions would keep other tools from recognising them.
        if self.records > 0 || self.context.storage.has_output && files.is_empty() && !self.is_lazy {
            self.writer.take().map_or(Ok(()), |writer| F::finish(writer, &mut self.buffer))?;
            self.file.append(&self.context, &self.buffer)?;
            files.push(self.file.finish(&self.context)?);
        }
        files.append(&mut self.added);
        self.context.count_built_in(records_counter, self.records + self.side_files.records);
        self.context.count_built_in("BYTES_WRITTEN", files.iter().map(|file| file.size).sum());
        Ok(TaskOutput { files, counters: self.context.counters.to_messages(), ..TaskOutput::default() })
    }
}
