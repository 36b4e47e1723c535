//! Typed bytes: each object is a code for its type, then its content, which may hold other objects.

use mr_api::{Result, Text, Writable};

use super::datum::show_hex;
use super::{Class, Datum, as_java_string};

const BYTES: u8 = 0;
const BYTE: u8 = 1;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
/// The first of the codes that are left to applications, which Hadoop uses for any other `Writable`.
const WRITABLE: u8 = 50;
const LAST_OF_APPLICATIONS: u8 = 200;
const END_OF_LIST: u8 = 255;
/// Each type that is one of Hadoop's classes, with its code and its size.
const FIXED: [(Class, u8, usize); 5] = [
    (Class::Boolean, 2, 1),
    (Class::Int, 3, 4),
    (Class::Long, 4, 8),
    (Class::Float, 5, 4),
    (Class::Double, 6, 8),
];
const MAX_DEPTH: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum TypedBytesError {
    #[error("typed bytes end in the middle of an object")]
    Unfinished,
    #[error("{0} is not the code of a type in typed bytes")]
    UnknownCode(u8),
    #[error("typed bytes are nested deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
}

pub fn append(datum: Datum<'_>, to: &mut Vec<u8>) {
    let mut sized = |code: u8, content: &[u8]| {
        to.push(code);
        <[u8] as Writable>::write(&content, to);
    };
    match datum.class {
        Class::Text => sized(STRING, as_java_string(datum.bytes).as_bytes()),
        Class::Bytes => sized(BYTES, datum.bytes),
        Class::Null => {
            let name = Class::Null.name();
            sized(WRITABLE, &[&(name.len() as u32).to_be_bytes(), name.as_bytes()].concat());
        }
        class => {
            to.extend(FIXED.iter().find(|fixed| fixed.0 == class).map(|fixed| fixed.1));
            to.extend_from_slice(datum.bytes);
        }
    }
}

/// The size of the object that `bytes` start with.
pub fn measure(bytes: &[u8]) -> std::result::Result<usize, TypedBytesError> {
    let mut walk = Walk { rest: bytes, text: None };
    walk.object(0).map(|()| bytes.len() - walk.rest.len())
}

/// Appends what Java's `toString` gives for the object.
pub fn show(object: &[u8], to: &mut Vec<u8>) -> Result {
    Ok(Walk { rest: object, text: Some(to) }.object(0)?)
}

/// Passes over objects, and shows them if it has somewhere to.
struct Walk<'a> {
    rest: &'a [u8],
    text: Option<&'a mut Vec<u8>>,
}

type Step<T = ()> = std::result::Result<T, TypedBytesError>;

impl<'a> Walk<'a> {
    fn object(&mut self, depth: usize) -> Step {
        if depth > MAX_DEPTH {
            return Err(TypedBytesError::TooDeep);
        }
        match self.take(1)?[0] {
            BYTE => self.take(1).map(|byte| self.say(byte[0] as i8))?,
            STRING => self.take_sized().map(|string| self.say(string))?,
            BYTES | WRITABLE..=LAST_OF_APPLICATIONS => {
                let bytes = self.take_sized()?;
                self.render(|text| show_hex(bytes, "", text));
            }
            code @ (VECTOR | LIST | MAP) => self.collection(code, depth + 1)?,
            code => {
                let fixed = FIXED.iter().find(|fixed| fixed.1 == code);
                let &(class, _, size) = fixed.ok_or(TypedBytesError::UnknownCode(code))?;
                let datum = class.of(self.take(size)?);
                self.render(|text| datum.show(text));
            }
        }
        Ok(())
    }

    fn collection(&mut self, code: u8, depth: usize) -> Step {
        let count = if code == LIST { usize::MAX } else { self.take_count()? };
        self.say(if code == MAP { "{" } else { "[" });
        for index in 0..count {
            if code == LIST && self.rest.first() == Some(&END_OF_LIST) {
                self.take(1)?;
                break;
            }
            self.say(if index == 0 { "" } else { ", " });
            self.object(depth)?;
            if code == MAP {
                self.say("=");
                self.object(depth)?;
            }
        }
        self.say(if code == MAP { "}" } else { "]" });
        Ok(())
    }

    fn take(&mut self, size: usize) -> Step<&'a [u8]> {
        self.rest.split_off(..size).ok_or(TypedBytesError::Unfinished)
    }

    fn take_count(&mut self) -> Step<usize> {
        Ok(self.take(4)?.iter().fold(0, |count, &byte| count << 8 | usize::from(byte)))
    }

    fn take_sized(&mut self) -> Step<&'a [u8]> {
        self.take_count().and_then(|size| self.take(size))
    }

    fn say(&mut self, text: impl Text) {
        if let Some(to) = &mut self.text {
            text.append_to(to);
        }
    }

    fn render(&mut self, show: impl FnOnce(&mut Vec<u8>) -> Result) {
        if let Some(to) = &mut self.text {
            show(to).expect("the content has its type's size");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_objects_are_measured_and_shown() {
        let object = b"\x09\x03\0\0\0\x07\x0a\0\0\0\x01\x07\0\0\0\x01k\x02\x01\x00\0\0\0\x02\x0a\xff\xff";
        assert_eq!(measure(&[&object[..], b"more"].concat()).unwrap(), object.len());
        assert!(
            (0..object.len()).all(|end| matches!(measure(&object[..end]), Err(TypedBytesError::Unfinished)))
        );
        let mut text = Vec::new();
        show(object, &mut text).unwrap();
        assert_eq!(text, b"[7, {k=true}, 0aff]");
        assert!(matches!(measure(&[LIST; 1000]), Err(TypedBytesError::TooDeep)));
    }
}
