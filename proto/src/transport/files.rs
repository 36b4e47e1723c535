//! Files as streams of chunks.

use std::io;

use tokio::fs::File;
use tokio_stream::{Stream, StreamExt};
use tokio_util::io::ReaderStream;

use crate::FileChunk;

pub fn file_chunks(file: File) -> impl Stream<Item = io::Result<FileChunk>> {
    ReaderStream::with_capacity(file, 512 << 10).map(|chunk| chunk.map(|data| FileChunk { data }))
}

/// Whether `text` is a BLAKE3 hash in hex, and so safe as a file's name.
pub fn is_file_hash(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
