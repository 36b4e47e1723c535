//! Sorting in memory alone, for records that are wanted in order before they reach a collector.

use crate::sort::SortBuffer;

/// Holds records within a budget, and hands them back by partition, then key, then arrival.
pub struct Sorter(SortBuffer);

impl Sorter {
    pub fn new(budget: usize) -> Self {
        Self(SortBuffer::new(budget))
    }

    /// Returns whether there is room for more.
    #[inline]
    pub fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) -> bool {
        self.0.push(partition, key, value);
        !self.0.is_full(0)
    }

    /// Calls `each` with every record and its partition, and empties the sorter.
    #[inline]
    pub fn drain<E>(&mut self, mut each: impl FnMut(u32, &[u8], &[u8]) -> Result<(), E>) -> Result<(), E> {
        self.0.sort();
        let outcome = self.0.entries().iter().enumerate().try_for_each(|(position, entry)| {
            let (bytes, span) = (self.0.bytes(), self.0.span(position));
            each(entry.partition(), &bytes[span.key()], &bytes[span.value()])
        });
        self.0.clear();
        outcome
    }
}
