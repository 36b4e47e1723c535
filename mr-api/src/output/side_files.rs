//! A task's files in named outputs and partitions.
//!
//! However many there are, and in whatever order records come, each folder gets one file. The first few files
//! to grow large stay open. The others wait in memory, and beyond a budget in one scratch file, to be stored
//! one at a time when the task ends.

use std::any::Any;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;

use mrs_proto::OutputFile;

use super::part_file::{PartFile, WRITE_SIZE};
use crate::error::TaskError;
use crate::{Context, Options, OutputFormat, Result};

pub(crate) const MAX_FOLDERS: usize = 5000;
const MAX_OPEN_FILES: usize = 4;

/// A format's writer, less its type.
trait AnyWriter: Any {
    fn release(&mut self, file: &mut Vec<u8>) -> Result;
    fn finish(self: Box<Self>, file: &mut Vec<u8>) -> Result;
}

struct WriterOf<F: OutputFormat>(F::Writer);

impl<F: OutputFormat> AnyWriter for WriterOf<F> {
    fn release(&mut self, file: &mut Vec<u8>) -> Result {
        F::release(&mut self.0, file)
    }

    fn finish(self: Box<Self>, file: &mut Vec<u8>) -> Result {
        F::finish(self.0, file)
    }
}

struct SideFile {
    writer: Box<dyn AnyWriter>,
    file: PartFile,
    /// The offset and length of each piece in the scratch file. They come before the buffer.
    spilled: Vec<(u64, usize)>,
    buffer: Vec<u8>,
}

#[derive(Default)]
pub(super) struct SideFiles {
    /// The path of the folder to write to, with a slash at its end.
    pub folder: Vec<u8>,
    /// Room for a partition's value.
    pub value: Vec<u8>,
    pub records: u64,
    options: Options,
    files: BTreeMap<Vec<u8>, SideFile>,
    open_files: usize,
    memory_used: usize,
    scratch: Option<File>,
}

impl SideFiles {
    pub fn new(options: Options) -> Self {
        Self { options, ..Self::default() }
    }

    pub fn write<F: OutputFormat>(&mut self, context: &Context, record: &F::Record<'_>) -> Result {
        let side = match self.files.get_mut(&self.folder) {
            Some(side) => side,
            None => return self.add::<F>(context).and_then(|()| self.write::<F>(context, record)),
        };
        let Some(WriterOf::<F>(writer)) = (&mut *side.writer as &mut dyn Any).downcast_mut() else {
            return Err(format!("{} is written in two formats", String::from_utf8_lossy(&self.folder)).into());
        };
        let used_before = side.buffer.capacity() + F::held_bytes(writer);
        F::write(writer, record, &mut side.buffer)?;
        self.records += 1;
        let may_open = self.open_files < MAX_OPEN_FILES && side.spilled.is_empty();
        if side.buffer.len() >= WRITE_SIZE && (side.file.is_open() || may_open) {
            self.open_files += usize::from(!side.file.is_open());
            side.file.append(context, &side.buffer)?;
            side.buffer.clear();
        }
        self.memory_used =
            (self.memory_used + side.buffer.capacity() + F::held_bytes(writer)).saturating_sub(used_before);
        if self.memory_used as u64 > context.memory / 8 {
            self.spill(context)?;
        }
        Ok(())
    }

    #[cold]
    fn add<F: OutputFormat>(&mut self, context: &Context) -> Result {
        if self.files.len() == MAX_FOLDERS {
            return Err(TaskError::TooManyFolders.into());
        }
        let mut buffer = Vec::new();
        let writer = Box::new(WriterOf::<F>(F::create(&self.options, &mut buffer)?));
        let file = PartFile::new::<F>(context, &self.options, str::from_utf8(&self.folder)?)?;
        self.memory_used += buffer.capacity();
        self.files.insert(self.folder.clone(), SideFile { writer, file, spilled: Vec::new(), buffer });
        Ok(())
    }

    #[cold]
    fn spill(&mut self, context: &Context) -> Result {
        let unwritable = |cause| TaskError::Output { path: context.scratch.clone(), cause };
        let scratch = self.scratch.take().map_or_else(|| tempfile::tempfile_in(&context.scratch), Ok);
        let scratch = self.scratch.insert(scratch.map_err(unwritable)?);
        for side in self.files.values_mut() {
            side.writer.release(&mut side.buffer)?;
            let bytes = std::mem::take(&mut side.buffer);
            if side.file.is_open() {
                side.file.append(context, &bytes)?;
            } else if !bytes.is_empty() {
                side.spilled.push((scratch.stream_position().map_err(unwritable)?, bytes.len()));
                scratch.write_all(&bytes).map_err(unwritable)?;
            }
        }
        self.memory_used = 0;
        Ok(())
    }

    pub fn finish(&mut self, context: &Context) -> Result<Vec<OutputFile>> {
        let mut piece = Vec::new();
        let store = |mut side: SideFile| {
            for &(offset, length) in &side.spilled {
                let scratch = self.scratch.as_ref().ok_or("the output's scratch file is missing")?;
                piece.resize(length, 0);
                let read = scratch.read_exact_at(&mut piece, offset);
                read.map_err(|cause| TaskError::Output { path: context.scratch.clone(), cause })?;
                side.file.append(context, &piece)?;
            }
            side.writer.finish(&mut side.buffer)?;
            side.file.append(context, &side.buffer)?;
            side.file.finish(context)
        };
        std::mem::take(&mut self.files).into_values().map(store).collect()
    }
}
