//! Cuts large files, and packs small ones together by node, then by rack.

use std::collections::HashMap;
use std::ops::Range;

use mrs_proto::{Part, Split, path_to_bytes};
use mrs_storage::InputFile;

use super::cutting::Cuts;
use super::places::locate;

/// Keeps a launch message small.
const MAX_PARTS: usize = 20_000;
/// On shared storage with known blocks, a split covers whole blocks, and no more than this of small ones.
const MAX_SHARED_SPLIT: u64 = 128 << 20;

#[derive(Clone, Copy)]
pub(super) enum SplitSize {
    /// Files are cut at multiples of this.
    Exact(u64),
    /// Files are cut at their blocks, or else wherever that evens out the work.
    About(u64),
}

impl SplitSize {
    /// Opening a file takes about as long as reading this many bytes.
    pub const COST_OF_A_FILE: u64 = 8 << 10;
}

/// A split being filled.
#[derive(Default)]
struct Pack<'a> {
    parts: Vec<(u32, &'a InputFile, Range<u64>)>,
    work: u64,
}

struct Packer<'a, F> {
    size: SplitSize,
    has_tracker_on: F,
    packs: Vec<Pack<'a>>,
    /// By host, the pack that takes the pieces which are there.
    open: HashMap<Option<String>, usize>,
}

/// No record of an earlier input is in a later split than a record of a later input. There is always at
/// least one split, so that a map-only job has a part file.
pub(super) fn cut(
    inputs: &[Vec<InputFile>],
    cuts: &[Vec<Cuts>],
    size: SplitSize,
    has_tracker_on: impl Fn(&str) -> bool,
) -> Vec<Split> {
    let mut packer = Packer { size, has_tracker_on, packs: Vec::new(), open: HashMap::new() };
    for ((input, files), cuts) in (0..).zip(inputs).zip(cuts) {
        let first_pack = packer.packs.len();
        packer.open.retain(|_, pack| *pack + 1 == first_pack);
        for (file, cuts) in files.iter().zip(cuts) {
            match cuts {
                Cuts::Anywhere => packer.add_file(input, file),
                Cuts::Nowhere => packer.add_piece(input, file, 0..file.entry.size),
                Cuts::At(offsets) => packer.add_cut_file(input, file, offsets),
            }
        }
        packer.merge_leftovers_by_rack(first_pack);
    }
    if packer.packs.is_empty() {
        packer.packs.push(Pack::default());
    }
    packer.packs.into_iter().map(Pack::into_split).collect()
}

/// The split of one range of one input's file.
pub(super) fn alone(piece: (u32, &InputFile, Range<u64>)) -> Split {
    Pack { parts: vec![piece], work: 0 }.into_split()
}

impl<'a, F: Fn(&str) -> bool> Packer<'a, F> {
    fn add_file(&mut self, input: u32, file: &'a InputFile) {
        let mut start = 0;
        loop {
            let end = self.next_cut(file, start);
            self.add_piece(input, file, start..end);
            if end == file.entry.size {
                return;
            }
            start = end;
        }
    }

    fn add_cut_file(&mut self, input: u32, file: &'a InputFile, offsets: &[u64]) {
        let ranges = [0].iter().chain(offsets).zip(offsets.iter().chain([&file.entry.size]));
        for (&start, &end) in ranges.filter(|(start, end)| start < end) {
            self.packs.push(Pack { parts: vec![(input, file, start..end)], work: end - start });
        }
    }

    fn next_cut(&self, file: &InputFile, start: u64) -> u64 {
        let step = match (self.size, file.blocks.first()) {
            (SplitSize::Exact(size), _) => size,
            // Each block of HDFS is on hosts of its own.
            (SplitSize::About(_), Some(_)) if !file.path.is_absolute() => {
                let next = file.blocks.get(file.blocks.partition_point(|block| block.offset <= start));
                return next.map_or(file.entry.size, |block| block.offset.min(file.entry.size));
            }
            (SplitSize::About(size), Some(block)) => {
                let block = block.length.max(1);
                (size.min(MAX_SHARED_SPLIT) / block).max(1) * block
            }
            (SplitSize::About(size), None) => {
                let room = self.open.get(&None).map_or(0, |&pack| size.saturating_sub(self.packs[pack].work));
                if room > size / 10 { room } else { size }
            }
        };
        // As in Hadoop, a split runs up to a tenth over rather than leave a sliver.
        if file.entry.size - start > step.saturating_add(step / 10) { start + step } else { file.entry.size }
    }

    fn fits(&self, pack: &Pack<'_>, work: u64, parts: usize) -> bool {
        let limit = match self.size {
            SplitSize::Exact(size) => size,
            SplitSize::About(size) => size + size / 10 + SplitSize::COST_OF_A_FILE,
        };
        pack.work + work <= limit && pack.parts.len() + parts <= MAX_PARTS
    }

    fn add_piece(&mut self, input: u32, file: &'a InputFile, range: Range<u64>) {
        let is_opened = range.start == 0 && matches!(self.size, SplitSize::About(_));
        let work = range.end - range.start + if is_opened { SplitSize::COST_OF_A_FILE } else { 0 };
        let is_block = !file.blocks.is_empty() && range != (0..file.entry.size);
        let (home, pack) = if is_block { (None, None) } else { self.home_of(file, &range, work) };
        let pack = pack.unwrap_or_else(|| {
            self.open.extend((!is_block).then_some((home, self.packs.len())));
            self.packs.push(Pack::default());
            self.packs.len() - 1
        });
        self.packs[pack].parts.push((input, file, range));
        self.packs[pack].work += work;
    }

    /// Of the hosts that have the piece, best one that runs a tracker, then one whose pack has room for it.
    fn home_of(&self, file: &InputFile, range: &Range<u64>, work: u64) -> (Option<String>, Option<usize>) {
        let with_pack = |home| {
            let pack = self.open.get(&home).copied().filter(|&pack| self.fits(&self.packs[pack], work, 1));
            (home, pack)
        };
        if file.blocks.is_empty() {
            return with_pack(None);
        }
        let Split { hosts, best_hosts, .. } = locate([(file, range.clone())]);
        let homes = hosts.into_iter().take(best_hosts.max(1) as usize).map(|host| with_pack(Some(host)));
        let drawbacks = |(home, pack): &(Option<String>, Option<usize>)| {
            (!home.as_deref().is_some_and(&self.has_tracker_on), pack.is_none())
        };
        homes.min_by_key(drawbacks).unwrap_or_else(|| with_pack(None))
    }

    /// What is left over on a host that runs no tracker can at best be read within its rack.
    fn merge_leftovers_by_rack(&mut self, first_pack: usize) {
        let is_far = |home: &Option<String>| home.as_deref().is_some_and(|host| !(self.has_tracker_on)(host));
        let mut leftovers: Vec<_> = self
            .open
            .iter()
            .filter(|(home, pack)| **pack >= first_pack && is_far(home))
            .map(|(_, &pack)| pack)
            .collect();
        leftovers.sort_unstable();
        let (mut by_rack, mut has_merged) = (HashMap::new(), false);
        for leftover in leftovers {
            let rack = self.packs[leftover].locate().racks.into_iter().next();
            let (work, parts) = (self.packs[leftover].work, self.packs[leftover].parts.len());
            match by_rack
                .get(&rack)
                .copied()
                .filter(|&pack: &usize| self.fits(&self.packs[pack], work, parts))
            {
                Some(pack) => {
                    let parts = std::mem::take(&mut self.packs[leftover].parts);
                    self.packs[pack].parts.extend(parts);
                    self.packs[pack].work += work;
                    has_merged = true;
                }
                None => drop(by_rack.insert(rack, leftover)),
            }
        }
        if has_merged {
            self.open.clear();
            self.packs.retain(|pack| !pack.parts.is_empty());
        }
    }
}

impl Pack<'_> {
    fn locate(&self) -> Split {
        locate(self.parts.iter().map(|(_, file, range)| (*file, range.clone())))
    }

    fn into_split(self) -> Split {
        let located = self.locate();
        let part = |(input, file, range): (u32, &InputFile, Range<u64>)| Part {
            path: path_to_bytes(&file.path),
            offset: range.start,
            length: range.end - range.start,
            input,
            file_size: file.entry.size,
            modified_nanos: file.entry.modified_nanos,
            version: file.entry.version.clone(),
            ..Part::default()
        };
        Split { parts: self.parts.into_iter().map(part).collect(), ..located }
    }
}

#[cfg(test)]
mod tests {
    use mrs_storage::{Block, Entry};

    use super::*;

    fn cut(inputs: &[Vec<InputFile>], size: SplitSize, has_tracker_on: impl Fn(&str) -> bool) -> Vec<Split> {
        let cuts: Vec<_> = inputs.iter().map(|files| vec![Cuts::Anywhere; files.len()]).collect();
        super::cut(inputs, &cuts, size, has_tracker_on)
    }

    /// A host's rack is named after its first letter.
    fn file(path: impl ToString, size: u64, block_length: u64, hosts: &[&[&str]]) -> InputFile {
        let block = |(at, hosts): (u64, &&[&str])| Block {
            offset: at * block_length,
            length: block_length,
            hosts: hosts.iter().map(|&host| host.into()).collect(),
            racks: hosts.iter().map(|host| format!("/{}", &host[..1])).collect(),
        };
        let blocks = (0..).zip(hosts).map(block).collect();
        InputFile { path: path.to_string().into(), entry: Entry { size, ..Entry::default() }, blocks }
    }

    #[test]
    fn every_byte_is_in_one_split_and_inputs_stay_in_order() {
        const PLACEMENTS: [&[&[&str]]; 4] = [&[], &[&["a1"], &["b1"]], &[&["b1"]], &[&["b2", "b3"]]];
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut names = 0..;
            let mut random_file = |rng: &mut fastrand::Rng| {
                let path = format!("{}/{}", ["", "hdfs://cluster"][rng.usize(..2)], names.next().unwrap());
                file(
                    path,
                    rng.u64(..200_000) >> rng.u32(..20),
                    rng.u64(1..50_000),
                    PLACEMENTS[rng.usize(..4)],
                )
            };
            let inputs: Vec<Vec<_>> =
                (0..3).map(|_| (0..rng.usize(..8)).map(|_| random_file(&mut rng)).collect()).collect();
            let size = if rng.bool() { SplitSize::Exact } else { SplitSize::About }(rng.u64(500..100_000));
            let parts: Vec<_> =
                cut(&inputs, size, |host| host == "a1").into_iter().flat_map(|split| split.parts).collect();
            assert!(parts.is_sorted_by_key(|part| part.input), "seed {seed}");
            for file in inputs.iter().flatten() {
                let mut own: Vec<_> =
                    parts.iter().filter(|part| part.path == path_to_bytes(&file.path)).collect();
                own.sort_by_key(|part| part.offset);
                let end =
                    own.iter().try_fold(0, |end, part| (part.offset == end).then_some(end + part.length));
                assert_eq!(end, Some(file.entry.size), "seed {seed}");
            }
        }
    }

    #[test]
    fn a_block_counts_once_in_a_rack_however_many_replicas_are_there() {
        let file = file("/f", 30, 10, &[&["a1", "a2", "a3"], &["b1"], &["b2"]]);
        let split = &cut(&[vec![file]], SplitSize::Exact(30), |_| true)[0];
        assert_eq!((split.racks.join(" "), split.best_racks), ("/b /a".into(), 1));
        assert_eq!(split.rack_bytes, [20, 10]);
        assert_eq!((split.hosts.join(" "), split.best_hosts), ("b1 b2 a1 a2 a3".into(), 0));
    }

    #[test]
    fn splits_follow_the_blocks_of_hdfs() {
        let file = file("hdfs://cluster/f", 21, 10, &[&["a1"], &["a1"], &["b1"]]);
        let lengths: Vec<_> =
            cut(&[vec![file]], SplitSize::About(1000), |_| true).iter().map(Split::length).collect();
        assert_eq!(lengths, [10, 10, 1]);
    }

    #[test]
    fn small_files_stay_together_by_node_then_by_rack() {
        let hosts = ["a1", "a2", "b1", "a3", "a1", "b2", "a2"];
        let files =
            hosts.iter().enumerate().map(|(at, host)| file(format!("/{at}"), 1, 1, &[&[host]])).collect();
        let splits = cut(&[files], SplitSize::Exact(100), |host| host == "a1");
        assert_eq!(
            splits.iter().map(|split| split.hosts.join(" ")).collect::<Vec<_>>(),
            ["a1", "a2 a3", "b1 b2"]
        );
    }
}
