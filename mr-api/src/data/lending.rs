//! Has bincode lend strings to whatever owns them.
//!
//! Asked for an owned string, bincode zeroes a new buffer first, and glibc serves such requests without its
//! per-thread cache. That costs more than all the rest of decoding a small value.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

/// Wraps a deserializer, and in turn each thing that leads to a nested one.
pub(super) struct Lending<T>(pub T);

macro_rules! forward {
    ($wrap:path: $($method:ident($($argument:ident: $kind:ty),*) ),*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($argument: $kind,)* visitor: V) -> Result<V::Value, Self::Error> {
            self.0.$method($($argument,)* $wrap(visitor))
        }
    )*};
}

type Names = &'static [&'static str];

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Lending<D> {
    type Error = D::Error;

    #[inline]
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_str(visitor)
    }

    forward!(std::convert::identity:
        deserialize_any(), deserialize_bool(), deserialize_char(), deserialize_f32(), deserialize_f64(),
        deserialize_i8(), deserialize_i16(), deserialize_i32(), deserialize_i64(), deserialize_i128(),
        deserialize_u8(), deserialize_u16(), deserialize_u32(), deserialize_u64(), deserialize_u128(),
        deserialize_str(), deserialize_bytes(), deserialize_byte_buf(), deserialize_identifier(),
        deserialize_ignored_any(), deserialize_unit(), deserialize_unit_struct(name: &'static str));

    forward!(Lending:
        deserialize_option(), deserialize_seq(), deserialize_map(), deserialize_tuple(length: usize),
        deserialize_newtype_struct(name: &'static str), deserialize_tuple_struct(name: &'static str, length: usize),
        deserialize_struct(name: &'static str, fields: Names), deserialize_enum(name: &'static str, variants: Names));

    fn is_human_readable(&self) -> bool {
        self.0.is_human_readable()
    }
}

macro_rules! visit {
    ($($method:ident: $access:ident),*) => {$(
        #[inline]
        fn $method<A: $access<'de>>(self, access: A) -> Result<V::Value, A::Error> {
            self.0.$method(Lending(access))
        }
    )*};
}

/// Only what bincode answers to the calls that wrap their visitor.
impl<'de, V: Visitor<'de>> Visitor<'de> for Lending<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    #[inline]
    fn visit_none<E: serde::de::Error>(self) -> Result<V::Value, E> {
        self.0.visit_none()
    }

    visit!(visit_some: Deserializer, visit_newtype_struct: Deserializer, visit_seq: SeqAccess,
        visit_map: MapAccess, visit_enum: EnumAccess);
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Lending<S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Lending(deserializer))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Lending<A> {
    type Error = A::Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(Lending(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint()
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Lending<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(Lending(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(Lending(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.0.size_hint()
    }
}

impl<'de, A: EnumAccess<'de>> EnumAccess<'de> for Lending<A> {
    type Error = A::Error;
    type Variant = Lending<A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self::Variant), A::Error> {
        self.0.variant_seed(seed).map(|(variant, fields)| (variant, Lending(fields)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Lending<A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.0.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.0.newtype_variant_seed(Lending(seed))
    }

    forward!(Lending: tuple_variant(length: usize), struct_variant(fields: Names));
}
