//! Cuts the work into maps: large files into pieces, and small ones into batches.

use std::collections::HashSet;

use mrs_proto::{Message, Part, Split, TransferBatch, TransferItem, TransferSetup};

use crate::transfer::Abilities;

/// What it costs to open and create a file, in bytes copied.
const FILE_WEIGHT: u64 = 64 << 10;
const LIGHTEST_BATCH: u64 = 4 << 20;
const HEAVIEST_BATCH: u64 = 256 << 20;
/// S3's limit on the parts of an upload.
const MAX_PIECES: u64 = 10_000;

/// Takes out the further names of files that have several.
pub(super) fn take_hard_links(items: &mut Vec<TransferItem>) -> Vec<TransferItem> {
    let mut seen = HashSet::new();
    let is_further_name = |item: &mut TransferItem| {
        item.source().hard_link != 0 && !item.is_guarded && !seen.insert(item.source().hard_link)
    };
    items.extract_if(.., is_further_name).collect()
}

/// Pieces do not depend on the cluster's size, so that a later run cuts the same ones and can resume.
pub(super) fn into_pieces(item: TransferItem, setup: &TransferSetup, target: Abilities) -> Vec<TransferItem> {
    let (options, source) = (setup.options.unwrap_or_default(), item.source());
    let block_size = Some(setup.layout.unwrap_or_default().block_size).filter(|&size| size > 0);
    let usual = target.piece_size.checked_next_multiple_of(block_size.unwrap_or(source.block_size).max(1));
    let asked = Some(options.piece_size).filter(|&size| size > 0).or(usual).unwrap_or(target.piece_size);
    let asked = asked.clamp(target.least_piece_size, 4 << 30);
    let piece_size = asked * source.size.div_ceil(asked * MAX_PIECES).max(1);
    // One piece that differs would need all the others to be staged.
    if source.size <= piece_size || item.compare_first && !options.dry_run {
        return vec![item];
    }
    let piece = |index| TransferItem { piece_size, offset: index * piece_size, ..item.clone() };
    (0..source.size.div_ceil(piece_size)).map(piece).collect()
}

/// Keeps the order. A batch ends with a folder where it can, as a folder of one task is published in one step.
pub(super) fn into_splits(items: Vec<TransferItem>, slots: u64) -> Vec<Split> {
    let weigh = |item: &TransferItem| item.length() + FILE_WEIGHT;
    let total: u64 = items.iter().map(weigh).sum();
    let enough = (total / (4 * slots.max(1))).clamp(LIGHTEST_BATCH, HEAVIEST_BATCH);
    let (mut batches, mut weight) = (Vec::<TransferBatch>::new(), 0);
    for item in items {
        let is_in_same_folder = |batch: &TransferBatch| {
            !item.is_piece()
                && batch.items.last().is_some_and(|last| last.path().parent() == item.path().parent())
        };
        let added = weigh(&item);
        match batches.last_mut() {
            Some(batch) if weight < enough || weight < 2 * enough && is_in_same_folder(batch) => {
                batch.items.push(item);
                weight += added;
            }
            _ => {
                batches.push(TransferBatch { items: vec![item] });
                weight = added;
            }
        }
    }
    let split = |batch: TransferBatch| {
        let length = batch.items.iter().map(TransferItem::length).sum();
        let part = Part { length, batch: batch.encode_to_vec().into(), ..Part::default() };
        Split { parts: vec![part], ..Split::default() }
    };
    batches.into_iter().map(split).collect()
}
