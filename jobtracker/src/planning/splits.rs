//! Cuts large files and packs small ones, and works out where each split's bytes are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use mrs_proto::{Part, Split, path_to_bytes};
use mrs_storage::InputFile;

use super::Topology;

/// Keeps a launch message small.
const MAX_PARTS: usize = 20_000;
/// How many hosts and racks a split lists.
const MAX_PLACES: usize = 16;
/// Where blocks are located, a split covers whole blocks, and no more than this of small ones.
const MAX_LOCATED_SPLIT: u64 = 128 << 20;

#[derive(Clone, Copy)]
pub(super) enum SplitSize {
    /// Files are cut at multiples of this.
    Exact(u64),
    /// Files are cut wherever that evens out the work.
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

/// No record of an earlier input is in a later split than a record of a later input. There is always at
/// least one split, so that a map-only job has a part file.
pub(super) fn cut(inputs: &[Vec<InputFile>], size: SplitSize, topology: &Topology) -> Vec<Split> {
    let (target, cost_of_a_file) = match size {
        SplitSize::Exact(size) => (size, 0),
        SplitSize::About(size) => (size, SplitSize::COST_OF_A_FILE),
    };
    // As in Hadoop, a split runs up to a tenth over rather than leave a sliver.
    let slop = target / 10;
    let mut packs: Vec<Pack<'_>> = Vec::new();
    // By the host that has most of a piece, the pack that takes such pieces.
    let mut open: HashMap<Option<String>, usize> = HashMap::new();
    for (input, files) in (0..).zip(inputs) {
        open.retain(|_, pack| *pack + 1 == packs.len());
        for file in files {
            let mut start = 0;
            loop {
                let step = match (size, file.blocks.first()) {
                    (SplitSize::Exact(size), _) => size,
                    (_, Some(block)) => whole_blocks(target.min(MAX_LOCATED_SPLIT), block.length.max(1)),
                    (_, None) => {
                        let room = open.get(&None).map_or(0, |&pack| target.saturating_sub(packs[pack].work));
                        if room > slop { room } else { target }
                    }
                };
                let end = if file.entry.size - start > step.saturating_add(slop) {
                    start + step
                } else {
                    file.entry.size
                };
                let home = locate([(file, start..end)], topology).hosts.into_iter().next();
                let work = end - start + if start == 0 { cost_of_a_file } else { 0 };
                let limit =
                    if matches!(size, SplitSize::Exact(_)) { target } else { target + slop + cost_of_a_file };
                let fits = |pack: &Pack<'_>| pack.work + work <= limit && pack.parts.len() < MAX_PARTS;
                let pack = open.get(&home).copied().filter(|&pack| fits(&packs[pack])).unwrap_or_else(|| {
                    open.insert(home, packs.len());
                    packs.push(Pack::default());
                    packs.len() - 1
                });
                packs[pack].parts.push((input, file, start..end));
                packs[pack].work += work;
                start = end;
                if start == file.entry.size {
                    break;
                }
            }
        }
    }
    if packs.is_empty() {
        packs.push(Pack::default());
    }
    packs.into_iter().map(|pack| pack.into_split(topology)).collect()
}

/// As many blocks as fit in `size`, and at least one.
fn whole_blocks(size: u64, block: u64) -> u64 {
    (size / block).max(1) * block
}

impl Pack<'_> {
    fn into_split(self, topology: &Topology) -> Split {
        let located = locate(self.parts.iter().map(|(_, file, range)| (*file, range.clone())), topology);
        let part = |(input, file, range): (u32, &InputFile, Range<u64>)| Part {
            path: path_to_bytes(&file.path),
            offset: range.start,
            length: range.end - range.start,
            input,
            file_size: file.entry.size,
            modified_nanos: file.entry.modified_nanos,
            version: file.entry.version.clone(),
        };
        Split { parts: self.parts.into_iter().map(part).collect(), ..located }
    }
}

/// Ranks racks by their bytes of the ranges, a block counting once in a rack, and hosts by their rack and
/// then their own bytes.
fn locate<'a>(ranges: impl IntoIterator<Item = (&'a InputFile, Range<u64>)>, topology: &Topology) -> Split {
    let (mut rack_bytes, mut host_bytes) = (BTreeMap::<&str, u64>::new(), BTreeMap::<String, u64>::new());
    for (file, range) in ranges {
        let first =
            file.blocks.partition_point(|block| block.offset.saturating_add(block.length) <= range.start);
        for block in file.blocks[first..].iter().take_while(|block| block.offset < range.end) {
            let bytes = block
                .offset
                .saturating_add(block.length)
                .min(range.end)
                .saturating_sub(block.offset.max(range.start));
            let hosts: BTreeSet<_> = block.hosts.iter().map(|host| host.to_lowercase()).collect();
            for rack in hosts.iter().map(|host| topology.rack_of(host)).collect::<BTreeSet<_>>() {
                *rack_bytes.entry(rack).or_default() += bytes;
            }
            hosts.into_iter().for_each(|host| *host_bytes.entry(host).or_default() += bytes);
        }
    }
    let host_weight = |(host, bytes): (String, u64)| ((rack_bytes[topology.rack_of(&host)], bytes), host);
    let (hosts, best_hosts) = rank(host_bytes.into_iter().map(host_weight).collect());
    let (racks, best_racks) =
        rank(rack_bytes.into_iter().map(|(rack, bytes)| (bytes, rack.to_owned())).collect());
    Split { parts: Vec::new(), racks, hosts, best_racks, best_hosts }
}

/// The heaviest places in order, and how many tie for first.
fn rank<W: Ord + Copy>(mut places: Vec<(W, String)>) -> (Vec<String>, u32) {
    places.sort_by_key(|(weight, _)| Reverse(*weight));
    places.truncate(MAX_PLACES);
    let best = places.iter().take_while(|(weight, _)| *weight == places[0].0).count();
    (places.into_iter().map(|(_, place)| place).collect(), best as u32)
}

#[cfg(test)]
mod tests {
    use mrs_storage::{Block, Entry};

    use super::*;

    fn file(name: usize, size: u64, block_length: u64, hosts: &[&[&str]]) -> InputFile {
        let block = |(at, hosts): (u64, &&[&str])| Block {
            offset: at * block_length,
            length: block_length,
            hosts: hosts.iter().map(|&host| host.into()).collect(),
            racks: Vec::new(),
        };
        InputFile {
            path: name.to_string().into(),
            entry: Entry { size, ..Entry::default() },
            blocks: (0..).zip(hosts).map(block).collect(),
        }
    }

    #[test]
    fn every_byte_is_in_one_split_and_inputs_stay_in_order() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut names = 0..;
            let mut random_file = |rng: &mut fastrand::Rng| {
                const PLACEMENTS: [&[&[&str]]; 3] = [&[], &[&["a"], &["b"]], &[&["b"]]];
                let hosts = PLACEMENTS[rng.usize(..3)];
                file(names.next().unwrap(), rng.u64(..200_000) >> rng.u32(..20), rng.u64(1..50_000), hosts)
            };
            let inputs: Vec<Vec<_>> =
                (0..3).map(|_| (0..rng.usize(..6)).map(|_| random_file(&mut rng)).collect()).collect();
            let size = if rng.bool() { SplitSize::Exact } else { SplitSize::About }(rng.u64(500..100_000));
            let parts: Vec<_> =
                cut(&inputs, size, &Topology::default()).into_iter().flat_map(|split| split.parts).collect();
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
        let topology = Topology::parse("a1 /a\na2 /a\na3 /a\nb1 /b\nb2 /b").unwrap();
        let file = file(0, 30, 10, &[&["a1", "a2", "a3"], &["b1"], &["b2"]]);
        let split = &cut(&[vec![file]], SplitSize::Exact(30), &topology)[0];
        assert_eq!((&split.racks[..], split.best_racks), (&["/b".to_owned(), "/a".to_owned()][..], 1));
        assert_eq!(split.hosts, ["b1", "b2", "a1", "a2", "a3"]);
    }
}
