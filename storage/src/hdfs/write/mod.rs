//! New files. Each has a thread that feeds its DataNodes, and keeps them and its lease alive while the
//! caller has nothing to write.

mod blocks;
mod library;
mod pipeline;

use std::io::{self, ErrorKind, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use blocks::OpenFile;
use mrs_proto::FileLayout;

use super::Hdfs;
use super::error::invalid;
use crate::NewFile;

/// Four times Hadoop's, which spares each DataNode most of its acknowledgements.
const PACKET_BYTES: usize = 256 << 10;
const QUEUED_PACKETS: usize = 4;

pub(super) fn create(hdfs: &Hdfs, path: String, asked: FileLayout) -> io::Result<Box<dyn NewFile>> {
    let (settings, defaults) = (&hdfs.namenode.settings, hdfs.defaults()?);
    let block_size = [asked.block_size, settings.layout.block_size].into_iter().find(|&size| size > 0);
    let replication = [asked.replication, settings.layout.replication].into_iter().find(|&count| count > 0);
    let layout = FileLayout {
        block_size: block_size.unwrap_or(defaults.block_size),
        replication: replication.unwrap_or(defaults.replication),
    };
    let chunk = defaults.bytes_per_checksum.max(1);
    if !layout.block_size.is_multiple_of(chunk.into()) || layout.block_size > i64::MAX as u64 {
        return Err(invalid(format!("dfs.blocksize must be a multiple of {chunk}, such as 128m")));
    }
    if layout.replication > i16::MAX as u32 {
        return Err(invalid(format!("dfs.replication cannot be {}", layout.replication)));
    }
    let needs_sasl =
        defaults.encrypts_transfers() || settings.hadoop.get("dfs.data.transfer.protection").is_some();
    let file = OpenFile::create(hdfs.namenode.clone(), path.clone(), layout, chunk)?;
    // Only the NameNode's answer tells of erasure coding, which any folder above may ask for.
    if needs_sasl || file.is_erasure_coded() {
        crate::FileSystem::remove(hdfs, path.as_ref())?;
        return library::create(hdfs, &path, layout, file.is_erasure_coded());
    }
    let (queue, orders) = sync_channel(QUEUED_PACKETS);
    let heartbeat = settings.datanode_timeout.min(Duration::from_secs(60)) / 3;
    let thread = std::thread::Builder::new().spawn(move || feed(file, &orders, heartbeat))?;
    Ok(Box::new(Writer {
        packet: Vec::new(),
        packet_size: PACKET_BYTES.next_multiple_of(chunk as usize),
        block_size: layout.block_size,
        queued: 0,
        queue,
        thread: Some(thread),
    }))
}

enum Order {
    /// Lies within one block, and is whole checksum chunks unless it ends the file.
    Append(Vec<u8>),
    Finish,
}

/// Ends without closing the file if its writer is dropped.
fn feed(mut file: OpenFile, orders: &Receiver<Order>, heartbeat: Duration) -> io::Result<()> {
    loop {
        match orders.recv_timeout(heartbeat) {
            Ok(Order::Append(data)) => file.append(data)?,
            Ok(Order::Finish) => return file.finish(),
            Err(RecvTimeoutError::Timeout) => file.keep_alive()?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        file.renew_lease_if_due();
    }
}

struct Writer {
    packet: Vec<u8>,
    packet_size: usize,
    block_size: u64,
    /// The file's length before `packet`.
    queued: u64,
    queue: SyncSender<Order>,
    thread: Option<JoinHandle<io::Result<()>>>,
}

impl Writer {
    fn send(&mut self, order: Order) -> io::Result<()> {
        self.queue.send(order).or_else(|_| self.outcome())
    }

    fn send_packet(&mut self) -> io::Result<()> {
        let packet = std::mem::take(&mut self.packet);
        self.queued += packet.len() as u64;
        self.send(Order::Append(packet))
    }

    fn outcome(&mut self) -> io::Result<()> {
        let outcome = self.thread.take().and_then(|thread| thread.join().ok());
        outcome.unwrap_or_else(|| Err(io::Error::new(ErrorKind::BrokenPipe, "an earlier write failed")))
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let full = (self.block_size - self.queued % self.block_size).min(self.packet_size as u64) as usize;
        let room = full - self.packet.len();
        let length = bytes.len().min(room);
        self.packet.reserve_exact(room);
        self.packet.extend_from_slice(&bytes[..length]);
        if length == room {
            self.send_packet()?;
        }
        Ok(length)
    }

    /// Nothing counts until the file is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<Vec<u8>> {
        if !self.packet.is_empty() {
            self.send_packet()?;
        }
        self.send(Order::Finish)?;
        self.outcome().map(|()| Vec::new())
    }
}
