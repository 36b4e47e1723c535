//! Hadoop's partitioners, with Java's hashes.

use mr_api::Result;
use serde::{Deserialize, Serialize};

use super::KeyFields;
use crate::records::{Class, Datum, as_java_string};

#[derive(Clone, Serialize, Deserialize)]
pub enum Partitioner {
    Hash,
    Fields(KeyFields),
}

impl Partitioner {
    #[inline(always)]
    pub fn choose(&self, key: Datum<'_>, reducers: u32, scratch: &mut Vec<u8>) -> Result<u32> {
        let hash = match (self, key.class) {
            _ if reducers == 1 => 0,
            (Self::Hash, Class::Null | Class::Int | Class::Long) => {
                key.bytes.last_chunk().map_or(0, |low| i32::from_be_bytes(*low))
            }
            (Self::Hash, _) => hash_bytes(1, key.bytes),
            (Self::Fields(fields), Class::Text) => hash_fields(fields, key.bytes),
            (Self::Fields(fields), _) => {
                scratch.clear();
                key.show(scratch)?;
                hash_fields(fields, scratch)
            }
        };
        Ok((hash & i32::MAX) as u32 % reducers)
    }
}

#[inline(always)]
fn mix(hash: i32, next: impl Into<i32>) -> i32 {
    hash.wrapping_mul(31).wrapping_add(next.into())
}

#[inline(always)]
fn hash_bytes(start: i32, bytes: &[u8]) -> i32 {
    bytes.iter().fold(start, |hash, &byte| mix(hash, byte as i8))
}

fn hash_fields(fields: &KeyFields, key: &[u8]) -> i32 {
    let key = as_java_string(key);
    if fields.spans.is_empty() {
        return key.encode_utf16().fold(0, mix);
    }
    fields.spans.iter().filter_map(|span| fields.find(span, key.as_bytes())).fold(0, hash_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_land_where_hadoop_puts_them() {
        let by_field = Partitioner::Fields(KeyFields::parse("-k1,1", "\t").unwrap().0);
        for (key, expected) in [("a", [8, 7]), ("hello", [3, 2]), ("é", [1, 0])] {
            let choose =
                |it: &Partitioner| it.choose(Class::Text.of(key.as_bytes()), 10, &mut Vec::new()).unwrap();
            assert_eq!([&Partitioner::Hash, &by_field].map(choose), expected);
        }
    }
}
