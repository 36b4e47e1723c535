//! Pairs as the shuffle carries them: a key encoded to sort rightly, and a value as it is, with a tag that
//! says how many copies of the pair there are.

use mr_api::{Emitter, Result, Tagged};
use serde::{Deserialize, Serialize};

use super::repeats::Repeats;
use crate::keys::{Order, Partitioner};
use crate::records::{Class, Pair, wrong_classes};

pub type Shuffled = Emitter<[u8], Tagged<[u8]>>;

/// The tag of what is no pair, but a piece of a map's side file.
pub const FILE_PIECE: u8 = 0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Shuffle {
    pub classes: [Class; 2],
    pub order: Order,
    pub partitioner: Partitioner,
}

impl Shuffle {
    #[inline(always)]
    fn check(&self, pair: Pair<'_>) -> Result {
        let is_right = pair[0].class == self.classes[0] && pair[1].class == self.classes[1];
        if is_right { Ok(()) } else { Err(wrong_classes(pair, "mapreduce.map.output")) }
    }

    /// The key's reduce, and its bytes in the shuffle.
    #[inline(always)]
    fn place<'a>(&self, key: &'a [u8], reducers: u32, scratch: &'a mut Vec<u8>) -> Result<(u32, &'a [u8])> {
        let reduce = self.partitioner.choose(self.classes[0].of(key), reducers, scratch)?;
        Ok((reduce, self.order.encode(key, scratch)))
    }

    fn emit(&self, key: &[u8], value: (u8, &[u8]), scratch: &mut Vec<u8>, out: &mut Shuffled) -> Result {
        let (reduce, key) = self.place(key, out.reducers(), scratch)?;
        out.emit_to(reduce, key, value);
        out.count_copies((value.0 - 1).into(), key.len() + size_of_val(&value.0) + value.1.len());
        Ok(())
    }
}

/// Takes a map's pairs to their reduces.
pub struct Router {
    pub shuffle: Shuffle,
    repeats: Repeats,
    scratch: Vec<u8>,
}

impl Router {
    pub fn new(shuffle: Shuffle) -> Self {
        Self { shuffle, repeats: Repeats::default(), scratch: Vec::new() }
    }

    /// The pair's reduce, and its key in the shuffle.
    #[inline(always)]
    pub fn place<'a>(&'a mut self, pair: Pair<'a>, reducers: u32) -> Result<(u32, &'a [u8])> {
        self.shuffle.check(pair)?;
        self.shuffle.place(pair[0].bytes, reducers, &mut self.scratch)
    }

    #[inline(always)]
    pub fn emit(&mut self, pair: Pair<'_>, out: &mut Shuffled) -> Result {
        let Self { shuffle, repeats, scratch } = self;
        shuffle.check(pair)?;
        repeats.put(pair[0].bytes, pair[1].bytes, |key, value, copies| {
            shuffle.emit(key, (copies, value), scratch, out)
        })
    }

    /// Emits the pairs that are held, and holds no more.
    pub fn flush(&mut self, out: &mut Shuffled) -> Result {
        let Self { shuffle, repeats, scratch } = self;
        repeats.finish(|key, value, copies| shuffle.emit(key, (copies, value), scratch, out))
    }
}

/// Sends a piece of a side file to the first reduce.
pub fn emit_file_piece(piece: &[u8], out: &mut Shuffled) {
    out.emit_to(0, &[], (FILE_PIECE, piece));
}
