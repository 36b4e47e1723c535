//! What the planner and the workers must agree on about files: their codecs, and the formats' properties.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

/// Whether to compress the output.
pub const COMPRESS: &[&str] = &["mapreduce.output.fileoutputformat.compress", "mapred.output.compress"];
/// The output's [`Codec`].
pub const CODEC: &[&str] =
    &["mapreduce.output.fileoutputformat.compress.codec", "mapred.output.compression.codec"];
/// What a SequenceFile compresses.
pub const COMPRESSION_TYPE: &[&str] =
    &["mapreduce.output.fileoutputformat.compress.type", "mapred.output.compression.type"];
/// What ends the key in a line of input.
pub const KEY_SEPARATOR: &[&str] =
    &["mapreduce.input.keyvaluelinerecordreader.key.value.separator", "key.value.separator.in.input.line"];
/// What ends the key in a line of output.
pub const OUTPUT_SEPARATOR: &[&str] =
    &["mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator"];
/// How many lines each map gets.
pub const LINES_PER_MAP: &[&str] =
    &["mapreduce.input.lineinputformat.linespermap", "mapred.line.input.format.linespermap"];

/// The byte order marks of UTF-16. Text that starts with one cannot be cut.
pub const UTF16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// Reading these as they are would give a wrong answer without any error.
const UNKNOWN_SUFFIXES: &[&str] = &[
    "7z",
    "bgz",
    "br",
    "lzma",
    "lzo",
    "lzo_deflate",
    "rar",
    "tar",
    "tbz",
    "tbz2",
    "tgz",
    "txz",
    "tzst",
    "xz",
    "z",
    "zip",
];

/// A line belongs to the range that holds the byte before it, so each cut is one byte ahead of a line.
/// Gives up after `limit` cuts.
pub fn line_cuts(text: impl Read, lines_per_map: u64, limit: u64) -> io::Result<Vec<u64>> {
    let (mut cuts, mut lines, mut previous) = (Vec::new(), 0, 0);
    for (offset, byte) in (0u64..).zip(BufReader::with_capacity(256 << 10, text).bytes()) {
        let byte = byte?;
        if previous == b'\n' || (previous == b'\r' && byte != b'\n') {
            lines += 1;
            // Only the first range may start at 0, so an empty first line shares its map.
            cuts.extend((lines % lines_per_map == 0 && offset > 1).then(|| offset - 1));
            if cuts.len() as u64 > limit {
                break;
            }
        }
        previous = byte;
    }
    Ok(cuts)
}

/// A way to compress a file. It parses from its name, its suffix or the name of Hadoop's class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// `.gz`
    Gzip,
    /// `.bz2`
    Bzip2,
    /// `.zst`
    Zstd,
    /// `.lz4`, in Hadoop's framing.
    Lz4,
    /// `.snappy`, in Hadoop's framing.
    Snappy,
    /// `.deflate`: a zlib stream, and Hadoop's default.
    Deflate,
}

/// A codec that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    #[error(
        "the input {} is packed or compressed in a way that mrs cannot read; unpack it, or use one of {names}",
        .0.display(), names = Codec::names()
    )]
    UnknownSuffix(PathBuf),
    #[error("the codec {0} is unknown; mrs has {names}", names = Codec::names())]
    UnknownName(String),
    #[error("{0} needs zstd, which the job was built without; turn on the feature \"zstd\" of mr-api")]
    NoZstd(String),
}

impl Codec {
    /// Every codec.
    pub const ALL: [Self; 6] = [Self::Gzip, Self::Bzip2, Self::Zstd, Self::Lz4, Self::Snappy, Self::Deflate];

    fn spellings(self) -> [&'static str; 3] {
        match self {
            Self::Gzip => ["gzip", "gz", "org.apache.hadoop.io.compress.GzipCodec"],
            Self::Bzip2 => ["bzip2", "bz2", "org.apache.hadoop.io.compress.BZip2Codec"],
            Self::Zstd => ["zstd", "zst", "org.apache.hadoop.io.compress.ZStandardCodec"],
            Self::Lz4 => ["lz4", "lz4", "org.apache.hadoop.io.compress.Lz4Codec"],
            Self::Snappy => ["snappy", "snappy", "org.apache.hadoop.io.compress.SnappyCodec"],
            Self::Deflate => ["deflate", "deflate", "org.apache.hadoop.io.compress.DefaultCodec"],
        }
    }

    fn names() -> String {
        Self::ALL.map(|codec| codec.spellings()[0]).join(", ")
    }

    /// What ends the name of such a file, after the dot.
    pub fn suffix(self) -> &'static str {
        self.spellings()[1]
    }

    /// The name of Hadoop's class.
    pub fn hadoop_class(self) -> &'static str {
        self.spellings()[2]
    }

    /// The codec that a file's suffix names, in any case.
    pub fn of_file(path: &Path) -> Result<Option<Self>, CodecError> {
        let Some(suffix) = path.extension() else { return Ok(None) };
        let is_suffix = |known: &&str| suffix.eq_ignore_ascii_case(known);
        let codec = Self::ALL.into_iter().find(|codec| codec.spellings()[..2].iter().any(is_suffix));
        let inner = path.file_stem().and_then(|stem| Path::new(stem).extension());
        if UNKNOWN_SUFFIXES.iter().any(is_suffix)
            || codec.is_some() && inner.is_some_and(|inner| inner.eq_ignore_ascii_case("tar"))
        {
            return Err(CodecError::UnknownSuffix(path.into()));
        }
        Ok(codec)
    }
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.spellings()[0])
    }
}

impl std::str::FromStr for Codec {
    type Err = CodecError;

    fn from_str(name: &str) -> Result<Self, CodecError> {
        let name = name.trim();
        let is_named = |codec: &Self| codec.spellings().iter().any(|known| name.eq_ignore_ascii_case(known));
        let alias = (name == "org.apache.hadoop.io.compress.DeflateCodec").then_some(Self::Deflate);
        Self::ALL.into_iter().find(is_named).or(alias).ok_or_else(|| CodecError::UnknownName(name.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn archives_are_not_taken_for_text() {
        for name in ["x.tar", "x.tar.gz", "x.TAR.zst", "x.Z", "x.tbz2", "x.bgz"] {
            assert!(Codec::of_file(name.as_ref()).is_err(), "{name}");
        }
        assert_eq!(Codec::of_file("tar.gz".as_ref()).unwrap(), Some(Codec::Gzip));
        assert_eq!(Codec::of_file("x.tar.log".as_ref()).unwrap(), None);
    }
}
