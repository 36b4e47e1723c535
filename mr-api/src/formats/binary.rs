//! Our own format: typed, checksummed and splittable.
//!
//! A file is pages of [`PAGE_SIZE`] bytes, of which only the last may be shorter. So a reader finds a page by
//! arithmetic, and no data can pass for a marker. A page's header is, with numbers little-endian:
//!
//! | Bytes | Content |
//! |---|---|
//! | 4 | `MRSB` |
//! | 1 | The version, 1 |
//! | 1 | 1 in the last page, else 0 |
//! | 2 | Where in the page its first new record starts, or 0 |
//! | 8 | The XXH3 of the rest of the page, seeded with the page's offset plus the eight bytes above |
//!
//! The rest of the pages, end to end, is records, each after its length in LEB128. The first names the type
//! and its fields.

use std::marker::PhantomData;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::options::CHECK_TYPE;
use crate::input::Window;
use crate::{InputFormat, Options, OutputFormat, Result, Source, Value};

const PAGE_SIZE: usize = 8 << 10;
const HEADER_SIZE: usize = 16;
const MAGIC: &[u8] = b"MRSB";
const VERSION: u8 = 1;

/// Any [`Value`], in files that are fast to read again: the format for data between the jobs of a chain.
///
/// Damage and truncation fail the job. So does a file that was written from a type of another name, or with
/// other fields or another order of them, since its bytes might decode to nonsense. After only renaming, turn
/// off [`CHECK_TYPE`].
///
/// ```
/// use mr_api::{Binary, Output, Stage};
///
/// let halve: Stage = Stage::read::<Binary<(String, f64)>>()
///     .map(|(page, rank), out: &mut Output<Binary<(String, f64)>>| Ok(out.write((page, rank / 2.0))))
///     .into();
/// ```
pub struct Binary<V: ?Sized>(PhantomData<V>);

/// Without modules, so that a type may move to another module or program.
fn describe<V: Value + ?Sized>() -> String {
    let words = std::any::type_name::<V>().split_inclusive(|c: char| "<>()[],;& ".contains(c));
    let name: String = words.filter_map(|word| word.rsplit("::").next()).collect();
    V::field_names().iter().fold(name, |text, names| format!("{text} {{{}}}", names.join(", ")))
}

fn checksum(page: &[u8], offset: u64) -> [u8; 8] {
    let start = u64::from_le_bytes(std::array::from_fn(|at| page[at]));
    xxh3_64_with_seed(&page[HEADER_SIZE..], offset.wrapping_add(start)).to_le_bytes()
}

pub struct Reader {
    /// The current page is just behind its unread bytes.
    window: Window,
    left_in_page: usize,
    is_last_page: bool,
    end: u64,
    /// Of the record that was read last.
    length: usize,
    /// That record, if it spans pages.
    joined: Vec<u8>,
}

impl Reader {
    /// Goes to the first record that starts in the page of the range's start, or later.
    fn open(source: Source) -> Result<Self> {
        let range = source.range();
        let window = Window::open(source, range.start - range.start % PAGE_SIZE as u64)?;
        let mut reader = Self {
            window,
            left_in_page: 0,
            is_last_page: false,
            end: range.end,
            length: 0,
            joined: Vec::new(),
        };
        reader.is_last_page = reader.window.is_at_end()?;
        while reader.left_in_page == 0 && !reader.is_last_page {
            reader.left_in_page = reader.turn_page()?;
            reader.is_last_page |= reader.left_in_page == 0 && reader.window.offset() > range.end;
        }
        Ok(reader)
    }

    /// Returns how far before the page's end its first new record starts.
    #[inline(never)]
    fn turn_page(&mut self) -> Result<usize> {
        let offset = self.window.offset();
        let size = self.window.peek(PAGE_SIZE)?.len().min(PAGE_SIZE);
        self.window.advance(size);
        let page = self.window.behind(size);
        let cause = if offset == 0 && !page.starts_with(MAGIC) {
            "it is not in the binary format of mrs".into()
        } else if page.starts_with(MAGIC) && page.get(4).is_some_and(|&version| version > VERSION) {
            format!("it is in version {} of the binary format; rebuild the job with a newer mr-api", page[4])
        } else if self.is_last_page || size < HEADER_SIZE || page[8..HEADER_SIZE] != checksum(page, offset) {
            format!("it is truncated or damaged in the page at byte {offset}")
        } else {
            let first = usize::from(u16::from_le_bytes([page[6], page[7]]));
            (self.is_last_page, self.left_in_page) = (page[5] == 1, size - HEADER_SIZE);
            return Ok(if first < HEADER_SIZE { 0 } else { size.saturating_sub(first) });
        };
        Err(self.window.source.malformed(cause))
    }

    #[inline(always)]
    fn take(&mut self, at_most: usize) -> Result<&[u8]> {
        if self.left_in_page == 0 {
            self.turn_page()?;
        }
        let (left, length) = (self.left_in_page, at_most.min(self.left_in_page));
        self.left_in_page -= length;
        Ok(&self.window.behind(left)[..length])
    }

    /// Where the next record starts, if the range has one.
    #[inline(always)]
    fn next_offset(&mut self) -> Result<Option<u64>> {
        if self.left_in_page == 0 && !self.is_last_page {
            self.turn_page()?;
        }
        let offset = self.window.offset() - self.left_in_page as u64;
        Ok((self.left_in_page > 0 && offset < self.end).then_some(offset))
    }

    #[inline(always)]
    fn advance(&mut self) -> Result {
        self.length = 0;
        for shift in (0..35).step_by(7) {
            let byte = self.take(1)?.first().copied().unwrap_or(0);
            self.length |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        self.joined.clear();
        if self.length <= self.left_in_page {
            self.left_in_page -= self.length;
            return Ok(());
        }
        self.join_pages()
    }

    #[cold]
    fn join_pages(&mut self) -> Result {
        self.window.source.check_record_size(self.length)?;
        let mut joined = std::mem::take(&mut self.joined);
        while joined.len() < self.length {
            joined.extend_from_slice(self.take(self.length - joined.len())?);
        }
        self.joined = joined;
        Ok(())
    }

    #[inline(always)]
    fn record(&self) -> &[u8] {
        if self.joined.is_empty() {
            &self.window.behind(self.left_in_page + self.length)[..self.length]
        } else {
            &self.joined
        }
    }

    /// Passes the file's first record, which must name `V`.
    fn check_type<V: Value + ?Sized>(&mut self) -> Result {
        if self.left_in_page == 0 {
            return Ok(());
        }
        self.advance()?;
        let (written, wanted) = (String::from_utf8_lossy(self.record()), describe::<V>());
        if written == wanted || self.window.source.options().get(CHECK_TYPE)? == Some(false) {
            return Ok(());
        }
        Err(self.window.source.malformed(format_args!(
            "it holds {written}, not {wanted}; if only names have changed, give -D {}=false",
            CHECK_TYPE.name()
        )))
    }
}

impl<V: Value + ?Sized> InputFormat for Binary<V> {
    type Record<'a> = V::Item<'a>;
    type Reader = Reader;

    fn open(source: Source) -> Result<Reader> {
        let start = source.range().start;
        if start >= PAGE_SIZE as u64 {
            Reader::open(source.head())?.check_type::<V>()?;
        }
        let mut reader = Reader::open(source)?;
        if start < PAGE_SIZE as u64 && reader.window.offset() <= PAGE_SIZE as u64 {
            reader.check_type::<V>()?;
        }
        while reader.next_offset()?.is_some_and(|offset| offset < start) {
            reader.advance()?;
        }
        Ok(reader)
    }

    #[inline(always)]
    fn next_record<'a>(reader: &'a mut Reader, offset: &mut u64) -> Result<Option<V::Item<'a>>> {
        let Some(start) = reader.next_offset()? else { return Ok(None) };
        *offset = start;
        reader.advance()?;
        let bad = |cause| reader.window.source.bad_record(start, reader.record(), cause);
        V::decode(reader.record()).map(Some).map_err(bad)
    }

    fn last_record(reader: &Reader) -> &[u8] {
        reader.record()
    }
}

pub struct Writer {
    pages: Pages,
    scratch: Vec<u8>,
}

struct Pages {
    current: Vec<u8>,
    offset: u64,
    first_record: u16,
}

impl Pages {
    #[inline(always)]
    fn add_record(&mut self, record: &[u8], file: &mut Vec<u8>) {
        if self.current.len() == PAGE_SIZE {
            self.seal(false, file);
        }
        if self.first_record == 0 {
            self.first_record = self.current.len() as u16;
        }
        let mut length = record.len();
        while length >= 0x80 {
            self.append(&[length as u8 | 0x80], file);
            length >>= 7;
        }
        self.append(&[length as u8], file);
        self.append(record, file);
    }

    #[inline(always)]
    fn append(&mut self, mut bytes: &[u8], file: &mut Vec<u8>) {
        while bytes.len() > PAGE_SIZE - self.current.len() {
            let (fitting, rest) = bytes.split_at(PAGE_SIZE - self.current.len());
            self.current.extend_from_slice(fitting);
            self.seal(false, file);
            bytes = rest;
        }
        self.current.extend_from_slice(bytes);
    }

    #[inline(never)]
    fn seal(&mut self, is_last: bool, file: &mut Vec<u8>) {
        let [low, high] = std::mem::take(&mut self.first_record).to_le_bytes();
        self.current[..4].copy_from_slice(MAGIC);
        self.current[4..8].copy_from_slice(&[VERSION, is_last.into(), low, high]);
        let checksum = checksum(&self.current, self.offset);
        self.current[8..HEADER_SIZE].copy_from_slice(&checksum);
        file.extend_from_slice(&self.current);
        self.current.truncate(HEADER_SIZE);
        self.offset += PAGE_SIZE as u64;
    }
}

impl<V: Value + ?Sized> OutputFormat for Binary<V> {
    type Record<'a> = V::Item<'a>;
    type Writer = Writer;

    fn create(_: &Options, file: &mut Vec<u8>) -> Result<Writer> {
        let mut pages = Pages { current: vec![0; HEADER_SIZE], offset: 0, first_record: 0 };
        pages.add_record(describe::<V>().as_bytes(), file);
        Ok(Writer { pages, scratch: Vec::new() })
    }

    #[inline(always)]
    fn write(writer: &mut Writer, record: &V::Item<'_>, file: &mut Vec<u8>) -> Result {
        writer.pages.add_record(V::encode(record, &mut writer.scratch)?, file);
        Ok(())
    }

    fn held_bytes(writer: &Writer) -> usize {
        writer.pages.current.capacity() + writer.scratch.capacity()
    }

    /// A page's header depends on all the rest, so an unfinished page stays.
    fn release(writer: &mut Writer, _: &mut Vec<u8>) -> Result {
        writer.scratch = Vec::new();
        writer.pages.current.shrink_to_fit();
        Ok(())
    }

    fn finish(mut writer: Writer, file: &mut Vec<u8>) -> Result {
        writer.pages.seal(true, file);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::testing::TestFile;

    fn file_of(records: &[Vec<u8>]) -> TestFile {
        let records: Vec<_> = records.iter().map(Vec::as_slice).collect();
        TestFile::written::<Binary<[u8]>>(Options::default(), &records)
    }

    #[test]
    fn each_record_is_read_once_wherever_the_file_is_cut() {
        for seed in 0..150 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let lengths = [0..3, 100..200, PAGE_SIZE - 30..PAGE_SIZE - 14, 0..3 * PAGE_SIZE];
            let mut length = || rng.choice(lengths.clone()).map_or(0, |range| rng.usize(range));
            let records: Vec<_> = (0..seed as u8 % 9).map(|fill| vec![fill; length()]).collect();
            let file = file_of(&records);
            for size in [rng.usize(500..20_000), PAGE_SIZE, PAGE_SIZE + 8] {
                let cuts = (1..30).chain((size..file.content.len()).step_by(size));
                assert!(
                    file.read_cut::<Binary<[u8]>, _>(cuts, |it| it.to_vec()).unwrap() == records,
                    "seed {seed}"
                );
            }
        }
    }

    #[test]
    fn damage_truncation_and_another_type_are_errors() {
        let whole = file_of(&vec![vec![7; 1000]; 20]).content;
        let read = |content: &[u8]| TestFile::new(content).read_cut::<Binary<[u8]>, _>([9000], |_| ());
        for at in (1..whole.len()).step_by(97).chain(1..20).chain([PAGE_SIZE, 2 * PAGE_SIZE]) {
            assert!(read(&whole[..at]).is_err(), "cut at {at}");
            let mut damaged = whole.clone();
            damaged[at] ^= 1;
            assert!(read(&damaged).is_err(), "damaged at {at}");
        }
        assert!(read(b"").unwrap().is_empty());
        let error = TestFile::new(whole).read_cut::<Binary<(String, u8)>, _>([], drop).unwrap_err();
        assert!(error.to_string().contains("holds [u8], not (String, u8)"), "{error}");
    }

    #[test]
    fn swapped_fields_are_an_error() {
        let file = {
            #[derive(serde::Serialize, serde::Deserialize)]
            struct Edge {
                from: u8,
                to: u8,
            }
            TestFile::written::<Binary<(u8, Edge)>>(Options::default(), &[(0, Edge { from: 1, to: 2 })])
        };
        #[derive(serde::Serialize, serde::Deserialize)]
        struct Edge {
            to: u8,
            from: u8,
        }
        let error = file.read_cut::<Binary<(u8, Edge)>, _>([], drop).unwrap_err().to_string();
        assert!(error.contains("holds (u8, Edge) {from, to}, not (u8, Edge) {to, from}"), "{error}");
    }

    #[test]
    fn a_writer_tells_of_its_buffers_and_gives_them_up() {
        type Texts = Binary<String>;
        let file = &mut Vec::new();
        let mut writer = Texts::create(&Options::default(), file).unwrap();
        Texts::write(&mut writer, &"x".repeat(100_000), file).unwrap();
        assert!(Texts::held_bytes(&writer) > 100_000);
        Texts::release(&mut writer, file).unwrap();
        assert!(Texts::held_bytes(&writer) <= PAGE_SIZE);
    }
}
