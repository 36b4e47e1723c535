//! Keys encode to bytes that sort as the type's `Ord` does, so sorting never decodes.

use std::cmp::Reverse;

use crate::Result;

/// A type that map output can be grouped and sorted by.
///
/// `[u8]` and `str` are borrowed: a map emits a `&[u8]` or `&str`, and the reduce gets one, with no
/// allocation. Every [`KeyField`] is a key too, passed by value.
pub trait Key: 'static {
    /// What a map emits and a reduce gets.
    type Item<'a>;

    /// The key's bytes, which may be put together in `scratch`.
    fn encode<'s>(key: &'s Self::Item<'_>, scratch: &'s mut Vec<u8>) -> &'s [u8];

    /// The key that encodes to `bytes`.
    fn decode(bytes: &[u8]) -> Result<Self::Item<'_>>;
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
        T::read(&mut KeyReader { bytes: &mut bytes, flip: 0 })
            .ok_or_else(|| format!("a key is not a valid {}", std::any::type_name::<T>()).into())
    }
}

/// An owned key, or part of one: integers, `bool`, `char`, `String`, `Vec<u8>`, and any `Option`,
/// `Reverse` or tuple of them.
///
/// No field's bytes are the start of another's, so fields can follow each other and keep their order.
pub trait KeyField: Ord + Sized + 'static {
    #[doc(hidden)]
    fn write(&self, bytes: &mut Vec<u8>);

    #[doc(hidden)]
    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self>;
}

/// The unread bytes of a key.
pub struct KeyReader<'a, 'b> {
    bytes: &'a mut &'b [u8],
    /// All ones inside a `Reverse`.
    flip: u8,
}

impl KeyReader<'_, '_> {
    #[inline]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.bytes.split_first_chunk::<N>()?;
        *self.bytes = rest;
        Some(taken.map(|byte| byte ^ self.flip))
    }
}

macro_rules! integer_fields {
    ($($integer:ty),*) => {$(
        // Flipping the sign bit, which `MIN` is for signed types, puts negative numbers first.
        impl KeyField for $integer {
            #[inline]
            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&(self ^ Self::MIN).to_be_bytes());
            }

            #[inline]
            fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
                Some(Self::from_be_bytes(reader.take()?) ^ Self::MIN)
            }
        }
    )*};
}

integer_fields!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);

macro_rules! fields_stored_as {
    ($($kind:ty => $stored:ty),*) => {$(
        impl KeyField for $kind {
            #[inline]
            fn write(&self, bytes: &mut Vec<u8>) {
                (*self as $stored).write(bytes);
            }

            #[inline]
            fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
                <$stored>::read(reader)?.try_into().ok()
            }
        }
    )*};
}

fields_stored_as!(usize => u64, isize => i64, char => u32, bool => u8);

/// A string ends with 0. Inside it, 0 is written as 1 1 and 1 as 1 2.
const END: u8 = 0;
const ESCAPE: u8 = 1;

fn write_string(mut string: &[u8], bytes: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr2(END, ESCAPE, string) {
        bytes.extend_from_slice(&string[..at]);
        bytes.extend_from_slice(&[ESCAPE, string[at] + 1]);
        string = &string[at + 1..];
    }
    bytes.extend_from_slice(string);
    bytes.push(END);
}

impl KeyField for Vec<u8> {
    fn write(&self, bytes: &mut Vec<u8>) {
        write_string(self, bytes);
    }

    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        let mut string = Vec::with_capacity(memchr::memchr(END ^ reader.flip, reader.bytes)?);
        loop {
            match reader.take()? {
                [END] => return Some(string),
                [ESCAPE] => string.push(reader.take::<1>()?[0].checked_sub(1)?),
                [byte] => string.push(byte),
            }
        }
    }
}

impl KeyField for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        write_string(self.as_bytes(), bytes);
    }

    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        Self::from_utf8(Vec::read(reader)?).ok()
    }
}

impl<T: KeyField> KeyField for Option<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.is_some().write(bytes);
        if let Some(field) = self {
            field.write(bytes);
        }
    }

    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        Some(if bool::read(reader)? { Some(T::read(reader)?) } else { None })
    }
}

impl<T: KeyField> KeyField for Reverse<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        self.0.write(bytes);
        bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }

    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        T::read(&mut KeyReader { bytes: reader.bytes, flip: !reader.flip }).map(Reverse)
    }
}

macro_rules! tuple_fields {
    ($(($($field:ident $index:tt),*))*) => {$(
        #[allow(unused_variables)]
        impl<$($field: KeyField),*> KeyField for ($($field,)*) {
            #[inline]
            fn write(&self, bytes: &mut Vec<u8>) {
                $(self.$index.write(bytes);)*
            }

            #[inline]
            fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
                Some(($($field::read(reader)?,)*))
            }
        }
    )*};
}

tuple_fields!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use fastrand::Rng;

    use super::*;

    fn check<T: KeyField + Debug>(random: impl Fn(&mut Rng) -> T) {
        let mut rng = Rng::with_seed(7);
        let bytes_of = |key: &T| <T as Key>::encode(key, &mut Vec::new()).to_vec();
        for _ in 0..3000 {
            let (left, right) = (random(&mut rng), random(&mut rng));
            assert_eq!(bytes_of(&left).cmp(&bytes_of(&right)), left.cmp(&right), "{left:?} and {right:?}");
            assert_eq!(<T as Key>::decode(&bytes_of(&left)).unwrap(), left);
        }
    }

    fn bytes(rng: &mut Rng) -> Vec<u8> {
        (0..rng.usize(..4)).map(|_| [0, 1, 2, 254, 255][rng.usize(..5)]).collect()
    }

    fn string(rng: &mut Rng) -> String {
        (0..rng.usize(..4)).map(|_| ['\0', '\u{1}', 'a', 'é'][rng.usize(..4)]).collect()
    }

    #[test]
    fn bytes_sort_as_ord_does_and_decode_to_the_same_key() {
        check(|rng| rng.i64(..) >> rng.u32(..64));
        check(|rng| (rng.i8(..), rng.u128(..), rng.isize(..)));
        check(|rng| (rng.bool(), rng.char(..)));
        check(|rng| (bytes(rng), bytes(rng)));
        check(|rng| (Reverse(string(rng)), rng.u8(..)));
        check(|rng| Reverse((rng.bool().then(|| Reverse(bytes(rng))), string(rng))));
    }
}
