//! The parent's end of the socket to a driver or a worker.

use std::io;
use std::os::fd::OwnedFd;
use std::process::Stdio;

use prost::Message;
use prost::bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio_util::codec::{Decoder, LengthDelimitedCodec};

use crate::frame;

/// Exchanges the messages of `worker.proto` with a child process.
pub struct ChildSocket {
    stream: UnixStream,
    codec: LengthDelimitedCodec,
    unread: BytesMut,
}

impl ChildSocket {
    /// A socket, and its other end to be the child's standard input.
    pub fn pair() -> io::Result<(Self, Stdio)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let codec = LengthDelimitedCodec::builder().max_frame_length(frame::MAX_MESSAGE_BYTES).new_codec();
        let socket = Self { stream: UnixStream::from_std(ours)?, codec, unread: BytesMut::new() };
        Ok((socket, OwnedFd::from(theirs).into()))
    }

    pub async fn send(&mut self, message: &impl Message) -> io::Result<()> {
        self.stream.write_all(&frame::encode(message)).await
    }

    /// The child's next message. Safe to cancel. A closed socket is an error.
    pub async fn receive<M: Message + Default>(&mut self) -> io::Result<M> {
        loop {
            if let Some(body) = self.codec.decode(&mut self.unread)? {
                return Ok(M::decode(body)?);
            }
            self.unread.reserve(4096);
            if self.stream.read_buf(&mut self.unread).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
    }
}
