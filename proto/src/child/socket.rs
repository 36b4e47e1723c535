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
    unsent: BytesMut,
    unread: BytesMut,
}

impl ChildSocket {
    /// A socket, and its other end to be the child's standard input.
    pub fn pair() -> io::Result<(Self, Stdio)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let codec = LengthDelimitedCodec::builder().max_frame_length(frame::MAX_MESSAGE_BYTES).new_codec();
        let socket = Self {
            stream: UnixStream::from_std(ours)?,
            codec,
            unsent: BytesMut::new(),
            unread: BytesMut::new(),
        };
        Ok((socket, OwnedFd::from(theirs).into()))
    }

    /// The message goes out during the next [`Self::receive`].
    pub fn queue(&mut self, message: &impl Message) {
        self.unsent.extend_from_slice(&frame::encode(message));
    }

    /// The child's next message. Safe to cancel. A closed socket is an error.
    pub async fn receive<M: Message + Default>(&mut self) -> io::Result<M> {
        self.stream.write_all_buf(&mut self.unsent).await?;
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
