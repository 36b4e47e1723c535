//! Pairs as a command reads them.

use mr_api::{Result, Writable};
use serde::{Deserialize, Serialize};

use super::{Class, Datum, Pair, Protocol, typed_bytes};

#[derive(Clone, Serialize, Deserialize)]
pub struct Encoder {
    pub protocol: Protocol,
    pub separator: Vec<u8>,
    /// In text, whether a line is the value alone.
    pub omits_key: bool,
}

impl Encoder {
    #[inline(always)]
    pub fn append(&self, [key, value]: Pair<'_>, to: &mut Vec<u8>) -> Result {
        match self.protocol {
            Protocol::Text => {
                if !self.omits_key {
                    append_text(key, to)?;
                    match self.separator[..] {
                        [byte] => to.push(byte),
                        _ => to.extend_from_slice(&self.separator),
                    }
                }
                append_text(value, to)?;
                to.push(b'\n');
            }
            Protocol::KeyOnlyText => append_text(key, to).map(|()| to.push(b'\n'))?,
            Protocol::RawBytes => [key, value].into_iter().for_each(|datum| append_raw(datum, to)),
            Protocol::TypedBytes => [key, value].into_iter().for_each(|datum| typed_bytes::append(datum, to)),
        }
        Ok(())
    }
}

/// Unlike a part file, a command gets bytes as they are.
#[inline(always)]
fn append_text(datum: Datum<'_>, to: &mut Vec<u8>) -> Result {
    match datum.class {
        Class::Bytes | Class::TypedBytes => Class::Text.of(datum.bytes),
        _ => datum,
    }
    .show(to)
}

/// Other classes than those of bytes come as they write themselves, so text has two lengths before it.
fn append_raw(datum: Datum<'_>, to: &mut Vec<u8>) {
    if datum.class != Class::Text {
        return <[u8] as Writable>::write(&datum.bytes, to);
    }
    let start = to.len() + 4;
    to.resize(start, 0);
    datum.serialize(to);
    let length = (to.len() - start) as u32;
    to[start - 4..start].copy_from_slice(&length.to_be_bytes());
}
