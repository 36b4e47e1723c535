//! A key or a value, with the Java class that Hadoop would hold it in. The class decides how it is shown,
//! hashed and ordered.

use std::borrow::Cow;
use std::io::Write;

use mr_api::{Result, Text, TextBytes, Writable, java_float};
use serde::{Deserialize, Serialize};

use super::typed_bytes;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Class {
    Text,
    Bytes,
    TypedBytes,
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
}

const NAMES: [(Class, &str); 9] = [
    (Class::Text, str::CLASS),
    (Class::Bytes, <[u8]>::CLASS),
    (Class::TypedBytes, "org.apache.hadoop.typedbytes.TypedBytesWritable"),
    (Class::Null, <()>::CLASS),
    (Class::Boolean, bool::CLASS),
    (Class::Int, i32::CLASS),
    (Class::Long, i64::CLASS),
    (Class::Float, f32::CLASS),
    (Class::Double, f64::CLASS),
];

impl Class {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|(_, known)| *known == name).map(|&(class, _)| class)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    #[inline(always)]
    pub fn of(self, bytes: &[u8]) -> Datum<'_> {
        Datum { class: self, bytes }
    }

    /// The datum that the class wrote as `bytes`.
    pub fn deserialize(self, bytes: &[u8]) -> Result<Datum<'_>> {
        Ok(self.of(match self {
            Self::Text => TextBytes::read(bytes)?,
            Self::Bytes | Self::TypedBytes => <[u8] as Writable>::read(bytes)?,
            Self::Null => <()>::read(bytes).map(|()| bytes)?,
            Self::Boolean => bool::read(bytes).map(|_| bytes)?,
            Self::Int | Self::Float => i32::read(bytes).map(|_| bytes)?,
            Self::Long | Self::Double => i64::read(bytes).map(|_| bytes)?,
        }))
    }
}

#[derive(Clone, Copy)]
pub struct Datum<'a> {
    pub class: Class,
    /// What the class writes, less any length before it.
    pub bytes: &'a [u8],
}

/// A key and its value.
pub type Pair<'a> = [Datum<'a>; 2];

impl Datum<'_> {
    /// Appends what the class's `write` does.
    pub fn serialize(self, to: &mut Vec<u8>) {
        match self.class {
            Class::Text => TextBytes::write(&self.bytes, to),
            Class::Bytes | Class::TypedBytes => <[u8] as Writable>::write(&self.bytes, to),
            _ => to.extend_from_slice(self.bytes),
        }
    }

    /// Appends what the class's `toString` gives.
    #[inline(always)]
    pub fn show(self, to: &mut Vec<u8>) -> Result {
        if self.class != Class::Text {
            return self.show_binary(to);
        }
        to.extend_from_slice(self.bytes);
        Ok(())
    }

    fn show_binary(self, to: &mut Vec<u8>) -> Result {
        match self.class {
            Class::Text => to.extend_from_slice(self.bytes),
            Class::Bytes => show_hex(self.bytes, " ", to)?,
            Class::TypedBytes => typed_bytes::show(self.bytes, to)?,
            Class::Null => "(null)".append_to(to),
            Class::Boolean => bool::read(self.bytes)?.append_to(to),
            Class::Int => i32::read(self.bytes)?.append_to(to),
            Class::Long => i64::read(self.bytes)?.append_to(to),
            Class::Float => java_float(f32::read(self.bytes)?).append_to(to),
            Class::Double => java_float(f64::read(self.bytes)?).append_to(to),
        }
        Ok(())
    }
}

/// What Java decodes from UTF-8. It replaces an encoded surrogate as a whole, where Rust replaces each of its bytes.
pub fn as_java_string(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let (mut text, mut rest) = (String::new(), bytes);
    while let Some(chunk) = rest.utf8_chunks().next() {
        text.push_str(chunk.valid());
        rest = &rest[chunk.valid().len()..];
        let invalid = match rest {
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
            [0xed, 0xa0..=0xbf, ..] => 2,
            _ => chunk.invalid().len(),
        };
        text.extend((invalid > 0).then_some(char::REPLACEMENT_CHARACTER));
        rest = &rest[invalid..];
    }
    text.into()
}

pub(super) fn show_hex(bytes: &[u8], between: &str, to: &mut Vec<u8>) -> Result {
    let mut bytes = bytes.iter().enumerate();
    Ok(bytes.try_for_each(|(at, byte)| write!(to, "{}{byte:02x}", if at == 0 { "" } else { between }))?)
}
