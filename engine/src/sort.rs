//! Sorts the records in a buffer by moving 16-byte entries, eight key bytes at a time.

use crate::Result;
use crate::block::{BlockWriter, RunWriter};
use crate::machine::{huge_vec, prefetch};
use crate::record::{self, Span};

/// From the top: the partition (24 bits), eight key bytes, how many key bytes remain from there (8 bits,
/// at most 9), and the record's offset (32 bits). The offset makes the order stable.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Entry(u128);

impl Entry {
    const MORE_BYTES: usize = 9;

    #[inline(always)]
    fn new(partition: u32, rest_of_key: &[u8], offset: usize) -> Self {
        let remaining = rest_of_key.len().min(Self::MORE_BYTES) as u128;
        let prefix = u128::from(record::prefix(rest_of_key));
        Self(u128::from(partition) << 104 | prefix << 40 | remaining << 32 | offset as u128)
    }

    pub fn partition(self) -> u32 {
        (self.0 >> 104) as u32
    }

    #[inline(always)]
    pub fn offset(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    fn ties_with(self, other: Self) -> bool {
        self.0 >> 32 == other.0 >> 32
    }

    fn key_goes_on(self) -> bool {
        usize::from((self.0 >> 32) as u8) == Self::MORE_BYTES
    }
}

/// Records in memory, within a budget, and their order once sorted.
pub(crate) struct SortBuffer {
    budget: usize,
    /// Grows but never shrinks or is cleared, so that reading into it costs no zeroing.
    bytes: Vec<u8>,
    filled: usize,
    entries: Vec<Entry>,
    spare: Vec<Entry>,
}

/// An entry, and its place in the second array that distributing needs.
const ENTRY_COST: usize = 2 * size_of::<Entry>();

impl SortBuffer {
    pub fn new(budget: usize) -> Self {
        // Offsets have 32 bits, and one record of up to 1 GiB may overshoot.
        Self {
            budget: budget.min(2 << 30),
            bytes: Vec::new(),
            filled: 0,
            entries: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// Whether the buffer should be emptied before it takes `incoming` more bytes.
    ///
    /// Bytes and entries each have their own half of the budget: pages stay resident once touched, so a
    /// shared budget would be overrun when the size of records changes.
    #[inline]
    pub fn is_full(&self, incoming: usize) -> bool {
        let half = self.budget / 2;
        !self.entries.is_empty() && (self.filled + incoming > half || self.entries.len() * ENTRY_COST > half)
    }

    pub fn clear(&mut self) {
        self.filled = 0;
        self.entries.clear();
    }

    /// Reserves address space at once. Growing by doubling would copy, and hold both copies.
    #[cold]
    fn reserve(&mut self) {
        const SMALL: usize = 1 << 20;
        if self.bytes.len() >= SMALL && self.bytes.capacity() < self.budget / 2 {
            let (mut bytes, mut entries) = (huge_vec(self.budget / 2), huge_vec(self.budget / ENTRY_COST));
            bytes.append(&mut self.bytes);
            entries.append(&mut self.entries);
            (self.bytes, self.entries) = (bytes, entries);
        }
    }

    #[inline]
    pub fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) {
        self.bytes.truncate(self.filled);
        if self.bytes.capacity() - self.filled < record::MAX_HEADER + key.len() + value.len() {
            self.reserve();
        }
        self.entries.push(Entry::new(partition, key, self.filled));
        record::append(&mut self.bytes, key, value);
        self.filled = self.bytes.len();
    }

    /// Room for `length` more bytes, to be taken in with [`Self::adopt`].
    pub fn room(&mut self, length: usize) -> &mut [u8] {
        let end = self.filled + length;
        if self.bytes.len() < end {
            self.reserve();
            self.bytes.resize(end, 0);
        }
        &mut self.bytes[self.filled..end]
    }

    /// Takes in the `length` bytes just read, whose records start after `skip` bytes.
    pub fn adopt(&mut self, skip: usize, length: usize) {
        let mut at = self.filled + skip;
        self.filled += length;
        while at < self.filled {
            let span = Span::parse(&self.bytes, at);
            self.entries.push(Entry::new(0, &self.bytes[span.key()], at));
            at = span.end;
        }
    }

    /// Sorts by partition, then key, then arrival.
    pub fn sort(&mut self) {
        if self.spare.len() < self.entries.len() {
            self.spare = Vec::new();
            self.spare = huge_vec(self.entries.len() + self.entries.len() / 8);
            self.spare.resize(self.spare.capacity(), Entry::default());
        }
        let mut unsorted = vec![(0..self.entries.len(), 0)];
        while let Some((range, depth)) = unsorted.pop() {
            let mut start = range.start;
            let entries = &mut self.entries[range];
            sort_entries(entries, &mut self.spare[..entries.len()]);
            unsorted.extend(entries.chunk_by_mut(|a, b| a.ties_with(*b)).filter_map(|run| {
                start += run.len();
                let undecided =
                    run.len() > 1 && run[0].key_goes_on() && look_deeper(run, &self.bytes, depth + 8);
                undecided.then(|| (start - run.len()..start, depth + 8))
            }));
        }
    }

    /// Sorts, writes one run for each partition, and empties the buffer.
    pub fn spill(&mut self, file: &mut BlockWriter) -> Result<()> {
        self.sort();
        let mut position = 0;
        for partition in self.entries.chunk_by(|a, b| a.partition() == b.partition()) {
            let mut run = RunWriter::start(file, partition[0].partition());
            for span in (position..position + partition.len()).map(|at| self.span(at)) {
                run.push(&self.bytes[span.key()], &self.bytes[span.value()])?;
            }
            run.finish()?;
            position += partition.len();
        }
        self.clear();
        Ok(())
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The record at `position` in the order, while the cache fetches a later one.
    #[inline(always)]
    pub fn span(&self, position: usize) -> Span {
        if let Some(ahead) = self.entries.get(position + 12) {
            let start = self.bytes.as_ptr().wrapping_add(ahead.offset());
            prefetch(start);
            prefetch(start.wrapping_add(64));
        }
        Span::parse(&self.bytes, self.entries[position].offset())
    }
}

/// Moves tied entries on to their keys' bytes from `depth`. Says whether they still need sorting.
fn look_deeper(tied: &mut [Entry], bytes: &[u8], depth: usize) -> bool {
    let rest = |entry: Entry| &bytes[Span::parse(bytes, entry.offset()).key()][depth..];
    if tied.len() <= 4 {
        tied.sort_by_key(|&entry| rest(entry));
        return false;
    }
    for entry in tied.iter_mut() {
        *entry = Entry::new(entry.partition(), rest(*entry), entry.offset());
    }
    tied.iter().any(|entry| entry.key_goes_on()) || !tied.is_sorted()
}

/// Spreads entries over bins by the leading bits in which they differ, until comparing is cheaper.
fn sort_entries(entries: &mut [Entry], spare: &mut [Entry]) {
    const FEW: usize = 256;
    if entries.len() <= FEW {
        return entries.sort_unstable();
    }
    if entries.is_sorted() {
        return;
    }
    let first = entries[0].0;
    let differing = entries.iter().fold(0, |bits, entry| bits | (entry.0 ^ first));
    let width = (entries.len().ilog2() - 1).min(14);
    let shift = (128 - differing.leading_zeros()).saturating_sub(width);
    let bin = |entry: &Entry| (entry.0 >> shift) as usize & ((1 << width) - 1);

    let mut ends = vec![0u32; 1 << width];
    entries.iter().for_each(|entry| ends[bin(entry)] += 1);
    let mut total = 0;
    for end in &mut ends {
        total += std::mem::replace(end, total);
    }
    for entry in entries.iter() {
        let end = &mut ends[bin(entry)];
        spare[*end as usize] = *entry;
        *end += 1;
    }
    entries.copy_from_slice(spare);
    let mut start = 0;
    for end in ends.into_iter().map(|end| end as usize) {
        if end - start > 1 {
            sort_entries(&mut entries[start..end], &mut spare[start..end]);
        }
        start = end;
    }
}
