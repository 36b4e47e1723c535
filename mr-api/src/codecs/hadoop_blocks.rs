//! Hadoop's framing of lz4 and snappy. A block is its unpacked length, then chunks that make it up, each
//! after its packed length. Lengths are four big-endian bytes.

use std::io::{self, BufRead, Cursor, ErrorKind, Read, Write};

use super::{Codec, Packer};

/// Packed, this still fits the 256 KiB buffer that Hadoop reads with.
const WRITTEN_CHUNK: usize = 128 << 10;
const MAX_CHUNK: usize = 64 << 20;
/// Neither codec unpacks a byte to more than this many.
const MAX_RATIO: usize = 256;
/// What starts a file from the `lz4` command, and one in snappy's own framing.
const OTHER_FRAMINGS: [usize; 2] = [0x0422_4d18, 0xff06_0000];

fn invalid(cause: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause)
}

pub(super) struct Unpacker<R> {
    codec: Codec,
    input: R,
    packed: Vec<u8>,
    chunk: Cursor<Vec<u8>>,
    left_in_block: usize,
}

impl<R: BufRead> Unpacker<R> {
    pub fn new(codec: Codec, input: R) -> Self {
        Self { codec, input, packed: Vec::new(), chunk: Cursor::default(), left_in_block: 0 }
    }

    fn read_length(&mut self) -> io::Result<usize> {
        let mut length = [0; 4];
        self.input.read_exact(&mut length).map(|()| u32::from_be_bytes(length) as usize)
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let length = self.read_length()?;
        if length > MAX_CHUNK {
            return Err(invalid("a chunk is larger than 64 MiB"));
        }
        self.packed.resize(length, 0);
        self.input.read_exact(&mut self.packed)?;
        let chunk = self.chunk.get_mut();
        chunk.resize(self.left_in_block.min(length * MAX_RATIO).min(MAX_CHUNK), 0);
        let length = match self.codec {
            Codec::Lz4 => lz4_flex::block::decompress_into(&self.packed, chunk).map_err(io::Error::other)?,
            _ => snap::raw::Decoder::new().decompress(&self.packed, chunk)?,
        };
        chunk.truncate(length);
        self.chunk.set_position(0);
        self.left_in_block -= length;
        Ok(())
    }
}

impl<R: BufRead> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() {
            if self.left_in_block > 0 {
                self.read_chunk()?;
            } else if self.input.fill_buf()?.is_empty() {
                break;
            } else {
                self.left_in_block = self.read_length()?;
                if OTHER_FRAMINGS.contains(&self.left_in_block) {
                    return Err(invalid(
                        "it is not in Hadoop's framing; unpack it with the tool that packed it",
                    ));
                }
            }
        }
        self.chunk.read(buffer)
    }
}

pub(super) struct BlockPacker {
    codec: Codec,
    packed: Vec<u8>,
    has_blocks: bool,
}

impl BlockPacker {
    pub fn new(codec: Codec) -> Self {
        Self { codec, packed: Vec::new(), has_blocks: false }
    }
}

impl Write for BlockPacker {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for block in bytes.chunks(WRITTEN_CHUNK) {
            let chunk = match self.codec {
                Codec::Lz4 => lz4_flex::block::compress(block),
                _ => snap::raw::Encoder::new().compress_vec(block)?,
            };
            self.packed
                .extend([block.len(), chunk.len()].iter().flat_map(|&length| (length as u32).to_be_bytes()));
            self.packed.extend(chunk);
            self.has_blocks = true;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Packer for BlockPacker {
    fn packed(&mut self) -> &mut Vec<u8> {
        &mut self.packed
    }

    fn end(self: Box<Self>) -> io::Result<Vec<u8>> {
        // As in Hadoop, an empty stream is one empty block.
        Ok(if self.has_blocks { self.packed } else { vec![0; 4] })
    }
}
