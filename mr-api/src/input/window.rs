//! A buffer that slides along a file, and lends records where they lie.

use std::io::Read;

use super::Source;
use crate::Result;

pub(crate) const READ_SIZE: usize = 256 << 10;

pub(crate) struct Window {
    pub source: Source,
    file: Box<dyn Read>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The offset in the file of the buffer's first byte.
    buffer_offset: u64,
    has_read_all: bool,
}

impl Window {
    pub fn open(source: Source, offset: u64) -> Result<Self> {
        let file = source.read_from(offset)?;
        Ok(Self::over(source, file, offset))
    }

    /// A window on `file`, whose first byte counts as being at `offset`.
    pub fn over(source: Source, file: Box<dyn Read>, offset: u64) -> Self {
        let size = source.likely_length().saturating_add(1024).min(READ_SIZE as u64) as usize;
        Self {
            source,
            file,
            buffer: vec![0; size],
            start: 0,
            end: 0,
            buffer_offset: offset,
            has_read_all: false,
        }
    }

    /// Where in the file the unread bytes start.
    #[inline(always)]
    pub fn offset(&self) -> u64 {
        self.buffer_offset + self.start as u64
    }

    #[inline(always)]
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The last bytes that were passed, as far as they are still here.
    #[inline(always)]
    pub fn behind(&self, length: usize) -> &[u8] {
        &self.buffer[self.start.saturating_sub(length)..self.start]
    }

    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.start += length;
    }

    /// Takes back the last [`advance`](Self::advance).
    pub fn retreat(&mut self, length: usize) {
        self.start -= length;
    }

    /// Whether nothing follows the unread bytes, as far as is known yet.
    #[inline(always)]
    pub fn has_read_all(&self) -> bool {
        self.has_read_all
    }

    #[inline(always)]
    pub fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.peek(1)?.is_empty())
    }

    /// At least `length` unread bytes, unless the file ends first.
    #[inline(always)]
    pub fn peek(&mut self, length: usize) -> Result<&[u8]> {
        while self.end - self.start < length && !self.has_read_all {
            self.read_more()?;
        }
        Ok(self.unread())
    }

    /// Passes the next `length` bytes, which a whole file must have.
    #[inline(always)]
    pub fn take(&mut self, length: usize) -> Result<&[u8]> {
        if self.peek(length)?.len() < length {
            return Err(self.source.malformed("it ends in the middle of a record, so it may be truncated"));
        }
        self.advance(length);
        Ok(self.behind(length))
    }

    /// Adds to the unread bytes, and drops those that were passed.
    #[inline(never)]
    pub fn read_more(&mut self) -> Result {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.buffer_offset += self.start as u64;
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end == self.buffer.len() {
            self.buffer.resize(self.buffer.len() + self.buffer.len().min(READ_SIZE), 0);
        }
        let read = self.file.read(&mut self.buffer[self.end..]);
        let length = read.map_err(|cause| self.source.unreadable(cause))?;
        self.end += length;
        self.has_read_all = length == 0;
        Ok(())
    }
}
