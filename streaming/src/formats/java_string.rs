//! What becomes of bytes that pass through a Java `String`.

const REPLACEMENT: &[u8] = "\u{fffd}".as_bytes();

/// `bytes` with U+FFFD for each piece that is not UTF-8. It differs from `String::from_utf8_lossy` in taking an
/// encoded surrogate as one piece.
pub fn through_string<'a>(mut bytes: &'a [u8], mended: &'a mut Vec<u8>) -> &'a [u8] {
    mended.clear();
    while let Err(fault) = str::from_utf8(bytes) {
        let (valid, rest) = bytes.split_at(fault.valid_up_to());
        mended.extend(valid.iter().chain(REPLACEMENT));
        bytes = match rest {
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, after @ ..] | [0xed, 0xa0..=0xbf, after @ ..] => after,
            _ => &rest[fault.error_len().unwrap_or(rest.len())..],
        };
    }
    if mended.is_empty() {
        return bytes;
    }
    mended.extend(bytes);
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bad_piece_becomes_one_replacement() {
        for (bytes, expected) in [
            ("café".as_bytes(), "café"),
            (b"caf\xe9#", "caf\u{fffd}#"),
            (b"\xed\xa0\x80\xff#", "\u{fffd}\u{fffd}#"),
            (b"\xed\xa0#\xe6\x97", "\u{fffd}#\u{fffd}"),
        ] {
            assert_eq!(through_string(bytes, &mut b"stale".to_vec()), expected.as_bytes());
        }
    }
}
