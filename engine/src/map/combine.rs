//! Combining inside the map: an open-addressing table from key bytes to a typed value.
//!
//! A large table misses the cache on most look-ups. So keys wait in a batch, and the table prefetches
//! the slots of later keys while it probes for earlier ones.

use std::num::NonZeroU64;

use xxhash_rust::xxh3::xxh3_64;

use crate::machine::{SMALL_BUFFER, huge_vec, load_padded, prefetch};
use crate::record::{self, Span};

const BATCH: usize = 1024;
const BATCH_LONG_KEY_BYTES: usize = 64 << 10;
const PREFETCH_DISTANCE: usize = 24;
const DRAIN_CHUNK: usize = 16;
const FIRST_SLOTS: usize = 4 * BATCH;

/// A key under 16 bytes, with its length plus one in the last byte. Or, for a longer key, its hash and
/// then [`PackedKey::LONG`] plus its offset in a buffer of long keys.
#[derive(Clone, Copy, PartialEq, Eq)]
struct PackedKey {
    low: u64,
    high: NonZeroU64,
}

impl PackedKey {
    const LONG: u64 = 0xff << 56;

    #[inline(always)]
    fn short(key: &[u8]) -> Self {
        let bytes = load_padded(key);
        Self::new(bytes as u64, (bytes >> 64) as u64 | (key.len() as u64 + 1) << 56)
    }

    fn long(hash: u64, key: &[u8], long_keys: &mut Vec<u8>) -> Self {
        let packed = Self::new(hash, Self::LONG | long_keys.len() as u64);
        record::append(long_keys, key, &[]);
        packed
    }

    #[inline(always)]
    fn new(low: u64, high: u64) -> Self {
        Self { low, high: NonZeroU64::new(high).expect("the last byte is never zero") }
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        self.high.get() >= Self::LONG
    }

    /// Starts loading the bytes of a long key.
    #[inline(always)]
    fn fetch(self, long_keys: &[u8]) {
        if self.is_long() {
            let start = long_keys.as_ptr().wrapping_add((self.high.get() & !Self::LONG) as usize);
            prefetch(start);
            prefetch(start.wrapping_add(64));
        }
    }

    #[inline(always)]
    fn long_bytes(self, long_keys: &[u8]) -> &[u8] {
        &long_keys[Span::parse(long_keys, (self.high.get() & !Self::LONG) as usize).key()]
    }

    /// Has no random seed: the table's order decides the map's digest, which must repeat.
    #[inline(always)]
    fn hash(self) -> u64 {
        let high = if self.is_long() { 0 } else { self.high.get() };
        let product = u128::from(self.low ^ 0x243f_6a88_85a3_08d3) * u128::from(high ^ 0x9e37_79b9_7f4a_7c15);
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
    }
}

/// Records on their way into a [`CombineTable`].
pub struct KeyBatch<V> {
    records: Vec<(u64, PackedKey, V)>,
    limit: usize,
    long_keys: Vec<u8>,
    /// What the values hold on the heap, by the caller's estimate.
    heap_bytes: usize,
}

impl<V> Default for KeyBatch<V> {
    fn default() -> Self {
        Self::of_at_most(BATCH)
    }
}

impl<V> KeyBatch<V> {
    /// A batch that is full at this many records, or at the usual number if that is lower.
    pub fn of_at_most(records: usize) -> Self {
        Self { records: Vec::new(), limit: records.min(BATCH), long_keys: Vec::new(), heap_bytes: 0 }
    }

    /// Adds a record whose value holds `heap_bytes` beyond its own size. Says whether the batch is full.
    #[inline(always)]
    pub fn push(&mut self, key: &[u8], value: V, heap_bytes: usize) -> bool {
        let short = key.len() < 16;
        let key = if short {
            PackedKey::short(key)
        } else {
            PackedKey::long(xxh3_64(key), key, &mut self.long_keys)
        };
        self.records.push((key.hash(), key, value));
        self.heap_bytes += heap_bytes;
        self.records.len() >= self.limit
            || (!short || heap_bytes > 0) && self.long_keys.len() + self.heap_bytes >= BATCH_LONG_KEY_BYTES
    }
}

/// One value for each distinct key, within a budget.
pub struct CombineTable<V> {
    budget: usize,
    /// A power of two, at most half full before a batch. The top bits of a key's hash are its home.
    slots: Vec<Option<(PackedKey, V)>>,
    len: usize,
    long_keys: Vec<u8>,
    heap_bytes: usize,
}

impl<V> CombineTable<V> {
    pub fn new(budget: usize) -> Self {
        Self { budget, slots: empty_slots(FIRST_SLOTS), len: 0, long_keys: Vec::new(), heap_bytes: 0 }
    }

    /// Empties `batch` into the table, with `combine` folding each later value into its key's first.
    /// Call [`Self::make_room`] after each batch.
    #[inline]
    pub fn absorb<E>(
        &mut self,
        batch: &mut KeyBatch<V>,
        combine: impl Fn(&mut V, V) -> Result<(), E>,
    ) -> Result<(), E> {
        let slots = self.slots.as_mut_slice();
        let (shift, mask) = (64 - slots.len().ilog2(), slots.len() - 1);
        let base = slots.as_ptr();
        let fetch = |record: &(u64, PackedKey, V)| {
            let home = base.wrapping_add((record.0 >> shift) as usize);
            prefetch(home);
            prefetch(home.wrapping_add(1).wrapping_byte_add(15));
        };
        batch.records.iter().take(PREFETCH_DISTANCE).for_each(fetch);
        let mut records = batch.records.drain(..);
        while let Some((hash, key, value)) = records.next() {
            if let Some(ahead) = records.as_slice().get(PREFETCH_DISTANCE) {
                fetch(ahead);
            }
            let mut at = (hash >> shift) as usize;
            if key.is_long() {
                // By now the slot of a nearer key is in the cache, and says where its bytes are.
                if let Some(&(hash, ahead, _)) = records.as_slice().get(PREFETCH_DISTANCE / 2) {
                    let home = (hash >> shift) as usize;
                    let near = slots[home..].iter().take(3).map_while(Option::as_ref);
                    near.filter(|(held, _)| held.low == ahead.low)
                        .for_each(|(held, _)| held.fetch(&self.long_keys));
                }
                let bytes = key.long_bytes(&batch.long_keys);
                let same = |held: PackedKey| {
                    held.low == key.low && held.is_long() && held.long_bytes(&self.long_keys) == bytes
                };
                while slots[at].as_ref().is_some_and(|(held, _)| !same(*held)) {
                    at = (at + 1) & mask;
                }
            } else {
                while slots[at].as_ref().is_some_and(|(held, _)| *held != key) {
                    at = (at + 1) & mask;
                }
            }
            match &mut slots[at] {
                Some((_, total)) => combine(total, value)?,
                empty => {
                    let moved =
                        || PackedKey::long(key.low, key.long_bytes(&batch.long_keys), &mut self.long_keys);
                    *empty = Some((key.is_long().then(moved).unwrap_or(key), value));
                    self.len += 1;
                }
            }
        }
        batch.long_keys.clear();
        self.heap_bytes += std::mem::take(&mut batch.heap_bytes);
        Ok(())
    }

    /// Makes sure of room for another batch. If the budget does not allow it, returns false, and the
    /// table must be drained.
    pub fn make_room(&mut self) -> bool {
        if self.long_keys.len() >= SMALL_BUFFER && self.long_keys.capacity() < self.budget {
            // Address space costs nothing until it is touched, and doubling would hold two copies.
            let mut roomy = huge_vec(self.budget + 2 * BATCH_LONG_KEY_BYTES);
            roomy.append(&mut self.long_keys);
            self.long_keys = roomy;
        }
        let slot_bytes = size_of_val(self.slots.as_slice());
        let other_bytes = self.long_keys.len() + self.heap_bytes;
        if self.len <= self.slots.len() / 2 {
            return other_bytes <= self.budget.saturating_sub(slot_bytes).max(self.budget / 4);
        }
        // While it grows, the table holds the old slots and twice as many new ones.
        if 3 * slot_bytes + other_bytes > self.budget {
            return false;
        }
        let mut grown = empty_slots(2 * self.slots.len());
        let (shift, mask) = (64 - grown.len().ilog2(), grown.len() - 1);
        for (key, value) in self.slots.drain(..).flatten() {
            let mut at = (key.hash() >> shift) as usize;
            while grown[at].is_some() {
                at = (at + 1) & mask;
            }
            grown[at] = Some((key, value));
        }
        self.slots = grown;
        true
    }

    /// Hands over every key with its value, and leaves the table empty.
    pub fn drain<E>(&mut self, mut each: impl FnMut(&[u8], V) -> Result<(), E>) -> Result<(), E> {
        let long_keys = std::mem::take(&mut self.long_keys);
        (self.len, self.heap_bytes) = (0, 0);
        // In slot order the keys would come by hash, and pile up in one corner of any table that took them next.
        let chunks = self.slots.len() / DRAIN_CHUNK;
        let stride = (chunks * 618 / 1000) | 1;
        let slot = |step: usize| {
            (((step / DRAIN_CHUNK).wrapping_mul(stride)) & (chunks - 1)) * DRAIN_CHUNK + step % DRAIN_CHUNK
        };
        for step in 0..self.slots.len() {
            prefetch(&raw const self.slots[slot(step + 4 * PREFETCH_DISTANCE)]);
            if let Some((ahead, _)) =
                self.slots[slot(step + 2 * PREFETCH_DISTANCE)].as_ref().filter(|_| !long_keys.is_empty())
            {
                ahead.fetch(&long_keys);
            }
            let Some((key, value)) = self.slots[slot(step)].take() else { continue };
            if key.is_long() {
                each(key.long_bytes(&long_keys), value)?;
            } else {
                let bytes = (u128::from(key.high.get()) << 64 | u128::from(key.low)).to_le_bytes();
                each(&bytes[..usize::from(bytes[15]) - 1], value)?;
            }
        }
        Ok(())
    }
}

fn empty_slots<V>(count: usize) -> Vec<Option<(PackedKey, V)>> {
    let mut slots = huge_vec(count);
    slots.resize_with(count, || None);
    slots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_keys_to_be_drained_have_homes_all_over_a_table() {
        let (mut table, mut batch, mut homes) =
            (CombineTable::new(64 << 20), KeyBatch::default(), Vec::new());
        for key in 0..100_000u32 {
            if batch.push(&key.to_be_bytes(), (), 0) {
                table.absorb(&mut batch, |(), ()| Ok::<_, ()>(())).unwrap();
                assert!(table.make_room());
            }
        }
        let note_home = |key: &[u8], ()| {
            homes.push(PackedKey::short(key).hash() >> 58);
            Ok::<_, ()>(())
        };
        table.drain(note_home).unwrap();
        assert_eq!(std::collections::BTreeSet::from_iter(&homes[..2 * BATCH]).len(), 64);
    }
}
