//! Sorts the records in a buffer by moving 16-byte entries, eight key bytes at a time.

mod group;

use crate::Result;
use crate::block::{BlockWriter, RunWriter};
use crate::machine::{SMALL_BUFFER, huge_vec, prefetch};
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

    /// Starts loading the record's lengths, and its key at `depth`.
    #[inline(always)]
    fn fetch(self, bytes: &[u8], depth: usize) {
        let record = bytes.as_ptr().wrapping_add(self.offset());
        prefetch(record);
        prefetch(record.wrapping_add(depth + 8));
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
    grouper: group::Grouper,
}

const FETCH_AHEAD: usize = 8;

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
            grouper: group::Grouper::default(),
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
        if self.bytes.len() >= SMALL_BUFFER && self.bytes.capacity() < self.budget / 2 {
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

    fn make_spare(&mut self) {
        if self.spare.len() < self.entries.len() {
            self.spare = Vec::new();
            self.spare = huge_vec(self.entries.len() + self.entries.len() / 8);
            self.spare.resize(self.spare.capacity(), Entry::default());
        }
    }

    /// Sorts by partition, then key, then arrival.
    pub fn sort(&mut self) {
        self.make_spare();
        let mut unsorted = vec![(0..self.entries.len(), 0)];
        while let Some((range, depth)) = unsorted.pop() {
            let entries = &mut self.entries[range.clone()];
            sort_entries(entries, &mut self.spare[..entries.len()]);
            let (mut start, mut fetched) = (0, 0);
            while let Some(&first) = entries.get(start) {
                let end = start + entries[start..].iter().take_while(|entry| entry.ties_with(first)).count();
                if end - start > 1 && first.key_goes_on() {
                    // Runs are mostly short, so the keys of the next ones are fetched too.
                    let ahead = fetched.max(start)..(start + 4 * FETCH_AHEAD).min(entries.len());
                    fetched = ahead.end;
                    entries[ahead].iter().for_each(|entry| entry.fetch(&self.bytes, depth + 8));
                    let deeper = look_deeper(&mut entries[start..end], &self.bytes, depth + 8);
                    unsorted.extend(deeper.map(|depth| (range.start + start..range.start + end, depth)));
                }
                start = end;
            }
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

/// Moves tied entries on to the first bytes from `depth` in which their keys differ. If they still need sorting,
/// returns where those are.
fn look_deeper(tied: &mut [Entry], bytes: &[u8], mut depth: usize) -> Option<usize> {
    let key = |entry: Entry| &bytes[Span::parse(bytes, entry.offset()).key()];
    if tied.len() <= 4 {
        tied.sort_by_key(|&entry| &key(entry)[depth..]);
        return None;
    }
    let (mut shared, mut are_all_equal) = (&key(tied[0])[depth..], true);
    for at in 1..tied.len() {
        tied.get(at + FETCH_AHEAD).inspect(|ahead| ahead.fetch(bytes, depth));
        let rest = &key(tied[at])[depth..];
        if are_all_equal && record::same_key(rest, shared) {
            continue;
        }
        are_all_equal = false;
        if !rest.starts_with(shared) {
            shared = &shared[..record::shared_length(shared, rest)];
        }
        // Skipping so little is not worth a pass of its own.
        if shared.len() < 8 {
            shared = &[];
            break;
        }
    }
    if are_all_equal {
        return None;
    }
    depth += shared.len();
    for at in 0..tied.len() {
        tied.get(at + FETCH_AHEAD).inspect(|ahead| ahead.fetch(bytes, depth));
        tied[at] = Entry::new(tied[at].partition(), &key(tied[at])[depth..], tied[at].offset());
    }
    Some(depth)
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
