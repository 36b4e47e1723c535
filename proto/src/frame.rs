//! Length-prefixed messages on a blocking socket, as `worker.proto` describes.

use std::io::{self, Read, Write};

use prost::Message;

/// The largest message, on a worker's socket or over gRPC.
pub const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// The most of a file in one frame. This much stays in a processor's cache.
pub const MAX_DATA_BYTES: usize = 256 << 10;
/// `StorageFrame.data`: field 1, with a length.
const DATA_FIELD_KEY: u8 = 1 << 3 | 2;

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

/// Writes the `StorageFrame`s that carry `data`, without first copying it into them.
pub fn write_data(mut socket: impl Write, data: &[u8]) -> io::Result<()> {
    for piece in data.chunks(MAX_DATA_BYTES) {
        let mut field = vec![DATA_FIELD_KEY];
        prost::encode_length_delimiter(piece.len(), &mut field)?;
        let length = (field.len() + piece.len()) as u32;
        socket.write_all(&[&length.to_be_bytes()[..], &field].concat())?;
        socket.write_all(piece)?;
    }
    Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::StorageFrame;
    use crate::storage_frame::Frame;

    #[test]
    fn data_of_any_size_goes_as_ordinary_frames_of_bounded_size() {
        let (data, mut written) = (vec![7; MAX_DATA_BYTES + 1], Vec::new());
        write_data(&mut written, &data).unwrap();
        let framed = |piece: &[u8]| encode(&StorageFrame::from(Frame::Data(piece.to_vec().into())));
        assert!(written == [framed(&data[1..]), framed(&data[..1])].concat());
    }
}
