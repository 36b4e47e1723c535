//! A range of a file as one stream. `hdfs-native` checks checksums, and moves to another replica if one fails.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;

use super::error::from_library;
use super::namenode::{NameNode, pause};
use crate::Entry;

/// How often to ask anew where the blocks are, with no byte read in between. The pauses come to 4 seconds.
const TRIES: u32 = 12;

pub(super) struct Reader {
    namenode: Arc<NameNode>,
    library: hdfs_native::Client,
    path: String,
    listed: Entry,
    /// What has not arrived yet.
    range: Range<u64>,
    packets: Option<BoxStream<'static, hdfs_native::Result<Bytes>>>,
    unread: Bytes,
}

impl Reader {
    pub fn new(
        namenode: Arc<NameNode>,
        library: hdfs_native::Client,
        path: String,
        range: Range<u64>,
        listed: Entry,
    ) -> Self {
        Self { namenode, library, path, listed, range, packets: None, unread: Bytes::new() }
    }

    /// Also waits for a NameNode, if none is active.
    pub fn check_unchanged(&self) -> io::Result<()> {
        match self.namenode.status(&self.path)? {
            Some(status) if Entry::from(&status) == self.listed => Ok(()),
            _ => Err(io::Error::new(ErrorKind::NotFound, "it changed while it was being read")),
        }
    }

    fn open(&self) -> io::Result<BoxStream<'static, hdfs_native::Result<Bytes>>> {
        let file = self.namenode.runtime.block_on(self.library.read(&self.path)).map_err(from_library)?;
        let Range { start, end } = self.range;
        // The library would panic.
        if end > file.file_length() as u64 {
            return Err(io::Error::other(
                "its last block is still open; wait for its writer, or close it with hdfs debug recoverLease",
            ));
        }
        Ok(file.read_range_stream(start as usize, (end - start) as usize).boxed())
    }

    fn try_next_packet(&mut self) -> io::Result<Bytes> {
        let mut packets = self.packets.take().map_or_else(|| self.open(), Ok)?;
        let packet = self.namenode.runtime.block_on(packets.next());
        let packet = packet.ok_or(ErrorKind::UnexpectedEof)?.map_err(from_library)?;
        self.packets = Some(packets);
        Ok(packet)
    }

    fn next_packet(&mut self) -> io::Result<Bytes> {
        let mut tries = 0;
        loop {
            let is_opening = self.packets.is_none();
            let outcome = self.try_next_packet();
            // After opening, this shows that the blocks being read are those of the listed file.
            if is_opening
                || !outcome
                    .as_ref()
                    .is_ok_and(|packet| self.range.start + (packet.len() as u64) < self.range.end)
            {
                self.check_unchanged()?;
            }
            match outcome {
                Err(cause)
                    if tries < TRIES
                        && !matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {}
                outcome => return outcome,
            }
            std::thread::sleep(pause(tries));
            tries += 1;
        }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.range.is_empty() {
            self.unread = self.next_packet()?;
            self.range.start += self.unread.len() as u64;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
