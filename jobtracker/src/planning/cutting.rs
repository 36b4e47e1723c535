//! Where each input file may be cut, going by its format, its codec and its encoding.

use std::io::{self, Read};

use mrs_proto::formats::{Codec, CodecError, UTF16_MARKS, line_cuts};
use mrs_proto::{Part, Splitting};
use mrs_storage::{InputFile, Location};

use super::{MAX_MAPS, PlanError};

/// With more files than this there is work for many slots anyway, and opening each would slow planning.
const MAX_FILES_TO_OPEN: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cuts {
    Anywhere,
    Nowhere,
    /// At just these offsets, each piece making a split.
    At(Vec<u64>),
}

/// For each file of each input.
pub(super) fn allowed(
    inputs: &[Vec<InputFile>],
    splitting: &[Splitting],
) -> Result<Vec<Vec<Cuts>>, PlanError> {
    let may_open = inputs.iter().map(Vec::len).sum::<usize>() <= MAX_FILES_TO_OPEN;
    let mut maps_left = MAX_MAPS;
    let mut cuts_of = |file: &InputFile, rule: Splitting| {
        let codec = Codec::of_file(&file.path)?;
        if codec == Some(Codec::Zstd) && rule.lacks_zstd {
            return Err(CodecError::NoZstd(format!("the input {}", file.path.display())).into());
        }
        Ok(match rule.lines_per_map {
            0 if rule.whole_files || codec.is_some() => Cuts::Nowhere,
            0 if may_open && file.path.is_absolute() && is_utf16(file) => Cuts::Nowhere,
            0 => Cuts::Anywhere,
            _ if codec.is_some() || is_utf16(file) => {
                return Err(PlanError::NoLinesToCount(file.path.clone()));
            }
            lines => {
                let cuts = open(file, file.entry.size).and_then(|text| line_cuts(text, lines, maps_left));
                let cuts = cuts.map_err(|cause| PlanError::Unreadable(file.path.clone(), cause))?;
                maps_left = maps_left.checked_sub(cuts.len() as u64 + 1).ok_or(PlanError::TooManyMaps)?;
                Cuts::At(cuts)
            }
        })
    };
    let rules =
        splitting.iter().copied().chain(std::iter::repeat(splitting.last().copied().unwrap_or_default()));
    inputs
        .iter()
        .zip(rules)
        .map(|(files, rule)| files.iter().map(|file| cuts_of(file, rule)).collect())
        .collect()
}

fn open(file: &InputFile, length: u64) -> io::Result<Box<dyn Read + Send>> {
    let place = Location::parse(&file.path).map_err(io::Error::other)?;
    place.file_system.read(&place.path, 0..length.min(file.entry.size), &file.entry)
}

/// A file that cannot be read here is left for its map to report.
fn is_utf16(file: &InputFile) -> bool {
    let mut mark = [0; 2];
    open(file, 2).and_then(|mut start| start.read_exact(&mut mark)).is_ok()
        && UTF16_MARKS.contains(&&mark[..])
}

/// A file that is in one piece may be readable only from its start, so its windows of a sample are joined
/// there.
pub(super) fn gather_windows(sample: Vec<Part>, is_uncut: impl Fn(&Part) -> bool) -> Vec<Part> {
    let mut gathered: Vec<Part> = Vec::new();
    for window in sample {
        match gathered.last_mut() {
            _ if !is_uncut(&window) => gathered.push(window),
            Some(last) if (&last.path, last.input) == (&window.path, window.input) => {
                last.length += window.length
            }
            _ => gathered.push(Part { offset: 0, ..window }),
        }
    }
    gathered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_come_one_byte_before_every_nth_line() {
        assert_eq!(line_cuts(&b"a\nb\r\nc\rd\n"[..], 1, 9).unwrap(), [1, 4, 6]);
        assert_eq!(line_cuts(&b"a\nb\r\nc\rd\ne"[..], 2, 9).unwrap(), [4, 8]);
        assert_eq!(line_cuts(&b"\na\nb"[..], 1, 9).unwrap(), [2]);
    }
}
