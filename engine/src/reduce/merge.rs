//! Merges sorted runs through a tree of losers. Among equal keys, the earlier run wins.

use super::files::{Files, Run};
use crate::Result;
use crate::block::{self, BlockReader};
use crate::machine::load_padded;
use crate::record::Span;

/// How many of the leading runs can be merged at once, holding a block of each. At least two.
pub(super) fn fan_in(runs: &[Run<'_>], budget: usize) -> usize {
    let mut needed = 0;
    let fitting = runs.iter().take_while(|run| {
        // A buffer that grows may take twice what it holds.
        needed += 2 * run.extent.largest_block as usize + size_of::<Cursor<'_>>();
        needed <= budget
    });
    fitting.count().max(2).min(runs.len())
}

struct Cursor<'a> {
    run: &'a Run<'a>,
    blocks: BlockReader,
    record: Span,
    /// The key's first 15 bytes and its length up to 16, which settle most matches, or [`EXHAUSTED`].
    head: u128,
}

const EXHAUSTED: u128 = u128::MAX;
const LONG_KEY: u8 = 16;

impl Cursor<'_> {
    #[inline(always)]
    fn advance(&mut self, files: &Files<'_>) -> Result<()> {
        let mut at = self.record.end;
        if at >= self.blocks.block_end {
            if self.blocks.is_finished() {
                self.head = EXHAUSTED;
                return Ok(());
            }
            files.read_next_block(self.run, &mut self.blocks)?;
            at = block::HEADER;
        }
        self.record = Span::parse(&self.blocks.buffer, at);
        let key = self.key();
        self.head = load_padded(key).swap_bytes() & !0xff | key.len().min(LONG_KEY.into()) as u128;
        Ok(())
    }

    #[inline(always)]
    fn key(&self) -> &[u8] {
        &self.blocks.buffer[self.record.key()]
    }
}

pub(super) struct Merger<'a> {
    files: &'a Files<'a>,
    cursors: Vec<Cursor<'a>>,
    /// Node 0 holds the winner. Node `n` holds the loser of the match between nodes `2n` and `2n + 1`,
    /// where the nodes past the end are the cursors.
    tree: Vec<usize>,
    started: bool,
}

impl<'a> Merger<'a> {
    /// `runs` must not be empty.
    pub fn new(runs: &'a [Run<'a>], files: &'a Files<'a>) -> Result<Self> {
        let cursor = |run: &'a Run<'a>| {
            let mut cursor =
                Cursor { run, blocks: BlockReader::new(&run.extent), record: Span::default(), head: 0 };
            cursor.advance(files).map(|()| cursor)
        };
        let cursors = runs.iter().map(cursor).collect::<Result<Vec<_>>>()?;
        let count = cursors.len();
        let mut merger = Self { files, cursors, tree: vec![0; count], started: false };
        let mut winners: Vec<usize> = (0..count).chain(0..count).collect();
        for node in (1..count).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], merger.tree[node]) =
                if merger.beats(left, right) { (left, right) } else { (right, left) };
        }
        merger.tree[0] = winners[1];
        Ok(merger)
    }

    #[inline(always)]
    fn beats(&self, one: usize, other: usize) -> bool {
        let (left, right) = (&self.cursors[one], &self.cursors[other]);
        if left.head == right.head && left.head as u8 == LONG_KEY {
            return (left.key(), one) < (right.key(), other);
        }
        (left.head < right.head) | ((left.head == right.head) & (one < other))
    }

    pub fn advance(&mut self) -> Result<bool> {
        let mut winner = self.tree[0];
        if std::mem::replace(&mut self.started, true) {
            self.cursors[winner].advance(self.files)?;
            let mut node = (winner + self.cursors.len()) / 2;
            while node > 0 {
                let rival = self.tree[node];
                let rival_wins = self.beats(rival, winner);
                (self.tree[node], winner) =
                    std::hint::select_unpredictable(rival_wins, (winner, rival), (rival, winner));
                node /= 2;
            }
            self.tree[0] = winner;
        }
        Ok(self.cursors[winner].head != EXHAUSTED)
    }

    #[inline(always)]
    pub fn current(&self) -> (&[u8], Span) {
        let cursor = &self.cursors[self.tree[0]];
        (&cursor.blocks.buffer, cursor.record)
    }
}
