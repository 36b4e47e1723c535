//! Text, line by line.
//!
//! As in Hadoop, a line that starts at `p` belongs to the range with `start < p <= end`, and the first
//! line to the first range. So a range drops all up to its first line end, and reads past its own end.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::input::Window;
use crate::{InputFormat, Options, OutputFormat, Result, Source, Text};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// Lines as `&[u8]`, without their ends. LF, CRLF and a lone CR each end a line, and the last line
/// needs no end. A byte order mark is dropped, and text that has UTF-16's comes as UTF-8. Any other
/// bytes come as they are.
///
/// This is also the default output format, which writes any [`Text`] and then LF.
pub struct Lines;

pub struct LineReader {
    window: Window,
    /// The last offset at which one of this range's lines may start.
    last_start: u64,
    /// The length of the line that was read last, and that with its end.
    last: (usize, usize),
}

impl InputFormat for Lines {
    type Record<'a> = &'a [u8];
    type Reader = LineReader;

    fn open(source: Source) -> Result<LineReader> {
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
        let mut lines = LineReader { window: Window::over(source, file, start), last_start, last: (0, 0) };
        if range.start > 0 {
            lines.skip_line()?;
        }
        Ok(lines)
    }

    #[inline(always)]
    fn next_record<'a>(lines: &'a mut LineReader, offset: &mut u64) -> Result<Option<&'a [u8]>> {
        Ok(lines.advance(offset)?.then(|| lines.line()))
    }

    fn last_record(lines: &LineReader) -> &[u8] {
        lines.line()
    }
}

impl OutputFormat for Lines {
    type Record<'a> = dyn Text + 'a;
    type Writer = ();

    fn create(_: &Options, _: &mut Vec<u8>) -> Result {
        Ok(())
    }

    #[inline(always)]
    fn write((): &mut (), line: &Self::Record<'_>, file: &mut Vec<u8>) -> Result {
        line.append_to(file);
        file.push(b'\n');
        Ok(())
    }
}

impl LineReader {
    /// Moves to the range's next line, if it has one.
    #[inline(always)]
    pub(crate) fn advance(&mut self, offset: &mut u64) -> Result<bool> {
        *offset = self.window.offset();
        Ok(*offset <= self.last_start && (self.take_line(0) || self.read_until_line()?))
    }

    #[inline(always)]
    pub(crate) fn line(&self) -> &[u8] {
        &self.window.behind(self.last.1)[..self.last.0]
    }

    #[cold]
    pub(crate) fn bad_line(&self, cause: impl std::fmt::Display) -> crate::Error {
        self.window.source.bad_record(self.window.offset() - self.last.1 as u64, self.line(), cause)
    }

    /// Takes a line if the buffer holds its whole end, which is not among the first `skip` unread bytes.
    #[inline(always)]
    fn take_line(&mut self, skip: usize) -> bool {
        let unread = self.window.unread();
        let Some(end) = memchr::memchr2(b'\n', b'\r', &unread[skip..]).map(|at| skip + at) else {
            return false;
        };
        let next = match (unread[end], unread.get(end + 1)) {
            (b'\r', Some(b'\n')) => end + 2,
            (b'\r', None) if !self.window.has_read_all() => return false,
            _ => end + 1,
        };
        self.last = (end, next);
        self.window.advance(next);
        true
    }

    #[cold]
    fn read_until_line(&mut self) -> Result<bool> {
        loop {
            let rest = self.window.unread().len();
            if self.window.has_read_all() || rest > self.window.source.record_limit + 1 {
                self.last = (rest, rest);
                self.window.advance(rest);
                break;
            }
            self.window.read_more()?;
            // The last byte may have been a CR that waits for its LF.
            if self.take_line(rest.saturating_sub(1)) {
                break;
            }
        }
        self.window.source.check_record_size(self.last.0)?;
        Ok(self.last.1 > 0)
    }

    /// Drops the line that an earlier range reads, without holding it or following it past this range.
    fn skip_line(&mut self) -> Result {
        while !self.take_line(0) {
            if self.window.has_read_all() || self.window.offset() > self.last_start {
                self.last_start = 0;
                break;
            }
            self.window.advance(self.window.unread().len().saturating_sub(1));
            self.window.read_more()?;
        }
        Ok(())
    }
}

/// The lines of [`Lines`] as `&str`. A line that is not UTF-8 is a [`BadRecord`](crate::BadRecord).
pub struct Utf8Lines;

impl InputFormat for Utf8Lines {
    type Record<'a> = &'a str;
    type Reader = LineReader;

    fn open(source: Source) -> Result<LineReader> {
        Lines::open(source)
    }

    #[inline(always)]
    fn next_record<'a>(lines: &'a mut LineReader, offset: &mut u64) -> Result<Option<&'a str>> {
        let line = lines.advance(offset)?.then(|| str::from_utf8(lines.line())).transpose();
        line.map_err(|cause| {
            lines.bad_line(format_args!(
                "the line is not UTF-8 ({cause}); convert the file, or read it with `Lines`, which takes any bytes"
            ))
        })
    }

    fn last_record(lines: &LineReader) -> &[u8] {
        lines.line()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::testing::TestFile;

    const READ_SIZE: usize = 256 << 10;

    /// Reads `content` in ranges that end at `cuts` and at its end.
    fn read(
        content: &[u8],
        cuts: impl IntoIterator<Item = usize>,
        record_limit: usize,
    ) -> Result<Vec<Vec<u8>>> {
        TestFile { record_limit, ..TestFile::new(content) }.read_cut::<Lines, _>(cuts, |line| line.to_vec())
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
        for length in (1020..1040).chain(READ_SIZE - 3..READ_SIZE + 6) {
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
