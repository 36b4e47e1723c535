//! A record in a block or a sort buffer: the key's length, the value's length, the key, the value.
//! A length below 255 takes one byte; any other is the byte 255 and four more.

use std::ops::Range;

use crate::machine::load_padded;

const LONG: u8 = u8::MAX;

/// The most that a record's two lengths take.
pub(crate) const MAX_HEADER: usize = 10;

#[inline(always)]
pub(crate) fn append(buffer: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    if key.len().max(value.len()) < usize::from(LONG) {
        buffer.extend_from_slice(&[key.len() as u8, value.len() as u8]);
    } else {
        append_length(buffer, key.len());
        append_length(buffer, value.len());
    }
    buffer.extend_from_slice(key);
    if !value.is_empty() {
        buffer.extend_from_slice(value);
    }
}

fn append_length(buffer: &mut Vec<u8>, length: usize) {
    if length < usize::from(LONG) {
        buffer.push(length as u8);
    } else {
        buffer.push(LONG);
        buffer.extend_from_slice(&u32::try_from(length).expect("records are limited to 1 GiB").to_le_bytes());
    }
}

/// Where a record's key and value lie in its buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    key_start: usize,
    value_start: usize,
    pub end: usize,
}

impl Span {
    /// The record that starts at `at`. Buffers are checksummed before they are parsed.
    #[inline(always)]
    pub fn parse(buffer: &[u8], mut at: usize) -> Self {
        let key_length = read_length(buffer, &mut at);
        let value_length = read_length(buffer, &mut at);
        Self { key_start: at, value_start: at + key_length, end: at + key_length + value_length }
    }

    #[inline(always)]
    pub fn key(self) -> Range<usize> {
        self.key_start..self.value_start
    }

    #[inline(always)]
    pub fn value(self) -> Range<usize> {
        self.value_start..self.end
    }
}

#[inline(always)]
fn read_length(buffer: &[u8], at: &mut usize) -> usize {
    let first = buffer[*at];
    *at += 1;
    if first != LONG {
        return usize::from(first);
    }
    *at += 4;
    u32::from_le_bytes(buffer[*at - 4..*at].try_into().expect("four bytes")) as usize
}

/// A key's first eight bytes as a number that sorts as they do.
#[inline(always)]
pub(crate) fn prefix(key: &[u8]) -> u64 {
    (load_padded(key) as u64).swap_bytes()
}

pub(crate) fn shared_length(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|(left, right)| left == right).count()
}

#[inline(always)]
pub(crate) fn same_key(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len()
        && load_padded(left) == load_padded(right)
        && (left.len() <= 16 || left == right)
}
