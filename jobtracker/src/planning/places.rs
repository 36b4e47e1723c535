//! Where a split's bytes are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use mrs_proto::Split;
use mrs_storage::InputFile;

/// How many hosts and racks a split lists.
const MAX_PLACES: usize = 16;

/// A split, less its parts. Racks rank by their bytes of the ranges, a block counting once in a rack, and
/// hosts by their rack and then their own bytes. A host is worth waiting for only if it has half of them.
pub(super) fn locate<'a>(ranges: impl IntoIterator<Item = (&'a InputFile, Range<u64>)>) -> Split {
    let (mut rack_bytes, mut host_bytes) =
        (BTreeMap::<&str, u64>::new(), BTreeMap::<(&str, &str), u64>::new());
    let mut total = 0;
    for (file, range) in ranges {
        total += range.end - range.start;
        let first =
            file.blocks.partition_point(|block| block.offset.saturating_add(block.length) <= range.start);
        for block in file.blocks[first..].iter().take_while(|block| block.offset < range.end) {
            let bytes = block
                .offset
                .saturating_add(block.length)
                .min(range.end)
                .saturating_sub(block.offset.max(range.start));
            for rack in block.racks.iter().collect::<BTreeSet<_>>() {
                *rack_bytes.entry(rack).or_default() += bytes;
            }
            for (host, rack) in block.hosts.iter().zip(&block.racks).collect::<BTreeSet<_>>() {
                *host_bytes.entry((host, rack)).or_default() += bytes;
            }
        }
    }
    let hosts = rank(host_bytes.into_iter().map(|((host, rack), bytes)| ((rack_bytes[rack], bytes), host)));
    let racks = rank(rack_bytes.into_iter().map(|(rack, bytes)| (bytes, rack)));
    let holds_half = hosts.first().is_some_and(|((_, bytes), _)| 2 * bytes >= total);
    let best_hosts = if holds_half { tied_for_first(&hosts) } else { 0 };
    let best_racks = tied_for_first(&racks);
    let are_unequal = (best_racks as usize) < racks.len();
    Split {
        parts: Vec::new(),
        rack_bytes: racks.iter().filter(|_| are_unequal).map(|(bytes, _)| *bytes).collect(),
        best_racks,
        best_hosts,
        racks: names(racks),
        hosts: names(hosts),
    }
}

fn rank<'a, W: Ord + Copy>(places: impl Iterator<Item = (W, &'a str)>) -> Vec<(W, &'a str)> {
    let mut places: Vec<_> = places.collect();
    places.sort_by_key(|(weight, _)| Reverse(*weight));
    places.truncate(MAX_PLACES);
    places
}

fn tied_for_first<W: PartialEq>(ranked: &[(W, &str)]) -> u32 {
    ranked.iter().take_while(|(weight, _)| *weight == ranked[0].0).count() as u32
}

fn names<W>(ranked: Vec<(W, &str)>) -> Vec<String> {
    ranked.into_iter().map(|(_, name)| name.to_owned()).collect()
}
