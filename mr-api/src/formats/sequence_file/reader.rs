//! The keys and values of one range, as bytes.

use std::io::Read;

use super::writable::varint;
use super::{MAGIC, MARKER_SIZE, SYNC_ESCAPE};
use crate::input::Window;
use crate::{Codec, Result, Source, codecs};

const SYNC_SIZE: usize = SYNC_ESCAPE.len() + MARKER_SIZE;

pub struct Reader {
    window: Window,
    end: u64,
    /// Of the keys and of the values. None in a file of no bytes.
    pub(super) classes: Option<[String; 2]>,
    codec: Option<Codec>,
    has_blocks: bool,
    sync: Vec<u8>,
    /// The current block's key lengths, keys, value lengths and values, each with how much has been read.
    block: [(Vec<u8>, usize); 4],
    left_in_block: usize,
    /// The current key, then its value.
    pub(super) record: Vec<u8>,
    key_length: usize,
}

impl Reader {
    pub(super) fn open(source: Source) -> Result<Self> {
        let range = source.range();
        let mut reader = Self {
            window: Window::open(if range.start == 0 { source.clone() } else { source.head() }, 0)?,
            end: range.end,
            classes: None,
            codec: None,
            has_blocks: false,
            sync: SYNC_ESCAPE.into(),
            block: Default::default(),
            left_in_block: 0,
            record: Vec::new(),
            key_length: 0,
        };
        if !reader.window.is_at_end()? {
            reader.read_header()?;
        }
        // As in Hadoop, the first records belong to the range in which they start.
        let header_end = reader.window.offset();
        if range.end <= header_end {
            reader.end = 0;
        } else if range.start > 0 {
            reader.window = Window::open(source, range.start.max(header_end))?;
            if range.start > header_end {
                reader.find_sync()?;
            }
        }
        Ok(reader)
    }

    pub(super) fn source(&self) -> &Source {
        &self.window.source
    }

    fn read_header(&mut self) -> Result {
        if !self.window.peek(MAGIC.len())?.starts_with(MAGIC) {
            return Err(self.source().malformed("it is not a SequenceFile of version 6"));
        }
        self.window.advance(MAGIC.len());
        self.classes = Some([self.read_string()?, self.read_string()?]);
        let is_compressed = self.window.take(1)? != [0];
        self.has_blocks = self.window.take(1)? != [0];
        if is_compressed {
            self.codec = Some(self.read_string()?.parse().map_err(|cause| self.source().malformed(cause))?);
        }
        for _ in 0..self.read_length()? {
            self.read_string().and(self.read_string())?;
        }
        self.sync.extend_from_slice(self.window.take(MARKER_SIZE)?);
        Ok(())
    }

    /// Stops at the range's first marker. Without one, the range has nothing to read.
    fn find_sync(&mut self) -> Result {
        loop {
            let unread = self.window.peek(SYNC_SIZE)?;
            let (found, length) = (memchr::memmem::find(unread, &self.sync), unread.len());
            if let Some(at) = found {
                self.window.advance(at);
                return Ok(());
            }
            if length < SYNC_SIZE || self.window.offset() >= self.end {
                self.end = 0;
                return Ok(());
            }
            self.window.advance(length + 1 - SYNC_SIZE);
        }
    }

    fn checked(&self, length: i64) -> Result<usize> {
        let length = usize::try_from(length).map_err(|_| self.damaged())?;
        self.source().check_record_size(length).map(|()| length)
    }

    #[cold]
    fn damaged(&self) -> crate::Error {
        self.source().malformed(format_args!("it is truncated or damaged near byte {}", self.window.offset()))
    }

    fn read_length(&mut self) -> Result<usize> {
        let length = i32::from_be_bytes(self.window.take(4)?.try_into()?);
        self.checked(length.into())
    }

    fn read_varint(&mut self) -> Result<usize> {
        let (number, size) = varint(self.window.peek(9)?).ok_or_else(|| self.damaged())?;
        self.window.advance(size);
        self.checked(number)
    }

    fn read_string(&mut self) -> Result<String> {
        let length = self.read_varint()?;
        Ok(String::from_utf8_lossy(self.window.take(length)?).into())
    }

    /// Appends the next `length` bytes to `record`, unpacked.
    fn unpack(&mut self, length: usize) -> Result {
        let limit = self.source().record_limit as u64 + 1;
        let stored = self.window.take(length)?;
        let read = match self.codec.filter(|_| length > 0) {
            Some(codec) => {
                codecs::unpacker(codec, stored).and_then(|it| it.take(limit).read_to_end(&mut self.record))
            }
            None => {
                self.record.extend_from_slice(stored);
                Ok(length)
            }
        };
        let place = self.window.offset();
        let unpacked =
            read.map_err(|cause| self.source().malformed(format_args!("near byte {place}, {cause}")))?;
        self.source().check_record_size(unpacked)
    }

    /// Moves to the range's next record, if it has one.
    pub(super) fn advance(&mut self, offset: &mut u64) -> Result<bool> {
        while self.left_in_block == 0 {
            // Bytes that are left mean that the block's count of records was too small.
            if self.has_blocks && self.block.iter().any(|(bytes, read)| *read < bytes.len()) {
                return Err(self.damaged());
            }
            *offset = self.window.offset();
            if self.end == 0 || self.window.is_at_end()? {
                return Ok(false);
            }
            if self.window.peek(SYNC_SIZE)?.starts_with(&self.sync) {
                if *offset >= self.end {
                    return Ok(false);
                }
                self.window.advance(SYNC_SIZE);
                if self.has_blocks && !self.window.is_at_end()? {
                    self.read_block()?;
                }
            } else if self.has_blocks {
                return Err(self.damaged());
            } else {
                return self.read_record().map(|()| true);
            }
        }
        self.left_in_block -= 1;
        self.record.clear();
        self.key_length = self.take_from_block(0).ok_or_else(|| self.damaged())?;
        self.take_from_block(2).ok_or_else(|| self.damaged()).map(|_| true)
    }

    fn read_record(&mut self) -> Result {
        let (length, key_length) = (self.read_length()?, self.read_length()?);
        let value_length = length.checked_sub(key_length).ok_or_else(|| self.damaged())?;
        self.key_length = key_length;
        self.record.clear();
        self.record.extend_from_slice(self.window.take(key_length)?);
        self.unpack(value_length)
    }

    fn read_block(&mut self) -> Result {
        self.left_in_block = self.read_varint()?;
        for part in 0..self.block.len() {
            self.record.clear();
            self.read_varint().and_then(|length| self.unpack(length))?;
            std::mem::swap(&mut self.record, &mut self.block[part].0);
            self.block[part].1 = 0;
        }
        Ok(())
    }

    /// Appends the next key or value to `record`, and returns its length.
    fn take_from_block(&mut self, first_part: usize) -> Option<usize> {
        let [(lengths, lengths_read), (items, items_read), ..] = &mut self.block[first_part..] else {
            return None;
        };
        let (length, size) = varint(&lengths[*lengths_read..])?;
        let item = items[*items_read..].get(..length.try_into().ok()?)?;
        self.record.extend_from_slice(item);
        *lengths_read += size;
        *items_read += item.len();
        Some(item.len())
    }

    pub(super) fn key_and_value(&self) -> (&[u8], &[u8]) {
        self.record.split_at(self.key_length)
    }
}
