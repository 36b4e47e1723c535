//! What a serde type asks for, found by deserializing it from nothing.

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// Its fields' names and aliases.
    Struct(&'static [&'static str]),
    /// A tuple or a list.
    Sequence,
    /// A map, or anything else.
    Other,
}

impl Shape {
    pub fn of<T: DeserializeOwned>() -> Self {
        let mut shape = Self::Other;
        let _ = T::deserialize(Probe(&mut shape));
        shape
    }
}

struct Probe<'a>(&'a mut Shape);

impl Probe<'_> {
    fn found<T>(self, shape: Shape) -> Result<T, Error> {
        *self.0 = shape;
        Err(Error::custom("only probing"))
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.found(Shape::Other)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Error> {
        self.found(Shape::Struct(fields))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.found(Shape::Sequence)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Error> {
        self.found(Shape::Sequence)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, _: usize, _: V) -> Result<V::Value, Error> {
        self.found(Shape::Sequence)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct map enum identifier ignored_any
    }
}

/// Whether the names differ only in case and spacing.
#[inline]
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| !c.is_whitespace() && c != '_' && c != '-').flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}

/// Pairs each field with the columns of its very name or, failing that, of that name in any case and spacing.
/// No column is paired twice, as a field and its alias would have it.
pub(super) fn match_columns(
    fields: &[&'static str],
    columns: &[impl AsRef<str>],
) -> Vec<(&'static str, usize)> {
    let mut pairs = Vec::new();
    for &field in fields {
        let has_exact = columns.iter().any(|name| name.as_ref() == field);
        for (at, name) in columns.iter().map(AsRef::as_ref).enumerate() {
            let is_loose_match = !has_exact && is_same_name(name, field) && !fields.contains(&name);
            if (name == field || is_loose_match) && pairs.iter().all(|&(_, taken)| taken != at) {
                pairs.push((field, at));
            }
        }
    }
    pairs
}
