//! Hadoop's comparators, as encodings whose bytes sort the same way, so that the shuffle compares only bytes.

use serde::{Deserialize, Serialize};

use super::KeyFields;

/// What a span starts with. Reversing a span flips all of its bits, these too.
const MISSING: u8 = 0;
const NEGATIVE: u8 = 1;
const PRESENT: u8 = 2;
const POSITIVE: u8 = 3;
/// Ends text and digits. In text, 0 and 1 are written after [`ESCAPE`].
const END: u8 = 0;
const ESCAPE: u8 = 1;
/// Stands for a length that takes four more bytes.
const LONG: u8 = u8::MAX;

#[derive(Clone, Serialize, Deserialize)]
pub enum Order {
    Bytes,
    /// Big-endian integers.
    Signed,
    /// `KeyFieldBasedComparator`. Keys that tie in every span are kept apart, each as a whole group.
    Fields(KeyFields),
}

impl Order {
    #[inline(always)]
    pub fn encode<'a>(&self, key: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        match self {
            Self::Bytes => key,
            Self::Signed => flip_sign(key, scratch),
            Self::Fields(fields) => encode_fields(fields, key, scratch),
        }
    }

    #[inline(always)]
    pub fn decode<'a>(&self, encoded: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let (rest, length) = match (self, encoded) {
            (Self::Bytes, _) | (_, []) => return encoded,
            (Self::Signed, _) => return flip_sign(encoded, scratch),
            (_, [rest @ .., a, b, c, d, LONG]) => (rest, u32::from_be_bytes([*a, *b, *c, *d]) as usize),
            (_, [rest @ .., length]) => (rest, usize::from(*length)),
        };
        &rest[rest.len() - length..]
    }
}

fn flip_sign<'a>(number: &[u8], flipped: &'a mut Vec<u8>) -> &'a [u8] {
    number.clone_into(flipped);
    flipped[0] ^= 0x80;
    flipped
}

/// Each span, then the key itself, then its length.
fn encode_fields<'a>(fields: &KeyFields, key: &[u8], to: &'a mut Vec<u8>) -> &'a [u8] {
    to.clear();
    for span in &fields.spans {
        let start = to.len();
        match fields.find(span, key) {
            None => to.push(MISSING),
            Some(number) if span.is_numeric => append_number(number, to),
            Some(text) => append_text(text, to),
        }
        if span.is_reversed {
            flip(&mut to[start..]);
        }
    }
    to.extend_from_slice(key);
    if key.len() >= LONG.into() {
        to.extend((key.len() as u32).to_be_bytes());
    }
    to.push(key.len().min(LONG.into()) as u8);
    to
}

fn flip(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn append_text(text: &[u8], to: &mut Vec<u8>) {
    to.push(PRESENT);
    for piece in text.split_inclusive(|&byte| byte <= ESCAPE) {
        match *piece {
            [ref plain @ .., last @ ..=ESCAPE] => to.extend(plain.iter().chain(&[ESCAPE, last + 1])),
            _ => to.extend_from_slice(piece),
        }
    }
    to.push(END);
}

/// A sign, digits and a point, at any length. Whatever follows does not count, and no digits are zero.
fn append_number(text: &[u8], to: &mut Vec<u8>) {
    fn split_while(text: &[u8], holds: impl Fn(&u8) -> bool) -> (&[u8], &[u8]) {
        text.split_at(text.iter().position(|byte| !holds(byte)).unwrap_or(text.len()))
    }
    let (is_negative, text) = text.strip_prefix(b"-").map_or((false, text), |rest| (true, rest));
    let (whole, rest) = split_while(split_while(text, |&byte| byte == b'0').1, u8::is_ascii_digit);
    let fraction = split_while(rest.strip_prefix(b".").unwrap_or_default(), u8::is_ascii_digit).0;
    let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    if whole.is_empty() && fraction.is_empty() {
        return to.push(PRESENT);
    }
    to.push(if is_negative { NEGATIVE } else { POSITIVE });
    let start = to.len();
    to.push(whole.len().min(LONG.into()) as u8);
    if whole.len() >= LONG.into() {
        to.extend((whole.len() as u32).to_be_bytes());
    }
    to.extend_from_slice(whole);
    to.extend_from_slice(fraction);
    to.push(END);
    if is_negative {
        flip(&mut to[start..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(options: &str, keys: &[&str]) {
        let order = Order::Fields(KeyFields::parse(options, " ").unwrap().0);
        let encode = |key: &&str| order.encode(key.as_bytes(), &mut Vec::new()).to_vec();
        let encoded: Vec<_> = keys.iter().map(encode).collect();
        assert!(encoded.is_sorted_by(|a, b| a < b), "{options}");
        for (key, encoded) in keys.iter().zip(&encoded) {
            assert_eq!(order.decode(encoded, &mut Vec::new()), key.as_bytes());
        }
    }

    #[test]
    fn numbers_sort_by_value_at_any_length() {
        let (long, longer) = ("9".repeat(254), format!("1{}", "0".repeat(300)));
        let negative = format!("-{longer}");
        let mut numbers = [
            &negative, "-10", "-9.51", "-9.5", "-.1", "-0", "0.001", "1", "1.5", "002", "10", &long, &longer,
        ];
        assert_ascending("-n", &numbers);
        numbers.reverse();
        assert_ascending("-k1nr", &numbers);
        assert_ascending("-k1,1n -k2", &["0.0 a", "-0 b", "x c", "1.50 a", "01.5 b"]);
    }

    #[test]
    fn text_sorts_by_bytes_and_a_missing_field_comes_first() {
        assert_ascending(
            "-k2,2 -k1,1r",
            &["z", "b a", "a a", "a a\0", "a a\u{1}", "a a\u{2}", "a ab", "a é"],
        );
        assert_ascending("-k2,2r", &["a ab", "a a\0", "a a", "a"]);
    }
}
