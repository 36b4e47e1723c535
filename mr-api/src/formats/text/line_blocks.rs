//! Many lines at a time.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use super::LineReader;
use crate::{InputFormat, Options, Result, Source, Splitting};

/// The lines of [`Lines`](crate::Lines), a [`LineBlock`] at a time: for a map that can pass over most lines
/// faster than it could look at each. An error or a skip is about the whole block.
///
/// ```
/// use memchr::memmem::find;
/// use mr_api::{LineBlocks, Output, Stage, testing::Trial};
///
/// fn errors() -> Stage {
///     let search = |text: &[u8]| find(text, b"ERROR").map(|at| at..at);
///     Stage::read::<LineBlocks>()
///         .map(move |block, out: &mut Output| {
///             let candidates = block.lines_found_by(search);
///             Ok(candidates.filter(|line| search(line).is_some()).for_each(|line| out.write(line)))
///         })
///         .into()
/// }
///
/// assert_eq!(Trial::new(errors).input("fine\nan ERROR\nfine\n").run()?.lines(), ["an ERROR"]);
/// # mr_api::Result::Ok(())
/// ```
pub struct LineBlocks;

/// One or more whole lines.
#[derive(Clone, Copy)]
pub struct LineBlock<'a> {
    text: &'a [u8],
    /// It is one line without its end, and under a custom delimiter may hold LF or CR.
    is_single: bool,
}

impl<'a> LineBlock<'a> {
    /// Each line, without its end.
    pub fn lines(self) -> impl Iterator<Item = &'a [u8]> {
        self.lines_found_by(|_| Some(0..0))
    }

    /// Every line that holds a part of what `find` finds, and perhaps a few others. `find` gets the lines that
    /// are left, with their ends, and returns its first find among them. An empty range finds the line it is in.
    pub fn lines_found_by(
        self,
        mut find: impl FnMut(&[u8]) -> Option<Range<usize>>,
    ) -> impl Iterator<Item = &'a [u8]> {
        let (mut single, text) = if self.is_single { (Some(self.text), &[][..]) } else { (None, self.text) };
        let (mut start, mut found_end) = (0, 0);
        std::iter::from_fn(move || {
            if start >= text.len() {
                return single.take();
            }
            if start >= found_end {
                let found = find(&text[start..]).filter(|found| start + found.start < text.len())?;
                let is_in_crlf =
                    text[start + found.start] == b'\n' && text[start..][..found.start].ends_with(b"\r");
                let before = &text[start..][..found.start - usize::from(is_in_crlf)];
                found_end = start + found.end;
                start += memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
            }
            let rest = &text[start..];
            let (line, end) = rest.split_at(memchr2(b'\n', b'\r', rest)?);
            start += line.len() + 1 + usize::from(end.starts_with(b"\r\n"));
            Some(line)
        })
    }
}

impl InputFormat for LineBlocks {
    type Record<'a> = LineBlock<'a>;
    type Reader = LineReader;

    fn splitting(options: &Options) -> Result<Splitting> {
        LineReader::splitting(options)
    }

    fn open(source: Source) -> Result<LineReader> {
        LineReader::open(source)
    }

    fn next_record<'a>(lines: &'a mut LineReader, offset: &mut u64) -> Result<Option<LineBlock<'a>>> {
        let is_single = !lines.advance_by_block(offset);
        Ok((!is_single || lines.advance(offset)?).then(|| LineBlock { text: lines.line(), is_single }))
    }

    fn records_in(block: &LineBlock<'_>) -> u64 {
        match memchr(b'\r', block.text) {
            None if !block.is_single => memchr_iter(b'\n', block.text).count() as u64,
            _ => block.lines().count() as u64,
        }
    }

    fn last_record(lines: &LineReader) -> &[u8] {
        lines.line()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Lines;
    use crate::formats::testing::TestFile;
    use crate::options::RECORD_DELIMITER;

    #[test]
    fn blocks_hold_the_lines_of_each_range_and_a_search_misses_none() {
        for seed in 0..400 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let text: Vec<u8> = (0..rng.usize(..40)).map(|_| b"aab\n\r"[rng.usize(..5)]).collect();
            let file =
                TestFile::new(&text).with(RECORD_DELIMITER, if seed % 5 == 0 { "b\n" } else { "" }.into());
            let (cuts, needle) = (
                (0..text.len()).step_by(rng.usize(1..40)),
                [&b"b"[..], b"ab", b"\n", b"a\r\na"][rng.usize(..4)],
            );
            let find = |text: &[u8]| memchr::memmem::find(text, needle).map(|at| at..at + needle.len());
            let blocks = file.read_cut::<LineBlocks, _>(cuts, |block| {
                let lines: Vec<_> = block.lines().map(<[u8]>::to_vec).collect();
                assert_eq!(LineBlocks::records_in(&block), lines.len() as u64, "seed {seed}");
                let found: Vec<_> = block.lines_found_by(find).collect();
                assert!(found.iter().all(|line| lines.contains(&line.to_vec())), "seed {seed}");
                let has_needle = |line: &&[u8]| find(line).is_some();
                assert!(
                    found.into_iter().filter(has_needle).eq(block.lines().filter(has_needle)),
                    "seed {seed}"
                );
                lines
            });
            assert_eq!(
                blocks.unwrap().concat(),
                file.read_cut::<Lines, _>([], |line| line.to_vec()).unwrap(),
                "seed {seed}"
            );
        }
    }
}
