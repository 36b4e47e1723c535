//! Text in other encodings than UTF-8. Bytes that do not decode are an error: a stand-in would merge keys.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::input::Damaged;

const BUFFER_SIZE: usize = 64 << 10;

pub(super) const UTF32_MARKS: [&[u8]; 2] = [b"\xff\xfe\0\0", b"\0\0\xfe\xff"];

/// `file` as UTF-8. A byte order mark is dropped, and overrides `encoding`.
pub(super) fn decode(file: impl Read, encoding: &'static Encoding) -> impl Read {
    let file = BufReader::with_capacity(BUFFER_SIZE, file);
    // The decoder needs room for a whole character in each read.
    BufReader::new(Decoding { file, decoder: encoding.new_decoder(), offset: 0, is_done: false })
}

struct Decoding<R> {
    file: BufReader<R>,
    decoder: Decoder,
    offset: u64,
    is_done: bool,
}

impl<R: Read> Read for Decoding<R> {
    fn read(&mut self, text: &mut [u8]) -> io::Result<usize> {
        while !self.is_done {
            let bytes = self.file.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, read, written) =
                self.decoder.decode_to_utf8_without_replacement(bytes, text, is_last);
            self.file.consume(read);
            self.offset += read as u64;
            self.is_done = is_last && result == DecoderResult::InputEmpty;
            if let DecoderResult::Malformed(length, after) = result {
                let offset = self.offset.saturating_sub(u64::from(length + after));
                return Err(io::Error::other(Damaged::Text(self.decoder.encoding().name(), offset)));
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}

/// In UTF-16, the high byte is zero for ASCII, and below a tab for the alphabets up to Arabic.
pub(super) fn looks_like_utf16(head: &[u8]) -> bool {
    let units = head.as_chunks::<2>().0;
    let has_high_bytes_at = |side: usize| {
        units.iter().any(|unit| unit[side] == 0)
            && 2 * units.iter().filter(|unit| unit[side] < b'\t').count() > units.len()
    };
    units.len() > 1 && (has_high_bytes_at(0) || has_high_bytes_at(1))
}
