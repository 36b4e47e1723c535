//! Values: serde types through bincode, or raw bytes.

use std::marker::PhantomData;

use bincode::config::{Configuration, Limit, LittleEndian, Varint};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::lending::Lending;
use crate::Result;

/// A type that a map can emit beside a key.
///
/// Any type with serde's `Serialize` and `Deserialize` is one, passed by value. Its encoding does not
/// describe itself, so it cannot use `flatten`, `untagged`, `tag` or `skip_serializing_if`.
/// `[u8]` and `str` are borrowed and stay as they are.
pub trait Value: 'static {
    /// What a map emits and a reduce gets.
    type Item<'a>;

    /// What a combiner holds. Borrowed values cannot be combined, and hold nothing.
    #[doc(hidden)]
    type Owned;

    #[doc(hidden)]
    fn into_owned(value: Self::Item<'_>) -> Self::Owned;

    /// The value's bytes, which may be put together in `scratch`.
    fn encode<'s>(value: &'s Self::Item<'_>, scratch: &'s mut Vec<u8>) -> Result<&'s [u8]>;

    /// The value that encodes to `bytes`.
    fn decode(bytes: &[u8]) -> Result<Self::Item<'_>>;

    /// The names of the fields and variants in the type, which its encoding leaves out.
    #[doc(hidden)]
    fn field_names() -> Vec<&'static [&'static str]> {
        Vec::new()
    }

    /// Whether records are grouped by only the start of their key, and the rest belongs to the value.
    #[doc(hidden)]
    const STARTS_IN_KEY: bool = false;

    #[doc(hidden)]
    #[inline(always)]
    fn decode_parts<'a>(_rest_of_key: &[u8], value: &'a [u8]) -> Result<Self::Item<'a>> {
        Self::decode(value)
    }
}

/// Without a limit, a wrong length would be allocated as given.
const BINCODE: Configuration<LittleEndian, Varint, Limit<{ 1 << 30 }>> =
    bincode::config::standard().with_limit();

impl<T: Serialize + DeserializeOwned + 'static> Value for T {
    type Item<'a> = T;
    type Owned = T;

    fn field_names() -> Vec<&'static [&'static str]> {
        super::field_names::of::<T>()
    }

    #[inline(always)]
    fn into_owned(value: T) -> T {
        value
    }

    #[inline]
    fn encode<'s>(value: &'s T, scratch: &'s mut Vec<u8>) -> Result<&'s [u8]> {
        scratch.clear();
        bincode::serde::encode_into_writer(value, Appending(scratch), BINCODE).map_err(unfit::<T>)?;
        Ok(scratch)
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<T> {
        match bincode::serde::seed_decode_from_slice(Lending(PhantomData), bytes, BINCODE) {
            Ok((value, length)) if length == bytes.len() => Ok(value),
            Ok(_) => Err(unfit::<T>("bytes are left over")),
            Err(error) => Err(unfit::<T>(error)),
        }
    }
}

/// Unlike `io::Write`, lets the compiler see that it cannot fail.
struct Appending<'a>(&'a mut Vec<u8>);

impl bincode::enc::write::Writer for Appending<'_> {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) -> std::result::Result<(), bincode::error::EncodeError> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }
}

#[cold]
fn unfit<T>(cause: impl std::fmt::Display) -> crate::Error {
    let kind = std::any::type_name::<T>();
    format!("a {kind} does not survive encoding ({cause}); values cannot use serde's flatten, untagged, tag or skip_serializing_if").into()
}

macro_rules! raw_values {
    ($($raw:ty),*) => {$(
        impl Value for $raw {
            type Item<'a> = &'a $raw;
            type Owned = ();

            fn into_owned(_: &$raw) {}

            #[inline(always)]
            fn encode<'s>(value: &'s &$raw, _: &'s mut Vec<u8>) -> Result<&'s [u8]> {
                Ok(value.as_ref())
            }

            #[inline(always)]
            fn decode(bytes: &[u8]) -> Result<&$raw> {
                <$raw as crate::Key>::decode(bytes)
            }
        }
    )*};
}

raw_values!([u8], str);

/// Borrowed bytes or text with a one-byte tag, emitted as `(tag, value)`: `Tagged<[u8]>` or `Tagged<str>`.
/// A join uses it to tell its inputs apart without owning the rows.
pub struct Tagged<V: ?Sized>(PhantomData<V>);

impl<V> Value for Tagged<V>
where
    V: ?Sized + AsRef<[u8]> + for<'a> Value<Item<'a> = &'a V>,
{
    type Item<'a> = (u8, &'a V);
    type Owned = ();

    fn into_owned(_: (u8, &V)) {}

    #[inline(always)]
    fn encode<'s>((tag, value): &'s (u8, &V), scratch: &'s mut Vec<u8>) -> Result<&'s [u8]> {
        scratch.clear();
        scratch.push(*tag);
        scratch.extend_from_slice(value.as_ref());
        Ok(scratch)
    }

    #[inline(always)]
    fn decode(bytes: &[u8]) -> Result<(u8, &V)> {
        let (&tag, value) = bytes.split_first().ok_or("a tagged value has no tag")?;
        Ok((tag, V::decode(value)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_survive_at_any_depth() {
        #[derive(Serialize, serde::Deserialize, Debug, PartialEq)]
        enum Tree {
            Unit,
            Name(Name),
            Pair(String, Option<String>),
            Inner { children: std::collections::BTreeMap<String, Vec<Tree>>, address: std::net::IpAddr },
        }
        #[derive(Serialize, serde::Deserialize, Debug, PartialEq)]
        struct Name(String);
        let leaves = vec![
            Tree::Unit,
            Tree::Name(Name("é".into())),
            Tree::Pair("a".into(), Some("".into())),
            Tree::Pair("".into(), None),
        ];
        let tree = Tree::Inner { children: [("key".into(), leaves)].into(), address: [127, 0, 0, 1].into() };
        assert_eq!(Tree::decode(Tree::encode(&tree, &mut Vec::new()).unwrap()).unwrap(), tree);
    }

    #[test]
    fn a_type_that_bincode_would_misread_is_an_error_with_a_cure() {
        #[derive(Serialize, serde::Deserialize, Debug)]
        struct Sparse {
            #[serde(skip_serializing_if = "Option::is_none")]
            note: Option<u8>,
        }
        let bytes = Sparse::encode(&Sparse { note: None }, &mut Vec::new()).unwrap().to_vec();
        assert!(Sparse::decode(&bytes).unwrap_err().to_string().contains("skip_serializing_if"));
    }
}
