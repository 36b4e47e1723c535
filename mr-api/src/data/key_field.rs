//! The encoding of each type that an owned key can be made of.

use std::cmp::Reverse;

/// An owned key, or part of one: integers, floats, `bool`, `char`, `String`, `Vec<u8>`, any `Option`,
/// `Reverse`, array or tuple of them, and a type with [`#[derive(Key)]`](derive@crate::Key).
///
/// Keys sort as `Ord` has it. Floats sort by value, with `-0.0` the same key as `0.0`, and every NaN one
/// key that comes last.
#[diagnostic::on_unimplemented(note = "a struct or an enum becomes a key with `#[derive(mr_api::Key)]`")]
pub trait KeyField: Sized + 'static {
    /// Appends the field's bytes. No field's bytes are the start of another's, so fields can follow each
    /// other and keep their order. That is how to build a `[u8]` key whose order is chosen at run time:
    ///
    /// ```
    /// use std::cmp::Reverse;
    /// use mr_api::KeyField;
    ///
    /// let key = |price: f64, descending: bool| {
    ///     let mut bytes = Vec::new();
    ///     if descending { Reverse(price).write(&mut bytes) } else { price.write(&mut bytes) }
    ///     bytes
    /// };
    /// assert!(key(-1.5, false) < key(10.0, false));
    /// assert!(key(-1.5, true) > key(10.0, true));
    /// ```
    fn write(&self, bytes: &mut Vec<u8>);

    #[doc(hidden)]
    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self>;

    /// Like `read`, without allocating.
    #[doc(hidden)]
    #[inline]
    fn skip(reader: &mut KeyReader<'_, '_>) -> Option<()> {
        Self::read(reader).map(drop)
    }
}

/// The unread bytes of a key.
#[doc(hidden)]
pub struct KeyReader<'a, 'b> {
    bytes: &'a mut &'b [u8],
    /// All ones inside a `Reverse`.
    flip: u8,
}

impl<'a, 'b> KeyReader<'a, 'b> {
    #[inline]
    pub(super) fn new(bytes: &'a mut &'b [u8]) -> Self {
        Self { bytes, flip: 0 }
    }

    #[inline]
    fn reversed(&mut self) -> KeyReader<'_, 'b> {
        KeyReader { bytes: self.bytes, flip: !self.flip }
    }

    /// A string as it was written, less its end.
    #[inline]
    fn take_string(&mut self) -> Option<&'b [u8]> {
        let (string, rest) = self.bytes.split_at(memchr::memchr(END ^ self.flip, self.bytes)?);
        *self.bytes = &rest[1..];
        Some(string)
    }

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

macro_rules! float_fields {
    ($($float:ty => $bits:ty),*) => {$(
        // Among positive numbers the bits sort as they are, and among negative ones backwards.
        impl KeyField for $float {
            #[inline]
            fn write(&self, bytes: &mut Vec<u8>) {
                let bits = if self.is_nan() { <$bits>::MAX } else { (self + 0.0).to_bits() as $bits };
                (if bits < 0 { bits ^ <$bits>::MAX } else { bits }).write(bytes);
            }

            #[inline]
            fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
                let bits = <$bits>::read(reader)?;
                Some(Self::from_bits((if bits < 0 { bits ^ <$bits>::MAX } else { bits }) as _))
            }
        }
    )*};
}

float_fields!(f32 => i32, f64 => i64);

/// A string ends with 0. Inside it, 0 is written as 1 1 and 1 as 1 2.
const END: u8 = 0;
const ESCAPE: u8 = 1;

#[inline]
fn write_string(string: &[u8], bytes: &mut Vec<u8>) {
    if needs_escapes(string) {
        for &byte in string {
            if byte > ESCAPE { bytes.push(byte) } else { bytes.extend([ESCAPE, byte + 1]) }
        }
    } else {
        bytes.extend_from_slice(string);
    }
    bytes.push(END);
}

/// Has no early exit, so that it compiles to vector instructions.
#[inline]
fn needs_escapes(string: &[u8]) -> bool {
    string.iter().fold(false, |found, &byte| found | (byte <= ESCAPE))
}

impl KeyField for Vec<u8> {
    #[inline]
    fn write(&self, bytes: &mut Vec<u8>) {
        write_string(self, bytes);
    }

    #[inline]
    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        let mut string: Self = reader.take_string()?.iter().map(|byte| byte ^ reader.flip).collect();
        if needs_escapes(&string) {
            let mut written = std::mem::take(&mut string).into_iter();
            while let Some(byte) = written.next() {
                string.push(if byte == ESCAPE { written.next()?.checked_sub(1)? } else { byte });
            }
        }
        Some(string)
    }

    #[inline]
    fn skip(reader: &mut KeyReader<'_, '_>) -> Option<()> {
        reader.take_string().map(drop)
    }
}

impl KeyField for String {
    #[inline]
    fn write(&self, bytes: &mut Vec<u8>) {
        write_string(self.as_bytes(), bytes);
    }

    #[inline]
    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        Self::from_utf8(Vec::read(reader)?).ok()
    }

    #[inline]
    fn skip(reader: &mut KeyReader<'_, '_>) -> Option<()> {
        Vec::skip(reader)
    }
}

impl<T: KeyField, const N: usize> KeyField for [T; N] {
    #[inline]
    fn write(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|field| field.write(bytes));
    }

    #[inline]
    fn read(reader: &mut KeyReader<'_, '_>) -> Option<Self> {
        let fields: [Option<T>; N] = std::array::from_fn(|_| T::read(reader));
        fields.iter().all(Option::is_some).then(|| fields.map(|field| field.expect("all were read")))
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
        T::read(&mut reader.reversed()).map(Reverse)
    }

    fn skip(reader: &mut KeyReader<'_, '_>) -> Option<()> {
        T::skip(&mut reader.reversed())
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

            #[inline]
            fn skip(reader: &mut KeyReader<'_, '_>) -> Option<()> {
                $($field::skip(reader)?;)*
                Some(())
            }
        }
    )*};
}

tuple_fields!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));
