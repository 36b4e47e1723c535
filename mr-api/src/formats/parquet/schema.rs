//! A flat struct's columns, found by deserializing it from placeholders.

use parquet::basic::{ConvertedType, Type as Physical};
use serde::de::value::Error;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Error as _, SeqAccess, Visitor};

use crate::formats::shape::Shape;

pub(super) struct Column {
    pub name: &'static str,
    pub physical: Physical,
    pub converted: ConvertedType,
    pub is_optional: bool,
}

pub(super) fn of<T: DeserializeOwned>() -> crate::Result<Vec<Column>> {
    let names = if let Shape::Struct(names) = Shape::of::<T>() { names } else { &[] };
    let mut probe = Probe { names, columns: Vec::new(), is_optional: false };
    let walk = T::deserialize(serde::de::value::SeqAccessDeserializer::new(&mut probe));
    if walk.is_err() || names.is_empty() || probe.columns.len() != names.len() {
        let kind = std::any::type_name::<T>();
        return Err(format!(
            "{kind} cannot be written as Parquet, which takes a struct, without aliases, of booleans, numbers, strings and options of them"
        )
        .into());
    }
    Ok(probe.columns)
}

struct Probe {
    names: &'static [&'static str],
    columns: Vec<Column>,
    is_optional: bool,
}

impl<'de> SeqAccess<'de> for Probe {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.is_optional = false;
        (self.columns.len() < self.names.len()).then(|| seed.deserialize(self)).transpose()
    }
}

macro_rules! columns {
    ($($method:ident => $physical:ident $converted:ident $visit:ident($placeholder:expr),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let (name, is_optional) = (self.names[self.columns.len()], self.is_optional);
            self.columns.push(Column { name, physical: Physical::$physical, converted: ConvertedType::$converted, is_optional });
            visitor.$visit($placeholder)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Probe {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("not flat"))
    }

    columns! {
        deserialize_bool => BOOLEAN NONE visit_bool(true),
        deserialize_i8 => INT32 INT_8 visit_i8(1),
        deserialize_i16 => INT32 INT_16 visit_i16(1),
        deserialize_i32 => INT32 NONE visit_i32(1),
        deserialize_i64 => INT64 NONE visit_i64(1),
        deserialize_u8 => INT32 UINT_8 visit_u8(1),
        deserialize_u16 => INT32 UINT_16 visit_u16(1),
        deserialize_u32 => INT32 UINT_32 visit_u32(1),
        deserialize_u64 => INT64 UINT_64 visit_u64(1),
        deserialize_f32 => FLOAT NONE visit_f32(1.0),
        deserialize_f64 => DOUBLE NONE visit_f64(1.0),
        deserialize_str => BYTE_ARRAY UTF8 visit_str(""),
        deserialize_string => BYTE_ARRAY UTF8 visit_str(""),
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.is_optional = true;
        visitor.visit_some(self)
    }

    serde::forward_to_deserialize_any! {
        i128 u128 char bytes byte_buf unit unit_struct newtype_struct seq tuple tuple_struct map struct enum
        identifier ignored_any
    }
}
