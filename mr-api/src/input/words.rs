//! Splitting at white space, 64 bytes at a time.

use mrs_engine::machine::load_padded;
use wide::u8x16;

/// The runs of bytes in `text` between ASCII white space: space, tab, LF, VT, FF and CR.
///
/// ```
/// let words: Vec<_> = mr_api::words(b" to be,\tor  not").collect();
/// assert_eq!(words, [&b"to"[..], b"be,", b"or", b"not"]);
/// ```
#[inline(always)]
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    Words { text, scanned: 0, edges: 0, in_word: false }
}

struct Words<'a> {
    text: &'a [u8],
    /// A multiple of 64. `edges` describes the 64 bytes before it.
    scanned: usize,
    /// A bit for each byte, not yet passed, at which a word starts or has just ended.
    edges: u64,
    /// Whether the last byte scanned is part of a word.
    in_word: bool,
}

impl Words<'_> {
    #[inline(always)]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            let rest = self.text.get(self.scanned..)?;
            let letters = letter_bits(rest);
            self.edges = letters ^ (letters << 1 | u64::from(self.in_word));
            self.in_word = letters >> 63 == 1;
            self.scanned += 64;
        }
        let edge = self.scanned - 64 + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let start = self.next_edge()?;
        self.text.get(start..self.next_edge()?)
    }
}

/// A bit for each of the first 64 bytes that is there and is not white space.
#[inline(always)]
fn letter_bits(text: &[u8]) -> u64 {
    let spaces_in = |bytes: [u8; 16]| {
        let bytes = u8x16::new(bytes);
        let past_tab = bytes - u8x16::splat(b'\t');
        let controls = past_tab.min(u8x16::splat(b'\r' - b'\t')).cmp_eq(past_tab);
        u64::from((controls | bytes.cmp_eq(u8x16::splat(b' '))).move_mask() as u16)
    };
    if let Some(block) = text.first_chunk::<64>() {
        let chunks = block.as_chunks::<16>().0.iter().rev();
        return !chunks.fold(0, |spaces, chunk| spaces << 16 | spaces_in(*chunk));
    }
    let spaces = text
        .chunks(16)
        .rev()
        .fold(0, |spaces, chunk| spaces << 16 | spaces_in(load_padded(chunk).to_le_bytes()));
    !spaces & ((1 << text.len()) - 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn agrees_with_a_plain_split_at_every_length() {
        let mut rng = fastrand::Rng::with_seed(3);
        for length in (0..200).cycle().take(4000) {
            let rarity = rng.u8(1..80);
            let text: Vec<u8> =
                (0..length).map(|_| if rng.u8(..rarity) == 0 { rng.u8(8..34) } else { rng.u8(..) }).collect();
            let plain = text.split(|byte| b" \t\n\x0b\x0c\r".contains(byte)).filter(|word| !word.is_empty());
            assert!(super::words(&text).eq(plain), "{text:?}");
        }
    }
}
