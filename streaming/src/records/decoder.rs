//! What a command prints, as pairs.

use memchr::{memchr2, memmem};
use mr_api::Result;
use serde::{Deserialize, Serialize};

use super::typed_bytes::{self, TypedBytesError};
use super::{Class, Pair, Protocol};

#[derive(Clone, Serialize, Deserialize)]
pub struct Decoder {
    pub protocol: Protocol,
    pub separator: Vec<u8>,
    /// The key ends at the separator of this number, from 1.
    pub key_fields: u32,
}

/// Output that is not in the protocol that the job named.
#[derive(Debug, thiserror::Error)]
pub enum Garbled {
    #[error("its output ends in the middle of a record")]
    Unfinished,
    #[error(transparent)]
    TypedBytes(TypedBytesError),
}

impl Decoder {
    /// Calls `each` with the whole records that `bytes` start with, and returns their size.
    #[inline(always)]
    pub fn decode(
        &self,
        bytes: &[u8],
        is_last: bool,
        mut each: impl FnMut(Pair<'_>) -> Result,
    ) -> Result<usize> {
        match self.protocol {
            Protocol::Text => {
                lines(bytes, is_last, |line| each(self.split(line).map(|it| Class::Text.of(it))))
            }
            Protocol::KeyOnlyText => {
                lines(bytes, is_last, |line| each([Class::Text.of(line), Class::Null.of(&[])]))
            }
            Protocol::RawBytes => binary(bytes, is_last, Class::Bytes, take_raw, each),
            Protocol::TypedBytes => binary(bytes, is_last, Class::TypedBytes, take_typed, each),
        }
    }

    /// A line with too few separators is all key.
    #[inline(always)]
    fn split<'a>(&self, line: &'a [u8]) -> [&'a [u8]; 2] {
        let mut value_start = 0;
        for _ in 0..self.key_fields.max(1) {
            let found = match self.separator[..] {
                [byte] => memchr::memchr(byte, &line[value_start..]),
                _ => memmem::find(&line[value_start..], &self.separator),
            };
            let Some(at) = found else { return [line, &[]] };
            value_start += at + self.separator.len();
        }
        [&line[..value_start - self.separator.len()], &line[value_start..]]
    }
}

/// Calls `each` with the whole lines that `bytes` start with, and returns their size. LF, CRLF and a lone
/// CR each end a line.
#[inline(always)]
pub fn lines(bytes: &[u8], is_last: bool, mut each: impl FnMut(&[u8]) -> Result) -> Result<usize> {
    let mut rest = bytes;
    while let Some(end) = memchr2(b'\n', b'\r', rest) {
        let next = match (rest[end], rest.get(end + 1)) {
            (b'\r', Some(b'\n')) => end + 2,
            (b'\r', None) if !is_last => break,
            _ => end + 1,
        };
        each(&rest[..end])?;
        rest = &rest[next..];
    }
    if is_last && !rest.is_empty() {
        each(std::mem::take(&mut rest))?;
    }
    Ok(bytes.len() - rest.len())
}

/// Takes a key or a value off the start of the bytes, if all of it is there.
type Take = for<'a> fn(&mut &'a [u8]) -> std::result::Result<Option<&'a [u8]>, Garbled>;

fn binary(
    bytes: &[u8],
    is_last: bool,
    class: Class,
    take: Take,
    mut each: impl FnMut(Pair<'_>) -> Result,
) -> Result<usize> {
    let (mut rest, mut used) = (bytes, 0);
    while let Some(key) = take(&mut rest)?
        && let Some(value) = take(&mut rest)?
    {
        each([class.of(key), class.of(value)])?;
        used = bytes.len() - rest.len();
    }
    if is_last && used < bytes.len() { Err(Garbled::Unfinished.into()) } else { Ok(used) }
}

fn take_raw<'a>(bytes: &mut &'a [u8]) -> std::result::Result<Option<&'a [u8]>, Garbled> {
    let Some((length, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    *bytes = rest;
    Ok(bytes.split_off(..u32::from_be_bytes(*length) as usize))
}

fn take_typed<'a>(bytes: &mut &'a [u8]) -> std::result::Result<Option<&'a [u8]>, Garbled> {
    match typed_bytes::measure(bytes) {
        Ok(size) => Ok(bytes.split_off(..size)),
        Err(TypedBytesError::Unfinished) => Ok(None),
        Err(error) => Err(Garbled::TypedBytes(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decodes `bytes` as two reads, at every place that they could be parted.
    fn check(decoder: Decoder, bytes: &[u8], expected: &[[&str; 2]]) {
        for cut in 0..=bytes.len() {
            let mut pairs = Vec::new();
            let mut keep = |pair: Pair<'_>| {
                pairs.push(pair.map(|datum| String::from_utf8_lossy(datum.bytes).into_owned()));
                Ok(())
            };
            let used = decoder.decode(&bytes[..cut], false, &mut keep).unwrap();
            assert_eq!(decoder.decode(&bytes[used..], true, keep).unwrap(), bytes.len() - used);
            assert_eq!(pairs, expected, "cut at {cut}");
        }
    }

    #[test]
    fn records_do_not_depend_on_where_a_read_ends() {
        let decoder = |protocol, separator: &str, key_fields| Decoder {
            protocol,
            separator: separator.into(),
            key_fields,
        };
        let expected = [["a", "b\tc"], ["d", ""], ["", ""], ["", "e"], ["f", ""]];
        check(decoder(Protocol::Text, "\t", 1), b"a\tb\tc\r\nd\r\r\n\te\nf", &expected);
        check(decoder(Protocol::Text, "::", 2), b"a::b:::c\na::b\r", &[["a::b", ":c"], ["a::b", ""]]);
        check(
            decoder(Protocol::RawBytes, "", 1),
            b"\0\0\0\x02k\n\0\0\0\0\0\0\0\0\0\0\0\x01v",
            &[["k\n", ""], ["", "v"]],
        );
    }
}
