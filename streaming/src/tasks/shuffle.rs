//! Pairs as the shuffle carries them: a key encoded to sort rightly, and a value as it is.
//!
//! Only under the empty key does a value start with a tag, so that a map's side files can travel there too.

use mr_api::{Emitter, Result};
use serde::{Deserialize, Serialize};

use crate::keys::{Order, Partitioner};
use crate::records::{Class, Pair, wrong_classes};

pub type Shuffled = Emitter<[u8], [u8]>;

const PAIR_TAG: u8 = 0;
const FILE_TAG: u8 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Shuffle {
    pub classes: [Class; 2],
    pub order: Order,
    pub partitioner: Partitioner,
}

/// Finds each pair's reduce and its key in the shuffle.
pub struct Router {
    pub shuffle: Shuffle,
    reducers: u32,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Router {
    pub fn new(shuffle: &Shuffle, reducers: u32) -> Self {
        Self { shuffle: shuffle.clone(), reducers, key: Vec::new(), value: Vec::new() }
    }

    #[inline(always)]
    pub fn route<'a>(&'a mut self, pair: Pair<'a>) -> Result<(u32, &'a [u8])> {
        if pair.map(|datum| datum.class) != self.shuffle.classes {
            return Err(wrong_classes(pair, "mapreduce.map.output"));
        }
        let reduce = self.shuffle.partitioner.choose(pair[0], self.reducers, &mut self.key)?;
        Ok((reduce, self.shuffle.order.encode(pair[0].bytes, &mut self.key)))
    }

    #[inline(always)]
    pub fn emit(&mut self, pair: Pair<'_>, out: &mut Shuffled) -> Result {
        match self.route(pair)? {
            (reduce, []) => {
                self.value.clear();
                self.value.extend([PAIR_TAG].iter().chain(pair[1].bytes));
                out.emit_to(reduce, &[], &self.value);
            }
            (reduce, key) => out.emit_to(reduce, key, pair[1].bytes),
        }
        Ok(())
    }
}

/// Sends a piece of a side file to the first reduce.
pub fn emit_file_piece(piece: &[u8], out: &mut Shuffled) {
    out.emit_to(0, &[], &[&[FILE_TAG], piece].concat());
}

pub enum Arrival<'a> {
    Value(&'a [u8]),
    FilePiece(&'a [u8]),
}

impl<'a> Arrival<'a> {
    #[inline(always)]
    pub fn of(key: &[u8], value: &'a [u8]) -> Self {
        match (key, value) {
            ([], [FILE_TAG, piece @ ..]) => Self::FilePiece(piece),
            ([], [_, value @ ..]) => Self::Value(value),
            _ => Self::Value(value),
        }
    }
}
