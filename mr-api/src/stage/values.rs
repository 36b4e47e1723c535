//! One key's values, read as they are asked for.

use std::marker::PhantomData;

use mrs_engine::Records;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::PROGRESS;
use crate::{Error, Key, KeyField, Result, Sorted, Value};

/// A key's values, by map number and then in the order emitted. Maps are numbered in the order of the
/// job's inputs. The group may be larger than memory, and need not be read to its end.
///
/// Serde values come through [`Iterator`], borrowed ones through [`next_value`](Self::next_value).
/// If reading fails, the values end early and the attempt fails when the reduce function returns.
pub struct Values<'a, 'b, V: Value + ?Sized> {
    key: &'a [u8],
    groups: &'a mut Groups<'b>,
    kind: PhantomData<V>,
}

impl<'a, 'b, V: Value + ?Sized> Values<'a, 'b, V> {
    #[inline(always)]
    pub(super) fn new(key: &'a [u8], groups: &'a mut Groups<'b>) -> Self {
        Self { key, groups, kind: PhantomData }
    }

    /// For the counters: the last value stood for `more` besides, of this many bytes each. See
    /// [`Emitter::count_copies`](crate::Emitter::count_copies).
    #[inline(always)]
    pub fn count_copies(&mut self, more: u64, bytes: usize) {
        self.groups.group_size += more;
        self.groups.copied_bytes += more * bytes as u64;
    }

    /// The next value, which is valid until this is called again.
    #[inline(always)]
    pub fn next_value(&mut self) -> Option<V::Item<'_>> {
        if !self.groups.step::<V>(self.key) {
            return None;
        }
        let Groups { records, failure, .. } = &mut *self.groups;
        let rest_of_key = if V::STARTS_IN_KEY { &records.key()[self.key.len()..] } else { &[] };
        V::decode_parts(rest_of_key, records.value()).map_err(|error| *failure = Some(error)).ok()
    }
}

impl<V: Serialize + DeserializeOwned + 'static> Iterator for Values<'_, '_, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.next_value()
    }
}

impl<Order: KeyField, V: Serialize + DeserializeOwned + 'static> Iterator
    for Values<'_, '_, Sorted<Order, V>>
{
    type Item = (Order, V);

    #[inline(always)]
    fn next(&mut self) -> Option<(Order, V)> {
        self.next_value()
    }
}

/// A bucket's records, seen as groups of equal keys.
pub(super) struct Groups<'a> {
    records: Records<'a>,
    position: Position,
    failure: Option<Error>,
    /// How many records of the current group have been stepped on.
    pub group_size: u64,
    /// Of the copies that crossed the shuffle as one record.
    pub copied_bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// On the first record of the current group, which has not been handed out.
    GroupStart,
    InGroup,
    /// On the first record of the next group.
    NextGroup,
    End,
}

impl<'a> Groups<'a> {
    pub fn new(mut records: Records<'a>) -> Result<Self> {
        let position = if records.advance()? { Position::NextGroup } else { Position::End };
        Ok(Self { records, position, failure: None, group_size: 0, copied_bytes: 0 })
    }

    /// Starts the next group, if there is one, and copies its key to `key`.
    #[inline(always)]
    pub fn start_group<K: Key + ?Sized, V: Value + ?Sized>(&mut self, key: &mut Vec<u8>) -> bool {
        if self.position == Position::End {
            return false;
        }
        key.clear();
        let whole = self.records.key();
        key.extend_from_slice(if V::STARTS_IN_KEY { &whole[..K::leading_length(whole)] } else { whole });
        (self.position, self.group_size) = (Position::GroupStart, 0);
        PROGRESS.tick();
        true
    }

    /// Passes over what the reduce left unread, and returns the error that ended the values, if one did.
    #[inline(always)]
    pub fn finish_group<V: Value + ?Sized>(&mut self, key: &[u8]) -> Result {
        while self.failure.is_none() && self.step::<V>(key) {}
        self.take_failure().map_or(Ok(()), Err)
    }

    #[inline(always)]
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    /// Moves to the group's next record, if it has one.
    #[inline(always)]
    fn step<V: Value + ?Sized>(&mut self, key: &[u8]) -> bool {
        self.position = match self.position {
            Position::GroupStart => Position::InGroup,
            Position::InGroup => match self.records.advance() {
                Ok(true) if V::STARTS_IN_KEY && self.records.key().starts_with(key) => Position::InGroup,
                Ok(true) if !V::STARTS_IN_KEY && self.records.repeats(key) => Position::InGroup,
                Ok(true) => Position::NextGroup,
                Ok(false) => Position::End,
                Err(error) => {
                    self.failure = Some(error.into());
                    Position::End
                }
            },
            ended => ended,
        };
        let stepped = self.position == Position::InGroup;
        self.group_size += u64::from(stepped);
        PROGRESS.set_group(self.group_size);
        stepped
    }
}
