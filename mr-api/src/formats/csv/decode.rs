//! A row as a serde type. A cell is text unless its field asks for something else.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Visitor};

use super::header::Header;
use super::rows::Cells;
use crate::options::CSV_DECIMAL;

#[derive(Debug, thiserror::Error)]
pub(super) enum DecodeError {
    #[error("no column {0}")]
    MissingColumn(&'static str),
    #[error("{0}")]
    Unfit(String),
}

impl de::Error for DecodeError {
    fn custom<T: Display>(cause: T) -> Self {
        Self::Unfit(cause.to_string())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::MissingColumn(name)
    }
}

type Result<T> = std::result::Result<T, DecodeError>;

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub cells: Cells<'a>,
    pub header: &'a Header,
    pub decimal_mark: Option<char>,
}

impl<'a> Row<'a> {
    #[inline(always)]
    fn decode<S: DeserializeSeed<'a>>(&self, column: usize, seed: S) -> Result<S::Value> {
        seed.deserialize(Cell { text: self.cells.get(column), row: self })
            .map_err(|cause| self.in_column(column, cause))
    }

    #[cold]
    fn in_column(&self, column: usize, cause: DecodeError) -> DecodeError {
        let name = self
            .header
            .names
            .get(column)
            .map_or_else(|| (column + 1).to_string(), |name| format!("{name:?}"));
        DecodeError::Unfit(format!("column {name} holds \"{:.100}\": {cause}", self.cells.get(column)))
    }

    fn width(&self) -> usize {
        if self.header.names.is_empty() { self.cells.len() } else { self.header.names.len() }
    }
}

impl<'a> Deserializer<'a> for Row<'a> {
    type Error = DecodeError;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.header.names.is_empty() {
            true => self.deserialize_seq(visitor),
            false => visitor.visit_map(&mut Walk { row: self, next: 0 }),
        }
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let mut walk = Walk { row: self, next: 0 };
        let record = visitor.visit_seq(&mut walk)?;
        if self.cells.iter().skip(walk.next).any(|cell| !cell.is_empty()) {
            return Err(DecodeError::Unfit(format!("it has {} cells, not {}", self.cells.len(), walk.next)));
        }
        Ok(record)
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'a>>(self, _: &str, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct map struct enum identifier ignored_any
    }
}

struct Walk<'a> {
    row: Row<'a>,
    next: usize,
}

impl<'a> de::MapAccess<'a> for Walk<'a> {
    type Error = DecodeError;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let field = self.row.header.fields.get(self.next);
        field.map(|(name, _)| seed.deserialize(BorrowedStrDeserializer::new(name))).transpose()
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        self.next += 1;
        self.row.decode(self.row.header.fields[self.next - 1].1, seed)
    }
}

impl<'a> de::SeqAccess<'a> for Walk<'a> {
    type Error = DecodeError;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.next == self.row.width() {
            return Ok(None);
        }
        self.next += 1;
        self.row.decode(self.next - 1, seed).map(Some)
    }
}

struct Cell<'r, 'a> {
    text: &'a str,
    row: &'r Row<'a>,
}

impl Cell<'_, '_> {
    #[inline(always)]
    fn integer<N: FromStr<Err: Display>>(&self) -> Result<N> {
        self.text.parse().or_else(|_| {
            // As tools write a column of integers that has gaps.
            let text = self.text.trim();
            [".0", ".00"]
                .iter()
                .find_map(|zeros| text.strip_suffix(zeros))
                .unwrap_or(text)
                .parse()
                .map_err(|cause| self.no_number(cause))
        })
    }

    #[inline(always)]
    fn float<N: FromStr<Err: Display>>(&self) -> Result<N> {
        let text = self.text.trim_ascii();
        let may_be_thousands = || {
            let (whole, fraction) = text.trim_start_matches('-').split_once('.').unwrap_or_default();
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3
        };
        match self.row.decimal_mark {
            Some(',') if text.contains('.') => {
                Err(de::Error::custom("write it without thousands separators"))
            }
            Some(',') => text.replace(',', ".").parse().map_err(|cause| self.no_number(cause)),
            None if self.row.header.dialect.delimiter == b';' && may_be_thousands() => {
                Err(DecodeError::Unfit(format!(
                    "among semicolons, the point may mark thousands; if it is a decimal point, give -D {}=.",
                    CSV_DECIMAL.name()
                )))
            }
            _ => text.parse().map_err(|cause| self.no_number(cause)),
        }
    }

    #[cold]
    fn no_number(&self, cause: impl Display) -> DecodeError {
        DecodeError::Unfit(if self.text.trim().is_empty() {
            "it needs a number, or else its field must be an Option".into()
        } else if self.text.contains(',') && self.row.decimal_mark.is_none() {
            format!("for a decimal comma give -D {}=, and write no thousands separators", CSV_DECIMAL.name())
        } else {
            format!("{cause}; write a plain number, or make its field a String")
        })
    }
}

macro_rules! numbers {
    ($parse:ident: $($method:ident $visit:ident),*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.$parse()?)
        }
    )*};
}

impl<'a> Deserializer<'a> for Cell<'_, 'a> {
    type Error = DecodeError;

    #[inline(always)]
    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.text)
    }

    numbers!(integer: deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32);
    numbers!(integer: deserialize_i64 visit_i64, deserialize_i128 visit_i128);
    numbers!(integer: deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32);
    numbers!(integer: deserialize_u64 visit_u64, deserialize_u128 visit_u128);
    numbers!(float: deserialize_f32 visit_f32, deserialize_f64 visit_f64);

    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let is_among =
            |words: [&str; 3]| words.iter().any(|word| self.text.trim().eq_ignore_ascii_case(word));
        match (is_among(["true", "yes", "1"]), is_among(["false", "no", "0"])) {
            (false, false) => Err(de::Error::custom("it needs true or false")),
            (value, _) => visitor.visit_bool(value),
        }
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.text.trim_ascii().is_empty() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.text.trim()))
    }

    serde::forward_to_deserialize_any! {
        <W: Visitor<'a>>
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
