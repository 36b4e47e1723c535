//! Folds the copies of a short pair, such as a word and a 1, into one record of the shuffle.
//!
//! The reduce writes them out again, so no command can tell. A key always has the same slot, which any other
//! pair of that key empties first, so its values stay in order.

use mr_api::Result;

const SLOT_BITS: u32 = 16;
const MAX_KEY_BYTES: usize = 15;
const MAX_VALUE_BYTES: usize = 7;
/// Folding stops for good if, among this many pairs, too few were copies.
const TRIAL_PAIRS: u32 = 1 << 18;
const FEWEST_COPIES: u32 = TRIAL_PAIRS / 4;

/// Each number holds some bytes, and in its last byte how many.
#[derive(Clone, Copy, Default)]
struct Slot {
    key: u128,
    value: u64,
    copies: u8,
}

#[derive(Default)]
pub struct Repeats {
    /// Empty until the first short pair, and after giving up.
    slots: Vec<Slot>,
    has_given_up: bool,
    pairs_on_trial: u32,
    copies_on_trial: u32,
}

impl Repeats {
    /// Holds the pair or passes it on. `pass` gets a key, a value, and how many copies of them it stands for.
    #[inline(always)]
    pub fn put(
        &mut self,
        key: &[u8],
        value: &[u8],
        mut pass: impl FnMut(&[u8], &[u8], u8) -> Result,
    ) -> Result {
        let is_short = value.len() <= MAX_VALUE_BYTES;
        if key.len() > MAX_KEY_BYTES || self.slots.is_empty() && (!is_short || !self.start()) {
            return pass(key, value, 1);
        }
        let (head, tail) = key.split_at(key.len().min(8));
        let (head, tail) = (pack(head), pack(tail) | (key.len() as u64) << 56);
        let hash = (head ^ tail.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.slots[(hash >> (64 - SLOT_BITS)) as usize];
        if !is_short {
            std::mem::take(slot).pass(&mut pass)?;
            return pass(key, value, 1);
        }
        let (key, value) =
            (u128::from(tail) << 64 | u128::from(head), pack(value) | (value.len() as u64) << 56);
        if (slot.key, slot.value) == (key, value) && slot.copies < u8::MAX {
            slot.copies += 1;
            self.copies_on_trial += 1;
        } else {
            std::mem::replace(slot, Slot { key, value, copies: 1 }).pass(&mut pass)?;
        }
        self.pairs_on_trial += 1;
        if self.pairs_on_trial < TRIAL_PAIRS { Ok(()) } else { self.end_trial(pass) }
    }

    /// Passes on all that is held, and from then on every pair at once.
    pub fn finish(&mut self, mut pass: impl FnMut(&[u8], &[u8], u8) -> Result) -> Result {
        self.has_given_up = true;
        std::mem::take(&mut self.slots).into_iter().try_for_each(|slot| slot.pass(&mut pass))
    }

    fn start(&mut self) -> bool {
        if !self.has_given_up {
            self.slots.resize(1 << SLOT_BITS, Slot::default());
        }
        !self.has_given_up
    }

    #[cold]
    fn end_trial(&mut self, pass: impl FnMut(&[u8], &[u8], u8) -> Result) -> Result {
        self.pairs_on_trial = 0;
        if std::mem::take(&mut self.copies_on_trial) < FEWEST_COPIES { self.finish(pass) } else { Ok(()) }
    }
}

impl Slot {
    #[inline(always)]
    fn pass(self, pass: &mut impl FnMut(&[u8], &[u8], u8) -> Result) -> Result {
        if self.copies == 0 {
            return Ok(());
        }
        let (key, value) = (self.key.to_le_bytes(), self.value.to_le_bytes());
        pass(&key[..key[15].into()], &value[..value[7].into()], self.copies)
    }
}

/// Up to eight bytes as a little-endian number, by loads that may overlap: a copy would cost a call.
#[inline(always)]
fn pack(bytes: &[u8]) -> u64 {
    let at = |index: usize| u64::from(bytes[index]) << (8 * index);
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first))
                | u64::from(u32::from_le_bytes(last)) << (8 * (bytes.len() - 4))
        }
        _ if bytes.is_empty() => 0,
        _ => at(0) | at(bytes.len() / 2) | at(bytes.len() - 1),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn each_key_keeps_its_values_in_order_whether_or_not_folding_pays() {
        for distinct_keys in [3, 2000, u64::MAX] {
            let (mut repeats, mut rng) = (Repeats::default(), fastrand::Rng::with_seed(1));
            let [mut given, mut passed] = [(); 2].map(|()| HashMap::<Vec<u8>, Vec<usize>>::new());
            let mut records = 0;
            let mut pass = |key: &[u8], value: &[u8], copies: u8| {
                assert_eq!(value, &b"0123456789"[..value.len()]);
                passed.entry(key.into()).or_default().extend(vec![value.len(); copies.into()]);
                records += 1;
                Ok(())
            };
            for _ in 0..TRIAL_PAIRS * 5 / 4 {
                let number = rng.u64(..distinct_keys);
                let key = &number.to_le_bytes().repeat(3)[..number as usize % 18];
                let length = if rng.u16(..500) == 0 { rng.usize(..10) } else { 0 };
                given.entry(key.into()).or_default().push(length);
                repeats.put(key, &b"0123456789"[..length], &mut pass).unwrap();
            }
            assert_eq!(repeats.has_given_up, distinct_keys == u64::MAX);
            repeats.finish(pass).unwrap();
            assert!(given == passed && (distinct_keys == u64::MAX || records < TRIAL_PAIRS / 4));
        }
    }
}
