//! Writing through `hdfs-native`, which has what our own pipeline lacks: erasure coding, and SASL to DataNodes.

use std::io::{self, ErrorKind, Write};

use bytes::Bytes;
use hdfs_native::file::FileWriter;
use hdfs_native::{HdfsError, WriteOptions};
use mrs_proto::FileLayout;
use tokio::runtime::Handle;

use crate::NewFile;
use crate::hdfs::Hdfs;
use crate::hdfs::error::from_library;

struct Writer {
    runtime: Handle,
    /// None after a failure, from which the library cannot go on.
    file: Option<FileWriter>,
    block_size: u64,
    written: u64,
    can_sync: bool,
}

pub(super) fn create(
    hdfs: &Hdfs,
    path: &str,
    layout: FileLayout,
    is_erasure_coded: bool,
) -> io::Result<Box<dyn NewFile>> {
    let options = WriteOptions::default()
        .block_size(layout.block_size)
        .replication(layout.replication)
        .create_parent(false);
    let runtime = hdfs.namenode.runtime.clone();
    let file = runtime.block_on(hdfs.library.create(path, options)).map_err(from_library)?;
    Ok(Box::new(Writer {
        runtime,
        file: Some(file),
        block_size: layout.block_size,
        written: 0,
        can_sync: !is_erasure_coded,
    }))
}

impl Writer {
    /// Runs as a task, since the library's recovery can panic.
    fn step(&mut self, data: Bytes, sync: bool, close: bool) -> io::Result<()> {
        let mut file = self.file.take().ok_or(ErrorKind::BrokenPipe)?;
        let sync = sync && self.can_sync;
        let task = self.runtime.spawn(async move {
            file.write_bytes(data).await?;
            if sync {
                file.hsync().await?;
            }
            if close {
                file.close().await?;
            }
            Ok::<_, HdfsError>(file)
        });
        self.file = Some(self.runtime.block_on(task)?.map_err(from_library)?);
        Ok(())
    }
}

impl Write for Writer {
    /// A sync covers only the open block, so each is synced as it fills.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.block_size - self.written % self.block_size;
        let length = room.min(bytes.len() as u64);
        self.written += length;
        self.step(Bytes::copy_from_slice(&bytes[..length as usize]), length == room, false)?;
        Ok(length as usize)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<Vec<u8>> {
        self.step(Bytes::new(), !self.written.is_multiple_of(self.block_size), true).map(|()| Vec::new())
    }
}
