//! Parts of a key, named as for `sort`: `-k2,2n -k1.3`.

use memchr::memmem;
use serde::{Deserialize, Serialize};

/// One `-k`. Fields and characters count from 1, and at the end 0 means "the last".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    start: (usize, usize),
    end: (usize, usize),
    pub is_numeric: bool,
    pub is_reversed: bool,
}

const WHOLE_KEY: Span = Span { start: (1, 1), end: (0, 0), is_numeric: false, is_reversed: false };

#[derive(Clone, Serialize, Deserialize)]
pub struct KeyFields {
    pub spans: Vec<Span>,
    separator: Vec<u8>,
    /// How much of a separator is passed over when fields are measured.
    step: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("-k{0} must have the form -kF[.C][nr][,F[.C][nr]], with fields and characters from 1")]
pub struct BadSpan(String);

impl KeyFields {
    /// Also returns the words that mean nothing, which Hadoop passes over. The separator is not empty.
    pub fn parse<'a>(options: &'a str, separator: &str) -> Result<(Self, Vec<&'a str>), BadSpan> {
        let (mut spans, mut everywhere, mut ignored) = (Vec::new(), WHOLE_KEY, Vec::new());
        let mut words = options.split_ascii_whitespace();
        while let Some(word) = words.next() {
            match (word, word.strip_prefix("-k")) {
                ("-n" | "-r" | "-nr", _) => drop(everywhere.take_flags(word)),
                (_, Some(attached)) => {
                    let text = if attached.is_empty() { words.next().unwrap_or_default() } else { attached };
                    spans.push(Span::parse(text).ok_or_else(|| BadSpan(text.into()))?);
                }
                _ => ignored.push(word),
            }
        }
        for span in spans.iter_mut().filter(|span| !span.is_numeric && !span.is_reversed) {
            (span.is_numeric, span.is_reversed) = (everywhere.is_numeric, everywhere.is_reversed);
        }
        if spans.is_empty() && !options.is_empty() {
            spans.push(everywhere);
        }
        Ok((Self { spans, separator: separator.into(), step: separator.len() }, ignored))
    }

    /// Hadoop counts all but the first byte of a separator into the next field too. Keys only reach the
    /// same part files if they are hashed with that mistake.
    pub fn with_hadoops_offsets(self) -> Self {
        Self { step: 1, ..self }
    }

    /// The last field that a span starts in.
    pub fn last_start(&self) -> usize {
        self.spans.iter().map(|span| span.start.0).max().unwrap_or(0)
    }

    /// The span's bytes, unless the key ends before it starts.
    #[inline]
    pub fn find<'a>(&self, span: &Span, key: &'a [u8]) -> Option<&'a [u8]> {
        let start = self.field(key, span.start.0)?.0.saturating_add(span.start.1 - 1);
        let end = match (span.end, self.field(key, span.end.0)) {
            (_, None) => key.len(),
            ((_, 0), Some((offset, length))) => offset + length,
            ((_, character), Some((offset, _))) => offset.saturating_add(character),
        };
        (start < key.len()).then(|| &key[start..end.clamp(start, key.len())])
    }

    /// The offset and the length of the field of this number.
    #[inline]
    fn field(&self, key: &[u8], number: usize) -> Option<(usize, usize)> {
        let next = |from: usize| match self.separator[..] {
            [separator] => key[from..].iter().position(|&byte| byte == separator),
            _ => memmem::find(&key[from..], &self.separator),
        };
        let (mut searched, mut offset) = (0, 0);
        for _ in 0..number.checked_sub(1)? {
            let length = next(searched)?;
            (searched, offset) = (searched + length + self.step, offset + length + self.separator.len());
        }
        Some((offset, next(searched).unwrap_or(key.len() - searched)))
    }
}

impl Span {
    fn parse(text: &str) -> Option<Self> {
        let mut span = WHOLE_KEY;
        let mut position = |text: &str, default_character| {
            let text = span.take_flags(text);
            let (field, character) = text.split_once('.').unwrap_or((text, default_character));
            Some((field.parse().ok()?, character.parse().ok()?))
        };
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        let (start, end) = (position(start, "1")?, position(end, "0")?);
        (start.0 > 0 && start.1 > 0).then_some(Self { start, end, ..span })
    }

    /// Returns what comes before the flags.
    fn take_flags<'a>(&mut self, text: &'a str) -> &'a str {
        let (before, flags) = text.split_at(text.trim_end_matches(['n', 'r']).len());
        self.is_numeric |= flags.contains('n');
        self.is_reversed |= flags.contains('r');
        before
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_are_found_as_sort_finds_them() {
        for (options, expected) in [
            ("-k2,2", Some("cde")),
            ("-k 2", Some("cde::f")),
            ("-k1.2,2.1nr", Some("b::c")),
            ("-k3,9", Some("f")),
            ("-k2,1", Some("")),
            ("-k4", None),
            ("-r", Some("ab::cde::f")),
        ] {
            let (fields, _) = KeyFields::parse(options, "::").unwrap();
            assert_eq!(
                fields.find(&fields.spans[0], b"ab::cde::f"),
                expected.map(str::as_bytes),
                "{options}"
            );
        }
        for bad in ["-k", "-k0", "-k1.0", "-k1,x", "-k1g", "-k1,2,3"] {
            assert!(KeyFields::parse(bad, "\t").is_err(), "{bad}");
        }
    }
}
