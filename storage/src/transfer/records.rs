//! The identities that a file had on both sides when it was last copied or compared.
//!
//! Each transfer adds a segment to a folder. A later segment, by name, overrides an earlier one.
//!
//! ```text
//! "mrs copy records 1\n"
//! key, source identity, target identity     for each file: three little-endian u64
//! XXH3-64 of all that comes before
//! ```
//!
//! The key is the XXH3-64 of the relative path. A source identity of zero proves nothing, and a target
//! identity of zero says that the file was deleted. A segment that is damaged or of another version is
//! passed over, which only costs a comparison of content.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use dashmap::DashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Entry, Location, Result};

const HEADER: &[u8] = b"mrs copy records 1\n";
const MAX_SEGMENTS: usize = 32;
const MAX_CACHED_TREES: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Record {
    pub source: u64,
    pub target: u64,
}

pub(super) type Records = Arc<DashMap<u64, Record>>;

pub(super) fn key_of(path: &[u8]) -> u64 {
    xxh3_64(path)
}

fn encode(records: impl IntoIterator<Item = (u64, Record)>) -> Vec<u8> {
    let mut bytes = HEADER.to_vec();
    for (key, record) in records {
        bytes.extend([key, record.source, record.target].map(u64::to_le_bytes).as_flattened());
    }
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn decode(bytes: &[u8]) -> Option<impl Iterator<Item = (u64, Record)>> {
    let (checked, _) = bytes.split_last_chunk().filter(|(body, sum)| xxh3_64(body).to_le_bytes() == **sum)?;
    let records = checked.strip_prefix(HEADER)?.as_chunks::<8>().0.as_chunks::<3>().0;
    Some(records.iter().map(|words| {
        let [key, source, target] = words.map(u64::from_le_bytes);
        (key, Record { source, target })
    }))
}

/// A folder of segments as last read, so that a small transfer need not read all of a large tree's again.
#[derive(Default)]
struct Book {
    segments: Vec<(OsString, Entry)>,
    records: Records,
}

fn with_book<T>(home: &Location, work: impl FnOnce(&mut Book, &Location) -> Result<T>) -> Result<T> {
    static BOOKS: LazyLock<DashMap<PathBuf, Arc<Mutex<Book>>>> = LazyLock::new(DashMap::new);
    if BOOKS.len() > MAX_CACHED_TREES {
        BOOKS.retain(|_, book| Arc::strong_count(book) > 1);
    }
    let (book, folder) = (BOOKS.entry(home.uri()).or_default().clone(), home.join("records"));
    let mut book = book.lock().unwrap_or_else(PoisonError::into_inner);
    book.refresh(&folder)?;
    work(&mut book, &folder)
}

pub(super) fn load(home: &Location) -> Result<Records> {
    with_book(home, |book, _| Ok(book.records.clone()))
}

pub(super) fn add(home: &Location, records: Vec<(u64, Record)>) -> Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    with_book(home, |book, folder| {
        if book.segments.is_empty() {
            folder.make_folders()?;
        }
        book.append(folder, &encode(records))?;
        if book.segments.len() > MAX_SEGMENTS { book.merge_newest(folder) } else { Ok(()) }
    })
}

impl Book {
    fn refresh(&mut self, folder: &Location) -> Result<()> {
        let listed = if folder.stat()?.is_some() { folder.read_folder()? } else { Vec::new() };
        let is_same =
            |(old, new): (&(OsString, Entry), &(OsString, Entry))| old.0 == new.0 && old.1.size == new.1.size;
        if listed.len() < self.segments.len() || !self.segments.iter().zip(&listed).all(is_same) {
            *self = Self::default();
        }
        for (name, entry) in listed.into_iter().skip(self.segments.len()) {
            self.apply(&folder.join(&name).read_whole(&entry)?);
            self.segments.push((name, entry));
        }
        Ok(())
    }

    fn apply(&self, segment: &[u8]) {
        for (key, record) in decode(segment).into_iter().flatten() {
            if record.target == 0 {
                self.records.remove(&key);
            } else {
                self.records.insert(key, record);
            }
        }
    }

    fn append(&mut self, folder: &Location, segment: &[u8]) -> Result<()> {
        let number = |name: &OsString| name.to_str()?.split('-').next()?.parse::<u64>().ok();
        let last = self.segments.iter().filter_map(|(name, _)| number(name)).max().unwrap_or(0);
        // The random part keeps two processes apart.
        let name = format!("{:020}-{:08x}", last.saturating_add(1), fastrand::u32(..));
        let file = folder.join(&name);
        file.write_whole(segment)?;
        folder.sync_folder()?;
        self.apply(segment);
        self.segments.push((name.into(), file.existing()?));
        Ok(())
    }

    /// Leaves alone an old segment that is much larger than all after it, so that rewriting stays cheap.
    fn merge_newest(&mut self, folder: &Location) -> Result<()> {
        let mut first = MAX_SEGMENTS / 2;
        let size_from =
            |first: usize| self.segments[first..].iter().map(|(_, entry)| entry.size).sum::<u64>();
        while first > 0 && self.segments[first - 1].1.size <= 2 * size_from(first) {
            first -= 1;
        }
        let (mut merged, mut obsolete) = (BTreeMap::new(), Vec::new());
        for (name, entry) in &self.segments[first..] {
            let segment = folder.join(name).read_whole(entry)?;
            merged.extend(decode(&segment).into_iter().flatten());
            // One of another version may be a newer program's.
            if segment.starts_with(HEADER) || HEADER.starts_with(&segment) {
                obsolete.push(name.clone());
            }
        }
        merged.retain(|_, record| first > 0 || record.target != 0);
        self.append(folder, &encode(merged))?;
        obsolete.iter().try_for_each(|name| folder.join(name).remove())?;
        self.segments.retain(|(name, _)| !obsolete.contains(name));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_record_wins_through_merges_and_damage_is_passed_over() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Location::parse(scratch.path()).unwrap();
        let (mut random, mut expected) = (fastrand::Rng::with_seed(5), BTreeMap::new());
        for round in 1..=150 {
            let count = if round == 1 { 3000 } else { 5 };
            let record = |_| (random.u64(..4000), Record { source: round, target: random.u64(..3) });
            let records: Vec<_> = (0..count).map(record).collect();
            expected.extend(records.iter().copied());
            add(&home, records).unwrap();
        }
        let folder = home.join("records");
        assert!(folder.read_folder().unwrap().len() <= MAX_SEGMENTS);
        let mut torn = encode([(1, Record { source: 999, target: 999 })]);
        torn.pop();
        std::fs::write(folder.path.join("9-torn"), torn).unwrap();
        let mut book = Book::default();
        book.refresh(&folder).unwrap();
        expected.retain(|_, record| record.target != 0);
        for records in [book.records, load(&home).unwrap()] {
            assert_eq!(records.iter().map(|it| (*it.key(), *it)).collect::<BTreeMap<_, _>>(), expected);
        }
    }
}
