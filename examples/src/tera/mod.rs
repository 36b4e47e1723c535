//! The sort benchmark, with the records and the checksum of Hadoop 3's.

pub mod generate;
pub mod sort;
pub mod validate;

const RECORD_BYTES: usize = 100;
const KEY_BYTES: usize = 10;

/// A record's term in the checksum, which is the sum over all records.
fn checksum(record: &[u8]) -> u128 {
    crc32fast::hash(record).into()
}
