//! A task's files. It opens plain paths itself, and has its TaskTracker read and write the others, so a
//! job's executable holds no storage client and no credentials.

#[cfg(test)]
mod memory;
mod plain;
mod relayed;

use std::io::{self, Read};
use std::path::PathBuf;

#[cfg(test)]
pub(crate) use memory::MemoryFiles;
use mrs_proto::{Failure, OutputFile, Part, Task, bytes_to_path};
pub(crate) use plain::check_unchanged;

use crate::error::TaskError;
use crate::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Storage {
    pub has_output: bool,
    /// None if the output is not plain files.
    output_folder: Option<PathBuf>,
    socket: String,
    /// If set, stands in for all other input.
    #[cfg(test)]
    memory: Option<MemoryFiles>,
}

impl Storage {
    pub fn of(task: &Task) -> Self {
        let output_folder =
            (!task.output_folder.is_empty()).then(|| bytes_to_path(&task.output_folder).into());
        Self {
            has_output: task.has_output,
            output_folder,
            socket: task.storage_socket.clone(),
            #[cfg(test)]
            memory: None,
        }
    }

    #[cfg(test)]
    pub fn in_memory(files: MemoryFiles) -> Self {
        Self { memory: Some(files), ..Self::default() }
    }

    /// The bytes of the part's file from `offset` to its end.
    pub fn read_from(&self, part: &Part, offset: u64) -> io::Result<Box<dyn Read>> {
        #[cfg(test)]
        if let Some(files) = &self.memory {
            return Ok(Box::new(files.read_from(part, offset)?));
        }
        Ok(match part.is_plain() {
            true => Box::new(plain::Reader::open(part, offset)?),
            false => Box::new(relayed::Reader::new(&self.socket, part, offset)),
        })
    }

    /// Starts an output file. `name` is relative to the output folder, and must stay inside it.
    pub fn create(&self, name: String) -> Result<NewFile> {
        let path = self.output_folder.clone().unwrap_or_default().join(&name);
        let writer = match &self.output_folder {
            Some(folder) => plain::Writer::create(folder, &name).map(Writer::Plain),
            None => relayed::Writer::create(&self.socket, &name).map(Writer::Relayed),
        };
        Ok(NewFile { writer: writer.map_err(|cause| unwritable(&path, cause))?, name, path })
    }
}

/// An output file being written. It has no buffer of its own.
pub(crate) struct NewFile {
    name: String,
    path: PathBuf,
    writer: Writer,
}

enum Writer {
    Plain(plain::Writer),
    Relayed(relayed::Writer),
}

impl NewFile {
    pub fn append(&mut self, bytes: &[u8]) -> Result {
        let outcome = match &mut self.writer {
            Writer::Plain(writer) => writer.append(bytes),
            Writer::Relayed(writer) => writer.append(bytes),
        };
        outcome.map_err(|cause| unwritable(&self.path, cause))
    }

    /// Returns once the file is durable.
    pub fn finish(self) -> Result<OutputFile> {
        let outcome = match self.writer {
            Writer::Plain(writer) => {
                writer.finish().map(|size| OutputFile { name: self.name, size, receipt: Vec::new() })
            }
            Writer::Relayed(writer) => writer.finish(),
        };
        outcome.map_err(|cause| unwritable(&self.path, cause))
    }
}

/// A failure that the TaskTracker reported already names its file and its blame.
fn relayed_or(cause: io::Error, ours: impl FnOnce(io::Error) -> TaskError) -> Error {
    cause.downcast::<Failure>().map_or_else(|cause| ours(cause).into(), Error::from)
}

pub(crate) fn unreadable(part: &Part, cause: io::Error) -> Error {
    relayed_or(cause, |cause| TaskError::Input { path: bytes_to_path(&part.path).into(), cause })
}

fn unwritable(path: &std::path::Path, cause: io::Error) -> Error {
    relayed_or(cause, |cause| TaskError::Output { path: path.into(), cause })
}
