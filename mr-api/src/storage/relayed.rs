//! Files that the TaskTracker reads and writes for the task, as `worker.proto` describes.

use std::io::{self, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};

use mrs_proto::storage_frame::Frame;
use mrs_proto::storage_request::Request;
use mrs_proto::{Bytes, Empty, OutputFile, Part, StorageFrame, StorageRequest, frame};

/// How far past its range a reader asks at first, for the end of its last record. Doubles each time.
const FIRST_OVERRUN: u64 = 64 << 10;

fn connect(socket: &str, request: Request) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(socket)?)?;
    frame::write(&stream, &StorageRequest { request: Some(request) }).map(|()| stream)
}

/// The next frame, unless it is a failure.
fn receive(stream: &UnixStream) -> io::Result<Frame> {
    match frame::read::<StorageFrame>(stream)?.frame {
        Some(Frame::Failed(failure)) => Err(io::Error::other(failure)),
        frame => frame.ok_or(io::ErrorKind::InvalidData.into()),
    }
}

pub(super) struct Reader {
    socket: String,
    part: Part,
    /// The start of the next range to ask for.
    offset: u64,
    overrun: u64,
    stream: Option<UnixStream>,
    unread: Bytes,
}

impl Reader {
    pub fn new(socket: &str, part: &Part, offset: u64) -> Self {
        Self {
            socket: socket.into(),
            part: part.clone(),
            offset,
            overrun: FIRST_OVERRUN,
            stream: None,
            unread: Bytes::new(),
        }
    }

    fn ask_for_more(&mut self) -> io::Result<UnixStream> {
        let range = self.part.offset..self.part.offset + self.part.length;
        let certain = if range.contains(&self.offset) { range.end } else { self.offset };
        let end = certain.saturating_add(self.overrun).min(self.part.file_size);
        let request = Part { offset: self.offset, length: end - self.offset, ..self.part.clone() };
        (self.offset, self.overrun) = (end, self.overrun.saturating_mul(2));
        connect(&self.socket, Request::Read(request))
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match &self.stream {
                None if self.offset >= self.part.file_size => return Ok(0),
                None => self.stream = Some(self.ask_for_more()?),
                Some(stream) => match receive(stream)? {
                    Frame::Data(data) => self.unread = data,
                    _ => self.stream = None,
                },
            }
        }
        let length = self.unread.len().min(buffer.len());
        buffer[..length].copy_from_slice(&self.unread.split_to(length));
        Ok(length)
    }
}

pub(super) struct Writer(UnixStream);

impl Writer {
    pub fn create(socket: &str, name: &str) -> io::Result<Self> {
        connect(socket, Request::Create(name.into())).map(Self)
    }

    /// If the TaskTracker has hung up, it said why first.
    fn explain(&self, sent: io::Result<()>) -> io::Result<()> {
        sent.or_else(|cause| receive(&self.0).and(Err(cause)))
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.explain(frame::write_data(&self.0, bytes))
    }

    pub fn finish(self) -> io::Result<OutputFile> {
        self.explain(frame::write(&self.0, &StorageFrame::from(Frame::End(Empty {}))))?;
        match receive(&self.0)? {
            Frame::Stored(file) => Ok(file),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}
