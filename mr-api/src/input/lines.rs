//! Text, line by line.
//!
//! As in Hadoop, a line that starts at `p` belongs to the range with `start < p <= end`, and the first
//! line to the first range. So a range drops all up to its first line end, and reads past its own end.

use std::io::Read;
use std::ops::Range;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{InputFormat, Source};
use crate::Result;
use crate::error::TaskError;

const READ_SIZE: u64 = 256 << 10;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// Lines as `&[u8]`, without their ends. LF, CRLF and a lone CR each end a line, and the last line
/// needs no end. A byte order mark is dropped, and text that has UTF-16's comes as UTF-8. Any other
/// bytes come as they are.
pub struct Lines {
    source: Source,
    file: Box<dyn Read>,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// The offset in the file of the buffer's first byte.
    buffer_offset: u64,
    /// The last offset at which one of this range's lines may start.
    last_start: u64,
    at_end_of_file: bool,
}

impl InputFormat for Lines {
    type Record<'a> = &'a [u8];

    fn open(source: Source) -> Result<Self> {
        let range = source.range();
        let mut file = source.read_from(0)?;
        let mut mark = Vec::with_capacity(UTF8_MARK.len());
        let read = file.by_ref().take(UTF8_MARK.len() as u64).read_to_end(&mut mark);
        read.map_err(|cause| source.unreadable(cause))?;
        let is_utf16 = UTF16_MARKS.iter().any(|utf16| mark.starts_with(utf16));
        let (file, start, last_start): (Box<dyn Read>, _, _) = match (range.start, is_utf16) {
            // Decoding changes offsets, so the first range takes the whole file.
            (0, true) => (
                Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(source.read_from(0)?)),
                0,
                u64::MAX,
            ),
            (_, true) => (Box::new(std::io::empty()), range.start, range.end),
            (0, false) if mark == UTF8_MARK => (file, mark.len() as u64, range.end.max(mark.len() as u64)),
            (0, false) => (Box::new(std::io::Cursor::new(mark).chain(file)), 0, range.end),
            (start, false) => (source.read_from(start)?, start, range.end),
        };
        let buffer = vec![0; (range.end - range.start + 1024).min(READ_SIZE) as usize];
        let mut lines = Self {
            source,
            file,
            buffer,
            unread: 0..0,
            buffer_offset: start,
            last_start,
            at_end_of_file: false,
        };
        if range.start > 0 {
            lines.skip_line()?;
        }
        Ok(lines)
    }

    #[inline(always)]
    fn next_record(&mut self, offset: &mut u64) -> Result<Option<&[u8]>> {
        *offset = self.offset();
        if *offset > self.last_start {
            return Ok(None);
        }
        let line = match self.take_line(0) {
            Some(line) => Some(line),
            None => self.read_until_line()?,
        };
        Ok(line.map(|line| &self.buffer[line]))
    }
}

impl Lines {
    #[inline(always)]
    fn offset(&self) -> u64 {
        self.buffer_offset + self.unread.start as u64
    }

    /// Takes a line if the buffer holds its whole end, which is not among the first `skip` unread bytes.
    #[inline(always)]
    fn take_line(&mut self, skip: usize) -> Option<Range<usize>> {
        let (start, filled) = (self.unread.start, &self.buffer[..self.unread.end]);
        let end = start + skip + memchr::memchr2(b'\n', b'\r', &filled[start + skip..])?;
        self.unread.start = match (filled[end], filled.get(end + 1)) {
            (b'\r', Some(b'\n')) => end + 2,
            (b'\r', None) if !self.at_end_of_file => return None,
            _ => end + 1,
        };
        Some(start..end)
    }

    #[cold]
    fn read_until_line(&mut self) -> Result<Option<Range<usize>>> {
        let limit = self.source.record_limit;
        let line = loop {
            if self.at_end_of_file || self.unread.len() > limit + 1 {
                let rest = self.unread.clone();
                self.unread.start = rest.end;
                break Some(rest).filter(|rest| !rest.is_empty());
            }
            // The last byte may be a CR that waits for its LF.
            let searched = self.unread.len().saturating_sub(1);
            self.read_more()?;
            if let Some(line) = self.take_line(searched) {
                break Some(line);
            }
        };
        if line.as_ref().is_some_and(|line| line.len() > limit) {
            return Err(TaskError::RecordTooLarge(limit).into());
        }
        Ok(line)
    }

    /// Drops the line that an earlier range reads, without holding it or following it past this range.
    fn skip_line(&mut self) -> Result {
        while self.take_line(0).is_none() {
            if self.at_end_of_file || self.offset() > self.last_start {
                (self.unread.start, self.at_end_of_file) = (self.unread.end, true);
                break;
            }
            self.unread.start = self.unread.end.saturating_sub(1).max(self.unread.start);
            self.read_more()?;
        }
        Ok(())
    }

    fn read_more(&mut self) -> Result {
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
            self.buffer_offset += self.unread.start as u64;
            self.unread = 0..self.unread.len();
        }
        if self.unread.end == self.buffer.len() {
            self.buffer.resize(self.buffer.len() + self.buffer.len().min(READ_SIZE as usize), 0);
        }
        let read = self.file.read(&mut self.buffer[self.unread.end..]);
        let length = read.map_err(|cause| self.source.unreadable(cause))?;
        self.unread.end += length;
        self.at_end_of_file = length == 0;
        Ok(())
    }
}

/// The lines of [`Lines`] as `&str`. A line that is not UTF-8 fails the job, which names its place.
pub struct Utf8Lines(Lines);

impl InputFormat for Utf8Lines {
    type Record<'a> = &'a str;

    fn open(source: Source) -> Result<Self> {
        Lines::open(source).map(Self)
    }

    #[inline(always)]
    fn next_record(&mut self, offset: &mut u64) -> Result<Option<&str>> {
        let line = self.0.next_record(offset)?.map(str::from_utf8).transpose();
        Ok(line.map_err(TaskError::NotUtf8)?)
    }
}

#[cfg(test)]
mod tests {
    use mrs_proto::{Part, path_to_bytes};

    use super::*;

    /// Reads `content` in ranges that end at `cuts` and at its end.
    fn read(
        content: &[u8],
        cuts: impl IntoIterator<Item = usize>,
        record_limit: usize,
    ) -> Result<Vec<Vec<u8>>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, content)?;
        let (mut all, mut offset) = (Vec::new(), 0);
        for end in cuts.into_iter().filter(|&cut| 0 < cut && cut < content.len()).chain([content.len()]) {
            let (path, file_size) = (path_to_bytes(&file), content.len() as u64);
            let part = Part { path, offset, length: end as u64 - offset, file_size, ..Part::default() };
            let mut lines = Lines::open(Source::new(part, Default::default(), 0, record_limit))?;
            while let Some(line) = lines.next_record(&mut 0)? {
                all.push(line.to_vec());
            }
            offset = end as u64;
        }
        Ok(all)
    }

    #[test]
    fn each_line_is_read_once_at_every_split_size_and_every_cut() {
        for seed in 0..120 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut content = if rng.bool() { UTF8_MARK.to_vec() } else { Vec::new() };
            let mut expected = Vec::new();
            for _ in 0..rng.usize(..9) {
                let line: Vec<u8> =
                    (0..rng.usize(..4)).map(|_| [b'a', b' ', 0, 0xe9][rng.usize(..4)]).collect();
                // After a lone CR, an empty line that ends with LF would be a CRLF.
                let first_end = usize::from(line.is_empty() && content.ends_with(b"\r"));
                content.extend([&line, [&b"\n"[..], b"\r\n", b"\r"][rng.usize(first_end..3)]].concat());
                expected.push(line);
            }
            if rng.bool() {
                content.extend(b"end");
                expected.push(b"end".to_vec());
            }
            for at in 1..=content.len().max(1) {
                assert_eq!(
                    read(&content, (0..content.len()).step_by(at), 99).unwrap(),
                    expected,
                    "seed {seed}, size {at}"
                );
                assert_eq!(read(&content, [at], 99).unwrap(), expected, "seed {seed}, cut {at}");
            }
        }
    }

    #[test]
    fn a_crlf_that_straddles_two_reads_is_one_line_end() {
        for length in (1020..1040).chain(READ_SIZE as usize - 3..READ_SIZE as usize + 6) {
            let long = vec![b'x'; length];
            let content = [&long[..], b"\r\nnext\r"].concat();
            for cuts in [vec![], vec![1], vec![1, 2], vec![1, length + 4]] {
                assert!(read(&content, cuts, 1 << 20).unwrap() == [&long[..], b"next"], "length {length}");
            }
        }
    }

    #[test]
    fn utf16_gives_the_lines_of_its_utf8_twin_at_every_split_size() {
        let units = || "\u{feff}één\r\n\u{10a}two\r\n".encode_utf16();
        for content in [
            units().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
            units().flat_map(u16::to_be_bytes).collect(),
        ] {
            for size in 1..=content.len() {
                let lines = read(&content, (0..content.len()).step_by(size), 99).unwrap();
                assert_eq!(lines, ["één".as_bytes(), "\u{10a}two".as_bytes()]);
            }
        }
    }

    #[test]
    fn a_line_over_the_limit_is_refused() {
        let limit = 1 << 20;
        assert_eq!(read(&[vec![b'x'; limit], b"\r\n".to_vec()].concat(), [], limit).unwrap().len(), 1);
        assert!(read(&vec![b'x'; limit + 1], [], limit).unwrap_err().to_string().contains("limit of 1 MiB"));
    }
}
