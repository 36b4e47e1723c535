//! Keys and values, and the ways that they are written for a command and read from it.

mod datum;
mod decoder;
mod encoder;
mod typed_bytes;

use std::str::FromStr;

pub use datum::{Class, Datum, Pair, as_java_string};
pub use decoder::{Decoder, Garbled, lines};
pub use encoder::Encoder;
use mr_api::{Context, Result};
use serde::{Deserialize, Serialize};

/// What `-io` names.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Protocol {
    Text,
    KeyOnlyText,
    RawBytes,
    TypedBytes,
}

impl Protocol {
    /// Of the keys and the values that a command prints in it.
    pub fn classes(self) -> [Class; 2] {
        match self {
            Self::Text => [Class::Text; 2],
            Self::KeyOnlyText => [Class::Text, Class::Null],
            Self::RawBytes => [Class::Bytes; 2],
            Self::TypedBytes => [Class::TypedBytes; 2],
        }
    }
}

impl FromStr for Protocol {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match &name.to_ascii_lowercase()[..] {
            "text" => Ok(Self::Text),
            "keyonlytext" => Ok(Self::KeyOnlyText),
            "rawbytes" => Ok(Self::RawBytes),
            "typedbytes" => Ok(Self::TypedBytes),
            _ => Err("choose text, keyonlytext, rawbytes or typedbytes"),
        }
    }
}

/// Where a step's pairs go.
pub trait Sink {
    fn put(&mut self, pair: Pair<'_>) -> Result;

    fn context(&mut self) -> &mut Context;
}

/// The error for a pair of other classes than the job said, in the properties that start with `prefix`.
#[cold]
pub fn wrong_classes(pair: Pair<'_>, prefix: &str) -> mr_api::Error {
    let [key, value] = pair.map(|datum| datum.class.name());
    let cure = format!("give -D {prefix}.key.class={key} -D {prefix}.value.class={value}");
    format!("a key or a value is not of the class that the job expects; {cure}").into()
}
