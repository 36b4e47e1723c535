//! The names inside a serde type, found by deserializing it from made-up values.
//!
//! Only an enum's first variant is entered, and the search ends at a type that refuses its value.

use serde::de::value::{Error, U32Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Visitor};

/// Together these end the search in a type that holds itself.
const MAX_DEPTH: usize = 12;
const MAX_STEPS: usize = 2000;

type Names = &'static [&'static str];
type Result<T> = std::result::Result<T, Error>;

/// The fields of each struct and the variants of each enum, outermost first.
pub(super) fn of<T: DeserializeOwned>() -> Vec<Names> {
    let mut search = Search::default();
    let _ = T::deserialize(&mut search);
    search.found
}

#[derive(Default)]
struct Search {
    found: Vec<Names>,
    depth: usize,
    steps: usize,
}

impl Search {
    fn note(&mut self, names: Names) {
        if !self.found.contains(&names) {
            self.found.push(names);
        }
    }

    /// Whether to fill what may also stay empty.
    fn goes_on(&self) -> bool {
        self.depth < MAX_DEPTH && self.steps < MAX_STEPS
    }

    fn enter<T>(&mut self, visit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > 4 * MAX_DEPTH || self.steps > 4 * MAX_STEPS {
            return Err(Error::custom("the type has no end"));
        }
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        visit(self).inspect(|_| self.depth -= 1)
    }
}

macro_rules! made_up {
    ($($method:ident)* => $visit:ident $value:tt) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit $value
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Search {
    type Error = Error;

    made_up!(deserialize_any => visit_u8(1));
    made_up!(deserialize_bool => visit_bool(true));
    made_up!(deserialize_char deserialize_str deserialize_string => visit_str("1"));
    made_up!(deserialize_bytes deserialize_byte_buf => visit_bytes(&[]));
    made_up!(deserialize_unit => visit_unit());

    serde::forward_to_deserialize_any!(i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 identifier ignored_any);

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.goes_on() { self.enter(|search| visitor.visit_some(search)) } else { visitor.visit_none() }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.enter(|search| visitor.visit_newtype_struct(search))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let length = self.goes_on().into();
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, left: usize, visitor: V) -> Result<V::Value> {
        self.enter(|search| visitor.visit_seq(Items { search, left }))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let left = self.goes_on().into();
        self.enter(|search| visitor.visit_map(Items { search, left }))
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: Names, visitor: V) -> Result<V::Value> {
        self.note(fields);
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: Names, visitor: V) -> Result<V::Value> {
        self.note(variants);
        self.enter(|search| visitor.visit_enum(search))
    }
}

struct Items<'a> {
    search: &'a mut Search,
    left: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.search).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.search)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Search {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(0))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Search {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value> {
        self.deserialize_struct("", fields, visitor)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Serialize};

    #[test]
    fn names_are_found_inside_other_types_and_past_one_that_holds_itself() {
        #[derive(Serialize, Deserialize)]
        struct Tree {
            weight: f32,
            children: Vec<Tree>,
            kinds: BTreeMap<String, Option<Kind>>,
        }
        #[derive(Serialize, Deserialize)]
        enum Kind {
            Sum { left: Box<Kind> },
            Zero,
        }
        let wanted = [&["weight", "children", "kinds"][..], &["Sum", "Zero"], &["left"]];
        assert_eq!(super::of::<(char, u128, bool, Tree)>(), wanted);
    }
}
