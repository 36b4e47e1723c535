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

/// Where among `columns` the field is: under its very name or, failing that, in any case and spacing.
pub(super) fn columns_named(field: &str, columns: &[impl AsRef<str>]) -> Vec<usize> {
    let loosely =
        |name: &str| name.to_lowercase().replace(|c: char| c.is_whitespace() || "_-".contains(c), "");
    let those = |matches: &dyn Fn(&str) -> bool| -> Vec<_> {
        (0..columns.len()).filter(|&at| matches(columns[at].as_ref())).collect()
    };
    let (exact, loose_field) = (those(&|name| name == field), loosely(field));
    if exact.is_empty() { those(&|name| loosely(name) == loose_field) } else { exact }
}
