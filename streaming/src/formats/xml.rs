//! `StreamXmlRecordReader`: a record runs from one mark through another, and belongs to the range in which
//! it starts.

use std::io::Read;

use memchr::memmem;
use mr_api::{FormatOption, Result, Source};

pub const BEGIN: FormatOption<String> = FormatOption::new(&["stream.recordreader.begin"]);
pub const END: FormatOption<String> = FormatOption::new(&["stream.recordreader.end"]);

const READ_SIZE: u64 = 256 << 10;

pub struct XmlReader {
    source: Source,
    file: Box<dyn Read>,
    begin: String,
    end: String,
    buffer: Vec<u8>,
    /// How much of the buffer has been passed.
    passed: usize,
    /// The offset in the file of the buffer's first byte.
    offset: u64,
}

impl XmlReader {
    pub fn open(source: Source) -> Result<Self> {
        let (begin, end) = (source.options().require(BEGIN)?, source.options().require(END)?);
        let offset = source.range().start;
        Ok(Self {
            file: source.read_from(offset)?,
            source,
            begin,
            end,
            buffer: Vec::new(),
            passed: 0,
            offset,
        })
    }

    pub fn next(&mut self, offset: &mut u64) -> Result<Option<&[u8]>> {
        loop {
            let found = memmem::find(&self.buffer[self.passed..], self.begin.as_bytes());
            let undecided = self.buffer.len().saturating_sub(self.begin.len()).max(self.passed);
            self.passed = found.map_or(undecided, |at| self.passed + at);
            *offset = self.offset + self.passed as u64;
            if *offset >= self.source.range().end || found.is_none() && !self.read_more()? {
                return Ok(None);
            }
            if found.is_some() {
                break;
            }
        }
        let mut searched = self.begin.len();
        let length = loop {
            let record = &self.buffer[self.passed..];
            if let Some(at) = memmem::find(&record[searched..], self.end.as_bytes()) {
                break searched + at + self.end.len();
            }
            self.source.check_record_size(record.len())?;
            searched = record.len().saturating_sub(self.end.len()).max(searched);
            if !self.read_more()? {
                let cause =
                    format!("the record at byte {offset} has no {}, so it may be truncated", self.end);
                return Err(self.source.malformed(cause));
            }
        };
        self.passed += length;
        Ok(Some(&self.buffer[self.passed - length..self.passed]))
    }

    /// Drops what has been passed, and says whether there was more.
    fn read_more(&mut self) -> Result<bool> {
        self.offset += self.buffer.drain(..std::mem::take(&mut self.passed)).len() as u64;
        let read = self.file.by_ref().take(READ_SIZE).read_to_end(&mut self.buffer);
        Ok(read.map_err(|cause| self.source.unreadable(cause))? > 0)
    }
}
