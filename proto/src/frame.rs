//! Length-prefixed messages on a blocking socket, as `worker.proto` describes.

use std::io::{self, Read, Write};

use prost::Message;

/// The largest message, on a worker's socket or over gRPC.
pub const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// A message with its length in front.
pub fn encode(message: &impl Message) -> Vec<u8> {
    let length = u32::try_from(message.encoded_len()).unwrap_or(u32::MAX);
    let mut frame = length.to_be_bytes().to_vec();
    message.encode(&mut frame).expect("a Vec grows to fit");
    frame
}

pub fn write(mut socket: impl Write, message: &impl Message) -> io::Result<()> {
    socket.write_all(&encode(message))
}

pub fn read<M: Message + Default>(mut socket: impl Read) -> io::Result<M> {
    let mut length = [0; 4];
    socket.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a message is larger than 1 GiB"));
    }
    let mut body = vec![0; length];
    socket.read_exact(&mut body)?;
    Ok(M::decode(prost::bytes::Bytes::from(body))?)
}
