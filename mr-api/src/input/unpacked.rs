//! A compressed input file, whose damage must not pass for a fault of the storage.

use std::io::{self, BufReader, Read};

use super::window::READ_SIZE;
use crate::codecs::{self, Codec};
use crate::options::ENCODING;

/// The file's bytes arrived, but do not unpack or decode.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Damaged {
    #[error("it is truncated, damaged or not {0} ({1})")]
    Packing(Codec, io::Error),
    #[error("it is truncated, damaged or not {0} at byte {1}; mend it, or name its encoding with -D {name}", name = ENCODING.name())]
    Text(&'static str, u64),
}

/// Carries an error of the storage through the decoder.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct FromStorage(io::Error);

struct MapErrors<F>(Box<dyn Read>, F);

impl<F: Fn(io::Error) -> io::Error> Read for MapErrors<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(&self.1)
    }
}

pub(super) fn unpack(codec: Codec, file: Box<dyn Read>) -> io::Result<Box<dyn Read>> {
    let file = MapErrors(file, |cause| io::Error::other(FromStorage(cause)));
    let sort_out = move |error: io::Error| {
        error
            .downcast()
            .map_or_else(|cause| io::Error::other(Damaged::Packing(codec, cause)), |FromStorage(cause)| cause)
    };
    Ok(Box::new(MapErrors(codecs::unpacker(codec, BufReader::with_capacity(READ_SIZE / 2, file))?, sort_out)))
}
