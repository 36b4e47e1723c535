//! The bytes of Hadoop's common `Writable` classes.

use std::fmt::{Display, LowerExp};
use std::io::Write;
use std::str::FromStr;

use crate::{Result, Text};

const WRONG_LENGTH: &str = "a key or value has the wrong length for its class";

/// A type that stands for one of Hadoop's `Writable` classes, in a [`SequenceFile`](crate::SequenceFile).
///
/// | Type | Class |
/// |---|---|
/// | `str`, [`TextBytes`] | `Text` |
/// | `[u8]` | `BytesWritable` |
/// | `i8`, `i16`, `i32`, `i64` | `ByteWritable`, `ShortWritable`, `IntWritable`, `LongWritable` |
/// | `f32`, `f64`, `bool` | `FloatWritable`, `DoubleWritable`, `BooleanWritable` |
/// | [`VInt`], [`VLong`] | `VIntWritable`, `VLongWritable` |
/// | `()` | `NullWritable` |
pub trait Writable: 'static {
    /// The class's full name.
    const CLASS: &'static str;

    /// What a job reads and writes.
    type Item<'a>;

    /// Does what the class's `readFields` does, with all of `bytes`.
    fn read(bytes: &[u8]) -> Result<Self::Item<'_>>;

    /// Appends what the class's `write` does.
    fn write(item: &Self::Item<'_>, bytes: &mut Vec<u8>);
}

/// Hadoop's `Text`, read and written as bytes that need not be UTF-8.
pub struct TextBytes;

/// Hadoop's `VIntWritable`, read and written as an `i32`.
pub struct VInt;

/// Hadoop's `VLongWritable`, read and written as an `i64`.
pub struct VLong;

macro_rules! writable {
    ($kind:ty, $class:literal, $item:ty, |$from:ident| $read:expr, |$value:pat_param, $to:pat_param| $write:expr) => {
        impl Writable for $kind {
            const CLASS: &'static str = concat!("org.apache.hadoop.io.", $class);

            type Item<'a> = $item;

            #[inline]
            fn read($from: &[u8]) -> Result<Self::Item<'_>> {
                Ok($read.ok_or(WRONG_LENGTH)?)
            }

            #[inline]
            fn write($value: &Self::Item<'_>, $to: &mut Vec<u8>) {
                $write
            }
        }
    };
}

macro_rules! big_endian {
    ($($kind:ty: $class:literal),*) => {$(
        writable!($kind, $class, $kind, |bytes| bytes.try_into().ok().map(<$kind>::from_be_bytes),
            |number, bytes| bytes.extend(number.to_be_bytes()));
    )*};
}

big_endian!(i8: "ByteWritable", i16: "ShortWritable", i32: "IntWritable", i64: "LongWritable");
big_endian!(f32: "FloatWritable", f64: "DoubleWritable");
writable!((), "NullWritable", (), |bytes| bytes.is_empty().then_some(()), |(), _| {});
writable!(
    bool,
    "BooleanWritable",
    bool,
    |bytes| (bytes.len() == 1).then(|| bytes[0] != 0),
    |&truth, bytes| bytes.push(truth.into())
);
writable!(VLong, "VLongWritable", i64, |bytes| whole_varint(bytes), |&number, bytes| put_varint(
    number, bytes
));
writable!(
    VInt,
    "VIntWritable",
    i32,
    |bytes| whole_varint(bytes).and_then(|number| number.try_into().ok()),
    |&number, bytes| put_varint(number.into(), bytes)
);
writable!(str, "Text", &'a str, |bytes| text_bytes(bytes).map(str::from_utf8).transpose()?, |text, bytes| {
    put_sized(text.as_bytes(), bytes)
});
writable!(TextBytes, "Text", &'a [u8], |bytes| text_bytes(bytes), |text, bytes| put_sized(text, bytes));
writable!(
    [u8],
    "BytesWritable",
    &'a [u8],
    |bytes| bytes
        .split_first_chunk()
        .filter(|(length, rest)| u32::from_be_bytes(**length) as usize == rest.len())
        .map(|(_, rest)| rest),
    |content, bytes| {
        bytes.extend((content.len() as u32).to_be_bytes());
        bytes.extend_from_slice(content);
    }
);

/// A number from -112 to 127 is one byte. Otherwise that byte gives the sign and how many follow.
pub(super) fn put_varint(number: i64, bytes: &mut Vec<u8>) {
    if (-112..=127).contains(&number) {
        return bytes.push(number as u8);
    }
    let (magnitude, base) = if number < 0 { (!number, -120) } else { (number, -112) };
    let zeros = magnitude.leading_zeros() as usize / 8;
    bytes.push((base - (8 - zeros) as i8) as u8);
    bytes.extend(&magnitude.to_be_bytes()[zeros..]);
}

/// The number at the start of `bytes`, and its size.
pub(super) fn varint(bytes: &[u8]) -> Option<(i64, usize)> {
    let (size, sign) = match *bytes.first()? as i8 {
        small @ -112.. => return Some((small.into(), 1)),
        first @ -120.. => (-111 - first, 0),
        first => (-119 - first, -1),
    };
    let magnitude = bytes.get(1..size as usize)?.iter().fold(0, |high, &byte| high << 8 | i64::from(byte));
    Some((magnitude ^ sign, size as usize))
}

pub(super) fn put_sized(content: &[u8], bytes: &mut Vec<u8>) {
    put_varint(content.len() as i64, bytes);
    bytes.extend_from_slice(content);
}

fn whole_varint(bytes: &[u8]) -> Option<i64> {
    varint(bytes).filter(|&(_, size)| size == bytes.len()).map(|(number, _)| number)
}

fn text_bytes(bytes: &[u8]) -> Option<&[u8]> {
    let (length, size) = varint(bytes)?;
    Some(&bytes[size..]).filter(|text| text.len() as i64 == length)
}

/// Appends a Writable's text, given its bytes.
pub(super) type AppendText = fn(&[u8], &mut Vec<u8>) -> Result;

pub(super) fn text_of(class: &str) -> Option<AppendText> {
    fn plainly<W: for<'a> Writable<Item<'a>: Text>>(bytes: &[u8], text: &mut Vec<u8>) -> Result {
        W::read(bytes).map(|item| item.append_to(text))
    }
    let known: [(&str, AppendText); 12] = [
        (str::CLASS, plainly::<TextBytes>),
        (<[u8]>::CLASS, |bytes, text| {
            let mut bytes = <[u8] as Writable>::read(bytes)?.iter().enumerate();
            Ok(bytes
                .try_for_each(|(at, byte)| write!(text, "{}{byte:02x}", if at == 0 { "" } else { " " }))?)
        }),
        (<()>::CLASS, |_, text| Ok(text.write_all(b"(null)")?)),
        (f32::CLASS, |bytes, text| f32::read(bytes).map(|number| java_float(number).append_to(text))),
        (f64::CLASS, |bytes, text| f64::read(bytes).map(|number| java_float(number).append_to(text))),
        (bool::CLASS, plainly::<bool>),
        (i8::CLASS, plainly::<i8>),
        (i16::CLASS, plainly::<i16>),
        (i32::CLASS, plainly::<i32>),
        (i64::CLASS, plainly::<i64>),
        (VInt::CLASS, plainly::<VInt>),
        (VLong::CLASS, plainly::<VLong>),
    ];
    known.into_iter().find(|(name, _)| *name == class).map(|(_, append)| append)
}

/// A float as Java writes it: `1.0E7` and `1.0E-4`, but the numbers between them in full.
pub fn java_float<F: Copy + Display + LowerExp + FromStr + PartialEq + Into<f64>>(number: F) -> String {
    let size = number.into().abs();
    if !size.is_finite() {
        return number.to_string().replace("inf", "Infinity");
    }
    let is_plain = size == 0.0 || (1e-3..1e7).contains(&size);
    let shortest = if is_plain { format!("{number}") } else { format!("{number:e}") };
    let places = shortest.split(['.', 'e']).nth(1).filter(|_| shortest.contains('.')).map_or(1, str::len);
    // Of two shortest forms that are equally near, Java takes the even one, as rounding to a precision does.
    let rounded = if is_plain { format!("{number:.places$}") } else { format!("{number:.places$e}") };
    if rounded.parse().is_ok_and(|parsed: F| parsed == number) { rounded } else { shortest }.replace('e', "E")
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_are_written_as_java_writes_them() {
        let numbers = [0.0, -3.0, 0.25, 1e7, -1e-4, 89_999_984.0 + 1.0 / 512.0, f64::NEG_INFINITY, f64::NAN];
        let expected = ["0.0", "-3.0", "0.25", "1.0E7", "-1.0E-4", "8.999998400195312E7", "-Infinity", "NaN"];
        assert_eq!(numbers.map(super::java_float), expected);
    }
}
