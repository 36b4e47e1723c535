//! Compression: a reader and a writer for each [`Codec`].

mod hadoop_blocks;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, Read, Write};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::{GzEncoder, ZlibEncoder};
pub use mrs_proto::formats::Codec;

use crate::Result;

/// Unpacks every stream in `packed`, and fails if the last is cut short.
pub fn unpacker<'a>(codec: Codec, packed: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match codec {
        Codec::Gzip => Box::new(MultiGzDecoder::new(packed)),
        Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
        Codec::Deflate => Box::new(JoinedZlib(Some(ZlibDecoder::new(packed)))),
        Codec::Lz4 | Codec::Snappy => Box::new(hadoop_blocks::Unpacker::new(codec, packed)),
        #[cfg(feature = "zstd")]
        Codec::Zstd => Box::new(zstd::Decoder::with_buffer(packed)?),
        #[cfg(not(feature = "zstd"))]
        Codec::Zstd => return Err(no_zstd("it")),
    })
}

#[cfg(not(feature = "zstd"))]
fn no_zstd(what: &str) -> io::Error {
    io::Error::other(mrs_proto::formats::CodecError::NoZstd(what.into()))
}

struct JoinedZlib<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for JoinedZlib<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let length = stream.read(buffer)?;
            if length > 0 || buffer.is_empty() || stream.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
            self.0 = self.0.take().map(|ended| ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

/// Packs what is written to it into a buffer.
pub(crate) trait Packer: Write {
    /// The packed bytes so far, which the caller may take away.
    fn packed(&mut self) -> &mut Vec<u8>;

    /// Ends the stream, and returns the rest of it.
    fn end(self: Box<Self>) -> io::Result<Vec<u8>>;
}

macro_rules! packers {
    ($($encoder:ty),*) => {$(
        impl Packer for $encoder {
            fn packed(&mut self) -> &mut Vec<u8> {
                self.get_mut()
            }

            fn end(self: Box<Self>) -> io::Result<Vec<u8>> {
                self.finish()
            }
        }
    )*};
}

packers!(GzEncoder<Vec<u8>>, ZlibEncoder<Vec<u8>>, bzip2::write::BzEncoder<Vec<u8>>);
#[cfg(feature = "zstd")]
packers!(zstd::Encoder<'static, Vec<u8>>);

pub(crate) fn packer(codec: Codec) -> io::Result<Box<dyn Packer>> {
    Ok(match codec {
        Codec::Gzip => Box::new(GzEncoder::new(Vec::new(), flate2::Compression::default())),
        Codec::Deflate => Box::new(ZlibEncoder::new(Vec::new(), flate2::Compression::default())),
        Codec::Bzip2 => Box::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best())),
        Codec::Lz4 | Codec::Snappy => Box::new(hadoop_blocks::BlockPacker::new(codec)),
        #[cfg(feature = "zstd")]
        Codec::Zstd => {
            let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            Box::new(encoder)
        }
        #[cfg(not(feature = "zstd"))]
        Codec::Zstd => return Err(no_zstd("the output")),
    })
}

/// `bytes` as one whole stream.
pub(crate) fn pack(codec: Codec, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut packer = packer(codec)?;
    packer.write_all(bytes)?;
    Ok(packer.end()?)
}
