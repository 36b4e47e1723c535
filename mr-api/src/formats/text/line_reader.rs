//! The lines of one range of a file.
//!
//! As in Hadoop, a line that starts at `p` belongs to the range with `start < p <= end`, and the first
//! line to the first range. So a range drops all up to its first line end, and reads past its own end.

use std::fmt::Display;
use std::io::{self, Read};

use encoding_rs::Encoding;
use memchr::memmem::Finder;
use mrs_proto::formats::UTF16_MARKS;

use super::decoding::{UTF32_MARKS, decode, looks_like_utf16};
use crate::input::Window;
use crate::options::{ENCODING, RECORD_DELIMITER};
use crate::{Error, Options, Result, Source, Splitting};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
/// How much of a file's start is searched for signs of its encoding.
const HEAD_SIZE: u64 = 256;

pub struct LineReader {
    window: Window,
    /// None for LF, CRLF and CR.
    delimiter: Option<Box<Finder<'static>>>,
    /// The last offset at which one of this range's lines may start.
    last_start: u64,
    /// The length of the line that was read last, and that with its end.
    last: (usize, usize),
}

fn delimiter(options: &Options) -> Result<Option<String>> {
    Ok(options.get(RECORD_DELIMITER)?.filter(|delimiter| !delimiter.is_empty()))
}

fn encoding(options: &Options) -> Result<Option<&'static Encoding>> {
    let by_label = |label: String| {
        Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| ENCODING.must_be("the name of an encoding, such as windows-1252 or utf-16le"))
    };
    Ok(options.get(ENCODING)?.map(by_label).transpose()?.filter(|&encoding| encoding != encoding_rs::UTF_8))
}

impl LineReader {
    pub(crate) fn splitting(options: &Options) -> Result<Splitting> {
        // In a run such as "\n\n\n", where "\n\n" starts depends on what came before.
        let delimiter = delimiter(options)?.unwrap_or_default().into_bytes();
        let overlaps_itself = (1..delimiter.len()).any(|at| delimiter.starts_with(&delimiter[at..]));
        Ok(if overlaps_itself || encoding(options)?.is_some() {
            Splitting::Never
        } else {
            Splitting::Anywhere
        })
    }

    /// For lines that may hold any bytes.
    pub(crate) fn open(source: Source) -> Result<Self> {
        Self::open_as(source, false)
    }

    /// Also refuses what looks like UTF-16 without its mark, which can pass for UTF-8.
    pub(crate) fn open_text(source: Source) -> Result<Self> {
        let has_zeros = delimiter(source.options())?.is_some_and(|delimiter| delimiter.contains('\0'));
        let is_named = source.options().get(ENCODING)?.is_some();
        Self::open_as(source, !has_zeros && !is_named)
    }

    fn open_as(mut source: Source, refuses_unmarked: bool) -> Result<Self> {
        let (range, encoding) = (source.range(), encoding(source.options())?);
        let delimiter = delimiter(source.options())?.map(|text| Box::new(Finder::new(&text).into_owned()));
        let mut file = source.read_from(0)?;
        let mut head = Vec::new();
        file.by_ref().take(HEAD_SIZE).read_to_end(&mut head).map_err(|cause| source.unreadable(cause))?;
        if UTF32_MARKS.iter().any(|mark| head.starts_with(mark)) {
            return Err(source.malformed("it is UTF-32; convert it, as with `iconv -f utf-32 -t utf-8`"));
        }
        let is_decoded = encoding.is_some() || UTF16_MARKS.iter().any(|mark| head.starts_with(mark));
        if refuses_unmarked && !is_decoded && looks_like_utf16(&head) {
            return Err(source.malformed(format_args!(
                "it looks like UTF-16 without a byte order mark; give -D {}=utf-16le, utf-16be or utf-8",
                ENCODING.name()
            )));
        }
        let (file, start): (Box<dyn Read>, _) = match (range.start, is_decoded) {
            // Decoding changes offsets, so the first range takes the whole file.
            (0, true) => {
                source.widen_to_whole_file();
                (
                    Box::new(decode(
                        io::Cursor::new(head).chain(file),
                        encoding.unwrap_or(encoding_rs::UTF_8),
                    )),
                    0,
                )
            }
            (start, true) => (Box::new(io::empty()), start),
            (0, false) => {
                let start = if head.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
                (Box::new(io::Cursor::new(head.split_off(start)).chain(file)), start as u64)
            }
            (start, false) => {
                // A delimiter that ends in this range may start before it.
                let start =
                    start.saturating_sub(delimiter.as_ref().map_or(0, |it| it.needle().len() as u64 - 1));
                (source.read_from(start)?, start)
            }
        };
        let last_start = source.range().end.max(start);
        let mut lines =
            Self { window: Window::over(source, file, start), delimiter, last_start, last: (0, 0) };
        if range.start > 0 {
            lines.skip_line()?;
        }
        Ok(lines)
    }

    /// Moves to the range's next line, if it has one.
    #[inline(always)]
    pub(crate) fn advance(&mut self, offset: &mut u64) -> Result<bool> {
        *offset = self.window.offset();
        Ok(*offset <= self.last_start && (self.take_line(0) || self.read_until_line()?))
    }

    /// Takes as one "line" the range's lines that are whole in the buffer, with their ends, if there are any.
    pub(crate) fn advance_by_block(&mut self, offset: &mut u64) -> bool {
        if self.delimiter.is_some() {
            return false;
        }
        *offset = self.window.offset();
        let unread = self.window.unread();
        // Not the last byte, which may be a CR that waits for its LF.
        let reach = self.last_start.saturating_sub(*offset).min(unread.len().saturating_sub(1) as u64);
        let Some(end) = memchr::memrchr2(b'\n', b'\r', &unread[..reach as usize]) else { return false };
        let length = end + 1 + usize::from(unread[end..].starts_with(b"\r\n"));
        self.last = (length, length);
        self.window.advance(length);
        true
    }

    /// Moves to the file's next line, for a record that goes on there.
    pub(crate) fn advance_past_range(&mut self) -> Result<bool> {
        Ok(self.take_line(0) || self.read_until_line()?)
    }

    /// Makes the line that was read last the next one again.
    pub(crate) fn put_back(&mut self) {
        self.window.retreat(std::mem::take(&mut self.last).1);
    }

    pub(crate) fn next_start(&self) -> u64 {
        self.window.offset()
    }

    #[inline(always)]
    pub(crate) fn line(&self) -> &[u8] {
        &self.line_with_end()[..self.last.0]
    }

    #[inline(always)]
    pub(crate) fn line_with_end(&self) -> &[u8] {
        self.window.behind(self.last.1)
    }

    /// The line, which is a bad record unless it is UTF-8.
    #[inline(always)]
    pub(crate) fn text(&self) -> Result<&str> {
        simdutf8::basic::from_utf8(self.line()).map_err(|_| self.bad_line(not_utf8()))
    }

    #[cold]
    pub(crate) fn bad_line(&self, cause: impl Display) -> Error {
        self.window.source.bad_record(self.window.offset() - self.last.1 as u64, self.line(), cause)
    }

    /// Takes a line if the buffer holds its whole end, which is not among the first `skip` unread bytes.
    #[inline(always)]
    fn take_line(&mut self, skip: usize) -> bool {
        let unread = self.window.unread();
        let found = match &self.delimiter {
            Some(delimiter) => delimiter.find(&unread[skip..]),
            None => memchr::memchr2(b'\n', b'\r', &unread[skip..]),
        };
        let Some(end) = found.map(|at| skip + at) else { return false };
        let next = match (&self.delimiter, unread[end], unread.get(end + 1)) {
            (Some(delimiter), ..) => end + delimiter.needle().len(),
            (None, b'\r', Some(b'\n')) => end + 2,
            (None, b'\r', None) if !self.window.has_read_all() => return false,
            _ => end + 1,
        };
        self.last = (end, next);
        self.window.advance(next);
        true
    }

    /// The unread bytes that cannot be the start of a line end, such as a CR that waits for its LF.
    fn searched(&self) -> usize {
        self.window.unread().len().saturating_sub(self.delimiter.as_ref().map_or(1, |it| it.needle().len()))
    }

    #[cold]
    fn read_until_line(&mut self) -> Result<bool> {
        loop {
            let (rest, searched) = (self.window.unread().len(), self.searched());
            if self.window.has_read_all() || searched > self.window.source.record_limit {
                self.last = (rest, rest);
                self.window.advance(rest);
                break;
            }
            self.window.read_more()?;
            if self.take_line(searched) {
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
                self.window.advance(self.window.unread().len());
                self.last_start = 0;
                break;
            }
            self.window.advance(self.searched());
            self.window.read_more()?;
        }
        Ok(())
    }
}

#[cold]
pub(crate) fn not_utf8() -> String {
    format!("the line is not UTF-8; name its encoding, as in -D {}=windows-1252", ENCODING.name())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Lines;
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

    #[test]
    fn a_custom_delimiter_gives_the_same_records_at_every_split_size() {
        let mut rng = fastrand::Rng::with_seed(1);
        for delimiter in ["|", "ab", "aa", "aba", "abb|"].repeat(30) {
            let text: String = (0..rng.usize(..30)).map(|_| ['a', 'b', '|', '\n'][rng.usize(..4)]).collect();
            let file = TestFile::new(&text).with(RECORD_DELIMITER, delimiter.into());
            let expected: Vec<_> = text.split_terminator(delimiter).map(str::as_bytes).collect();
            for size in 1..8 {
                let records = file.read_cut::<Lines, _>((0..text.len()).step_by(size), |it| it.to_vec());
                assert_eq!(records.unwrap(), expected, "{text:?} at {delimiter:?}, size {size}");
            }
        }
    }

    #[test]
    fn another_encoding_is_a_bad_record_until_it_is_named() {
        let read = |file: TestFile| file.read_cut::<crate::Utf8Lines, _>([2], |line| line.to_owned());
        let error =
            read(TestFile::new(b"tea\ncaf\xe9\n")).unwrap_err().downcast::<crate::BadRecord>().unwrap();
        assert_eq!((error.offset, &error.bytes[..]), (4, &b"caf\xe9"[..]));
        assert!(error.cause.contains("-D text.encoding"));
        assert_eq!(
            read(TestFile::new(b"tea\ncaf\xe9\n").with(ENCODING, "latin1".into())).unwrap(),
            ["tea", "café"]
        );
    }

    #[test]
    fn text_that_would_be_misread_is_refused_by_its_cause() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let utf32 = |bytes: fn(u32) -> [u8; 4]| TestFile::new([0xfeff, 97, 10].map(bytes).concat());
        for (file, cause) in [
            (TestFile::new(&utf16("\u{feff}ab")[..5]), "not UTF-16LE at byte 4"),
            (TestFile::new(b"a\n\x81 \n").with(ENCODING, "shift_jis".into()), "not Shift_JIS at byte 2"),
            (utf32(u32::to_le_bytes), "it is UTF-32"),
            (utf32(u32::to_be_bytes), "it is UTF-32"),
            (TestFile::new(utf16("a\tb\n")), "-D text.encoding=utf-16le"),
            (TestFile::new(&utf16("aпривет\n")[1..]), "-D text.encoding=utf-16le"),
        ] {
            let as_text = file.read_cut::<crate::Utf8Lines, _>([], |_| ());
            for outcome in [as_text, file.read_cut::<crate::KeyValueLines, _>([], |_| ())] {
                let error = outcome.unwrap_err().to_string();
                assert!(error.contains(cause), "{error}");
            }
        }
        assert_eq!(read(b"a\0b\0", [], 99).unwrap(), [b"a\0b\0"]);
        let named = TestFile::new(utf16("ab\n")).with(ENCODING, "utf-16le".into());
        assert_eq!(named.read_cut::<crate::Utf8Lines, _>([], |line| line.to_owned()).unwrap(), ["ab"]);
        assert!(named.read_cut::<crate::NLines, _>([], |_| ()).unwrap_err().to_string().contains("NLines"));
    }
}
