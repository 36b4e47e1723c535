//! Calls to other trackers, for map output and for a job's files.

use std::time::Duration;

use dashmap::DashMap;
use mrs_proto::frame::MAX_MESSAGE_BYTES;
use mrs_proto::map_outputs_client::MapOutputsClient;
use mrs_proto::transport::{self, Authorized, TASKTRACKER_NAME, TransportError};
use tonic::transport::Channel;

/// How long a peer may send nothing. Pings notice a dead one sooner; this is for one with a stuck disk.
pub(crate) const STALL: Duration = Duration::from_secs(30);
const MAX_OPEN_CHANNELS: usize = 256;

/// Connections to other trackers, by address.
pub(crate) struct Peers {
    authority: String,
    channels: DashMap<String, Channel>,
}

impl Peers {
    pub fn new(authority: String) -> Self {
        Self { authority, channels: DashMap::new() }
    }

    pub fn client(
        &self,
        address: &str,
        secret: &str,
    ) -> Result<MapOutputsClient<Authorized>, TransportError> {
        if self.channels.len() >= MAX_OPEN_CHANNELS {
            self.channels.clear();
        }
        let connect = || transport::channel(address, TASKTRACKER_NAME, &self.authority);
        let channel = self.channels.entry(address.to_owned()).or_try_insert_with(connect)?.clone();
        Ok(MapOutputsClient::new(transport::authorize(channel, secret)?)
            .max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}
