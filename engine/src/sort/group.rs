//! Brings equal keys together by counting, which is cheaper than sorting them.

use xxhash_rust::xxh3::xxh3_64;

use super::{Entry, SortBuffer};
use crate::record::{self, Span};

/// The table is outside the budget, and pays only while it stays in the cache.
const INDEX_BITS: u32 = 19;
const INDEX_MASK: u32 = (1 << INDEX_BITS) - 1;

#[derive(Default)]
pub(super) struct Grouper {
    /// Some bits of a key's hash, then its place in `groups` plus one. Zero is an empty slot.
    table: Vec<u32>,
    groups: Vec<Group>,
}

struct Group {
    key_start: u32,
    key_end: u32,
    /// How many records it has, and later where its next one goes.
    count: u32,
}

impl SortBuffer {
    /// Orders by the first arrival of each key, then by arrival.
    pub fn group(&mut self) {
        if self.entries.len() > INDEX_MASK as usize {
            return self.sort();
        }
        self.make_spare();
        let Self { bytes, entries, spare, grouper: Grouper { table, groups }, .. } = self;
        table.clear();
        table.resize((2 * entries.len()).next_power_of_two(), 0);
        groups.clear();
        let mask = table.len() - 1;
        for (entry, labelled) in entries.iter().zip(&mut *spare) {
            let place = Span::parse(bytes, entry.offset()).key();
            let key = &bytes[place.clone()];
            // The top bits chose the bucket, and so are much the same for all these keys.
            let hash = xxh3_64(key);
            let (mut at, mark) = (hash as usize & mask, (hash >> 1) as u32 & !INDEX_MASK);
            let index = loop {
                if table[at] == 0 {
                    groups.push(Group { key_start: place.start as u32, key_end: place.end as u32, count: 0 });
                    table[at] = mark | groups.len() as u32;
                    break groups.len() - 1;
                }
                let index = (table[at] & INDEX_MASK) as usize - 1;
                let held = |group: &Group| &bytes[group.key_start as usize..group.key_end as usize];
                if table[at] & !INDEX_MASK == mark && record::same_key(held(&groups[index]), key) {
                    break index;
                }
                at = (at + 1) & mask;
            };
            groups[index].count += 1;
            *labelled = Entry((index as u128) << 64 | entry.offset() as u128);
        }
        let mut total = 0;
        for group in groups.iter_mut() {
            total += std::mem::replace(&mut group.count, total);
        }
        for &entry in &spare[..entries.len()] {
            let next = &mut groups[(entry.0 >> 64) as usize].count;
            entries[*next as usize] = entry;
            *next += 1;
        }
    }
}
