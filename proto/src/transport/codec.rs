//! Protobuf on gRPC streams, with buffers that start small.

use std::marker::PhantomData;

use prost::Message;
use tonic::codec::{BufferSettings, Codec};
use tonic_prost::{ProstCodec, ProstDecoder, ProstEncoder};

/// A buffer grows to fit a larger message. At tonic's own 8 KiB, the buffers of idle streams would be most of
/// a large cluster's JobTracker.
const FIRST_BUFFER_BYTES: usize = 1 << 10;
/// Waiting messages go out together, up to about this much.
const BATCH_BYTES: usize = 32 << 10;

#[derive(Default)]
pub(crate) struct LeanCodec<Sent, Received>(PhantomData<(Sent, Received)>);

impl<Sent: Message + 'static, Received: Message + Default + 'static> Codec for LeanCodec<Sent, Received> {
    type Encode = Sent;
    type Decode = Received;
    type Encoder = ProstEncoder<Sent>;
    type Decoder = ProstDecoder<Received>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstCodec::<Sent, Received>::raw_encoder(BufferSettings::new(FIRST_BUFFER_BYTES, BATCH_BYTES))
    }

    fn decoder(&mut self) -> Self::Decoder {
        ProstCodec::<Sent, Received>::raw_decoder(BufferSettings::new(FIRST_BUFFER_BYTES, BATCH_BYTES))
    }
}
