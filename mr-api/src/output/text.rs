//! What can be written as a line of text.

use std::io::Write;

/// Something that [`Output::write`](crate::Output::write) takes: bytes, strings, numbers, `format_args!`
/// and tuples of them.
pub trait Text {
    /// Appends the text to `line`.
    fn append_to(&self, line: &mut Vec<u8>);
}

impl<T: Text + ?Sized> Text for &T {
    #[inline(always)]
    fn append_to(&self, line: &mut Vec<u8>) {
        (**self).append_to(line);
    }
}

macro_rules! text {
    ($($kind:ty),* => |$this:ident, $line:ident| $append:expr) => {$(
        impl Text for $kind {
            #[inline(always)]
            fn append_to(&self, $line: &mut Vec<u8>) {
                let $this = self;
                $append;
            }
        }
    )*};
}

text!([u8], Vec<u8>, str, String => |bytes, line| line.extend_from_slice(bytes.as_ref()));
text!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
    => |number, line| line.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes()));
text!(f32, f64, bool, char, std::fmt::Arguments<'_>
    => |value, line| write!(line, "{value}").expect("a Vec grows to fit"));

macro_rules! tab_separated {
    ($(($($field:ident $index:tt),*))*) => {$(
        impl<First: Text, $($field: Text),*> Text for (First, $($field),*) {
            #[inline(always)]
            fn append_to(&self, line: &mut Vec<u8>) {
                self.0.append_to(line);
                $(
                    line.push(b'\t');
                    self.$index.append_to(line);
                )*
            }
        }
    )*};
}

tab_separated!((B 1) (B 1, C 2) (B 1, C 2, D 3) (B 1, C 2, D 3, E 4) (B 1, C 2, D 3, E 4, F 5));
