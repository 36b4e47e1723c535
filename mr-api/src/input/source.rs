//! A byte range of an input file that must stay as it was when the job listed it.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use mrs_proto::{Part, TaskId, TaskKind, bytes_to_path};

use super::unpacked::{Damaged, unpack};
use super::{BadRecord, InputFormat, Splitting};
use crate::error::TaskError;
use crate::storage::{self, Storage};
use crate::{Codec, Error, Options, Result};

/// How much of a file is fetched at first for its header.
const HEAD_SIZE: u64 = 8 << 10;

/// The file and range that an [`InputFormat`] is to read.
#[derive(Clone)]
pub struct Source {
    part: Part,
    range: Range<u64>,
    codec: Option<Codec>,
    storage: Storage,
    options: Options,
    pub(crate) task: TaskId,
    pub(crate) record_limit: usize,
    meter: Meter,
}

impl Source {
    pub(crate) fn new(
        part: Part,
        storage: Storage,
        options: Options,
        task: TaskId,
        record_limit: usize,
    ) -> Self {
        let range = part.offset..part.offset + part.length;
        let meter = Meter { start: part.offset, fetched: Rc::default() };
        Self { part, range, codec: None, storage, options, task, record_limit, meter }
    }

    /// Starts `Format` on the range. Nothing, if the file cannot be cut and another range reads it.
    pub(crate) fn open<Format: InputFormat>(mut self) -> Result<Option<Format::Reader>> {
        self.codec = Codec::of_file(self.path())?;
        let is_whole = self.codec.is_some() || Format::splitting(&self.options)? == Splitting::Never;
        if is_whole && !self.widen_to_whole_file() || self.codec.is_some() && self.part.file_size == 0 {
            return Ok(None);
        }
        Format::open(self).map(Some)
    }

    /// For a file that cannot be cut, gives all of it to its first range. Returns whether this is that one.
    pub(crate) fn widen_to_whole_file(&mut self) -> bool {
        // A sample needs only as much as was asked for.
        if self.task.kind != TaskKind::Plan {
            self.range.end = u64::MAX;
        }
        self.range.start == 0
    }

    /// The same file from its start, for reading its header.
    pub(crate) fn head(&self) -> Self {
        let part = Part { offset: 0, length: self.part.file_size.min(HEAD_SIZE), ..self.part.clone() };
        Self { part, range: 0..u64::MAX, meter: Meter { start: 0, fetched: Rc::default() }, ..self.clone() }
    }

    /// The size of the whole file, unless it is compressed.
    pub fn file_size(&self) -> Option<u64> {
        self.codec.is_none().then_some(self.part.file_size)
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        bytes_to_path(&self.part.path)
    }

    /// This map's share of the file. A record that starts in it may end beyond it. If the file cannot be
    /// cut, the range may itself reach beyond the file's end.
    pub fn range(&self) -> Range<u64> {
        self.range.clone()
    }

    /// The options of the job's input.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The file's bytes, unpacked, from `offset` to its end. Pass its errors through [`Self::unreadable`].
    pub fn read_from(&self, offset: u64) -> Result<Box<dyn Read>> {
        let stored = |offset| -> Result<Box<dyn Read>> {
            let file = self.storage.read_from(&self.part, offset).map_err(|cause| self.unreadable(cause))?;
            Ok(Box::new(Metered(file, self.meter.fetched.clone())))
        };
        let Some(codec) = self.codec else { return stored(offset) };
        let mut file = unpack(codec, stored(0)?).map_err(|cause| self.malformed(cause))?;
        io::copy(&mut file.by_ref().take(offset), &mut io::sink()).map_err(|cause| self.unreadable(cause))?;
        Ok(file)
    }

    /// The error for a read that failed, with the file's name.
    pub fn unreadable(&self, cause: io::Error) -> Error {
        cause
            .downcast::<Damaged>()
            .map_or_else(|cause| storage::unreadable(&self.part, cause), |damage| self.malformed(damage))
    }

    /// The error for a file that is not what the format expects, so that none of the rest can be read.
    #[cold]
    pub fn malformed(&self, cause: impl Display) -> Error {
        TaskError::Malformed { path: self.path().into(), cause: cause.to_string() }.into()
    }

    /// The [`BadRecord`] error for the record `bytes`, which starts at `offset`.
    #[cold]
    pub fn bad_record(&self, offset: u64, bytes: &[u8], cause: impl Display) -> Error {
        BadRecord { path: self.path().into(), offset, bytes: bytes.into(), cause: cause.to_string() }.into()
    }

    /// Fails if the task's memory is too small for a record of `size` bytes. Ask before allocating one.
    #[inline]
    pub fn check_record_size(&self, size: usize) -> Result {
        if size > self.record_limit {
            return Err(TaskError::RecordTooLarge(self.record_limit).into());
        }
        Ok(())
    }

    /// About how many bytes the range holds.
    pub(crate) fn likely_length(&self) -> u64 {
        self.part.length.saturating_mul(if self.codec.is_some() { 8 } else { 1 })
    }

    pub(crate) fn meter(&self) -> Meter {
        self.meter.clone()
    }
}

/// Tells how much of a part has been read.
#[derive(Clone)]
pub(crate) struct Meter {
    start: u64,
    fetched: Rc<Cell<u64>>,
}

impl Meter {
    /// The stored bytes behind the record at `offset`, which in a compressed file runs ahead of them.
    #[inline(always)]
    pub fn done(&self, offset: u64) -> u64 {
        offset.saturating_sub(self.start).min(self.fetched.get())
    }
}

struct Metered(Box<dyn Read>, Rc<Cell<u64>>);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.update(|fetched| fetched + length as u64))
    }
}
