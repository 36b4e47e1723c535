//! Keys encode to bytes that sort as the type's `Ord` does, so sorting never decodes.

use crate::{KeyField, KeyReader, Result};

/// A type that map output can be grouped and sorted by.
///
/// `[u8]` and `str` are borrowed: a map emits a `&[u8]` or `&str`, and the reduce gets one, with no
/// allocation. Every [`KeyField`] is a key too, passed by value.
#[diagnostic::on_unimplemented(note = "a struct or an enum becomes a key with `#[derive(mr_api::Key)]`")]
pub trait Key: 'static {
    /// What a map emits and a reduce gets.
    type Item<'a>;

    /// The key's bytes, which may be put together in `scratch`.
    fn encode<'s>(key: &'s Self::Item<'_>, scratch: &'s mut Vec<u8>) -> &'s [u8];

    /// The key that encodes to `bytes`.
    fn decode(bytes: &[u8]) -> Result<Self::Item<'_>>;

    /// The length of the key that `bytes` start with.
    #[doc(hidden)]
    fn leading_length(bytes: &[u8]) -> usize {
        bytes.len()
    }
}

impl Key for [u8] {
    type Item<'a> = &'a [u8];

    #[inline(always)]
    fn encode<'s>(key: &'s &[u8], _: &'s mut Vec<u8>) -> &'s [u8] {
        key
    }

    #[inline(always)]
    fn decode(bytes: &[u8]) -> Result<&[u8]> {
        Ok(bytes)
    }
}

impl Key for str {
    type Item<'a> = &'a str;

    #[inline(always)]
    fn encode<'s>(key: &'s &str, _: &'s mut Vec<u8>) -> &'s [u8] {
        key.as_bytes()
    }

    #[inline(always)]
    fn decode(bytes: &[u8]) -> Result<&str> {
        Ok(str::from_utf8(bytes)?)
    }
}

impl<T: KeyField> Key for T {
    type Item<'a> = T;

    #[inline]
    fn encode<'s>(key: &'s T, scratch: &'s mut Vec<u8>) -> &'s [u8] {
        scratch.clear();
        key.write(scratch);
        scratch
    }

    #[inline]
    fn decode(mut bytes: &[u8]) -> Result<T> {
        T::read(&mut KeyReader::new(&mut bytes))
            .ok_or_else(|| format!("a key is not a valid {}", std::any::type_name::<T>()).into())
    }

    #[inline]
    fn leading_length(bytes: &[u8]) -> usize {
        let mut rest = bytes;
        T::skip(&mut KeyReader::new(&mut rest));
        bytes.len() - rest.len()
    }
}
