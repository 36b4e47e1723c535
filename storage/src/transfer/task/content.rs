//! Reading bytes, and hashing them on the way.

use std::cell::RefCell;
use std::io::{self, Read};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::Error;

/// Small enough to stay in a core's cache from the read to the write.
const CHUNK_BYTES: usize = 256 << 10;

/// XXH3-128 of the bytes themselves, so it does not depend on how any storage cuts them.
pub(super) type Hash = [u8; 16];

/// Why an item could not be copied or compared.
pub(super) enum Trouble {
    /// The file that was being read is at fault.
    Unreadable(io::Error),
    Other(Error),
}

impl<E: Into<Error>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

/// Reads exactly `length` bytes, and shows them to `each` a chunk at a time.
pub(super) fn hash(
    mut reader: impl Read,
    length: u64,
    mut each: impl FnMut(&[u8]) -> Result<(), Trouble>,
) -> Result<Hash, Trouble> {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; CHUNK_BYTES]));
    BUFFER.with_borrow_mut(|buffer| {
        let mut next = |buffer: &mut [u8]| {
            reader.read_exact(buffer).map_err(Trouble::Unreadable)?;
            each(buffer)
        };
        if let Some(whole) = usize::try_from(length).ok().and_then(|length| buffer.get_mut(..length)) {
            return next(whole).map(|()| xxh3_128(whole).to_le_bytes());
        }
        let (mut hasher, mut left) = (Xxh3Default::new(), length);
        while left > 0 {
            let chunk = &mut buffer[..left.min(CHUNK_BYTES as u64) as usize];
            next(chunk)?;
            hasher.update(chunk);
            left -= chunk.len() as u64;
        }
        Ok(hasher.digest128().to_le_bytes())
    })
}
