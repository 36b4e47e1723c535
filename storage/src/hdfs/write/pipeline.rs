//! A connection to the first of a block's DataNodes, which passes packets on to the others.

use std::io::{self, BufReader, ErrorKind, IoSlice, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::time::Duration;

use prost::Message;

use crate::hdfs::protocol::write_block::{Access, Checksum, Header, Stage, checksum};
use crate::hdfs::protocol::{
    Acknowledgement, DataNodeId, LocatedBlock, PacketHeader, WriteBlock, WriteBlockReply,
};
use crate::hdfs::settings::Settings;

/// Version 28 of the protocol, and its operation 80.
const WRITE_BLOCK: [u8; 3] = [0, 28, 80];
const SUCCESS: i32 = 0;
/// Each node waits this much longer than the next, so that the one nearest a fault reports it.
const EXTRA_WAIT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// The node to go on without.
pub(super) struct BadNode {
    /// Its place in the pipeline.
    pub index: usize,
    pub cause: io::Error,
}

/// A failure of the connection itself is the first node's.
impl From<io::Error> for BadNode {
    fn from(cause: io::Error) -> Self {
        Self { index: 0, cause }
    }
}

pub(super) struct Packet {
    header: PacketHeader,
    checksums: Vec<u8>,
    data: Vec<u8>,
}

impl Packet {
    pub fn data(offset: u64, number: i64, data: Vec<u8>, bytes_per_checksum: u32) -> Self {
        let checksums = data
            .chunks(bytes_per_checksum as usize)
            .flat_map(|chunk| crc32c::crc32c(chunk).to_be_bytes())
            .collect();
        let header = PacketHeader {
            offset: offset as i64,
            number,
            length: data.len() as i32,
            is_last: false,
            sync: false,
        };
        Self { header, checksums, data }
    }

    pub fn empty(offset: u64, number: i64) -> Self {
        Self::data(offset, number, Vec::new(), 1)
    }

    /// Is acknowledged once every node has the block so far on its disk.
    pub fn sync(offset: u64, number: i64) -> Self {
        let mut packet = Self::empty(offset, number);
        packet.header.sync = true;
        packet
    }

    /// Ends the block. Its sync covers the replica's move to its final folder.
    pub fn last(offset: u64, number: i64) -> Self {
        let mut packet = Self::sync(offset, number);
        packet.header.is_last = true;
        packet
    }

    pub fn is_last(&self) -> bool {
        self.header.is_last
    }

    pub fn offset(&self) -> u64 {
        self.header.offset as u64
    }

    pub fn end(&self) -> u64 {
        self.offset() + self.data.len() as u64
    }
}

/// Where in a block's life a pipeline begins.
pub(super) struct Start {
    pub stage: Stage,
    pub acknowledged: u64,
    pub sent: u64,
    pub new_generation: u64,
}

pub(super) struct Pipeline {
    socket: BufReader<TcpStream>,
    nodes: usize,
}

fn dial(node: &DataNodeId, settings: &Settings) -> io::Result<TcpStream> {
    let by_name = settings.hadoop.get_boolean("dfs.client.use.datanode.hostname", false);
    let host = if by_name { &node.host } else { &node.ip };
    let mut outcome = Err(ErrorKind::AddrNotAvailable.into());
    for address in (host.as_str(), node.data_port as u16).to_socket_addrs()? {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, settings.datanode_timeout));
    }
    outcome
}

impl Pipeline {
    /// `block` has at least one node.
    pub fn open(
        block: &LocatedBlock,
        start: Start,
        client: &str,
        bytes_per_checksum: u32,
        settings: &Settings,
    ) -> Result<Self, BadNode> {
        let (mut socket, nodes) = (dial(&block.nodes[0].id, settings)?, block.nodes.len());
        let timeout = Some(settings.datanode_timeout + EXTRA_WAIT * nodes as u32);
        socket.set_read_timeout(timeout)?;
        socket.set_write_timeout(timeout)?;
        socket.set_nodelay(true)?;
        let request = WriteBlock {
            header: Header {
                access: Access { block: block.id.clone(), token: block.token.clone() },
                client: client.into(),
            },
            downstream: block.nodes[1..].to_vec(),
            stage: start.stage.into(),
            pipeline_size: nodes as u32,
            least_received: start.acknowledged,
            most_received: start.sent,
            new_generation: start.new_generation,
            checksum: Checksum { kind: checksum::Kind::Crc32c.into(), bytes_each: bytes_per_checksum },
            storage_type: block.storage_types.first().copied(),
            downstream_storage_types: block.storage_types.iter().skip(1).copied().collect(),
            storage_id: block.storage_ids.first().cloned(),
            downstream_storage_ids: block.storage_ids.iter().skip(1).cloned().collect(),
        };
        socket.write_all(&[&WRITE_BLOCK[..], &request.encode_length_delimited_to_vec()].concat())?;
        let mut pipeline = Self { socket: BufReader::new(socket), nodes };
        let reply: WriteBlockReply = pipeline.receive()?;
        if reply.status == SUCCESS {
            return Ok(pipeline);
        }
        let is_bad = |node: &DataNodeId| {
            [&node.ip, &node.host]
                .iter()
                .any(|host| format!("{host}:{}", node.data_port) == reply.first_bad_node())
        };
        Err(BadNode {
            index: block.nodes.iter().position(|node| is_bad(&node.id)).unwrap_or(0),
            cause: io::Error::other(
                format!("it did not take the block (status {}) {}", reply.status, reply.message()).trim_end(),
            ),
        })
    }

    pub fn send(&mut self, packet: &Packet) -> Result<(), BadNode> {
        let header = packet.header.encode_to_vec();
        // The length counts itself, and not the header.
        let length = ((4 + packet.checksums.len() + packet.data.len()) as u32).to_be_bytes();
        let header_length = (header.len() as u16).to_be_bytes();
        let mut slices =
            [&length[..], &header_length, &header, &packet.checksums, &packet.data].map(IoSlice::new);
        let mut unsent = &mut slices[..];
        while !unsent.is_empty() {
            match self.socket.get_mut().write_vectored(unsent) {
                Ok(sent) => IoSlice::advance_slices(&mut unsent, sent),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.culprit().unwrap_or(cause.into())),
            }
        }
        Ok(())
    }

    /// A node further on that the acknowledgements so far blame.
    fn culprit(&mut self) -> Option<BadNode> {
        self.socket.get_ref().set_nonblocking(true).ok()?;
        std::iter::repeat_with(|| self.acknowledgement()).find_map(Result::err).filter(|bad| bad.index > 0)
    }

    /// Waits until every node has `packet`, which is the oldest on its way.
    pub fn wait_for(&mut self, packet: &Packet) -> Result<(), BadNode> {
        if self.acknowledgement()? != packet.header.number {
            return Err(io::Error::other("it acknowledged the wrong packet").into());
        }
        Ok(())
    }

    /// Lets the nodes give up their ends at once.
    pub fn hang_up(&self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Both);
    }

    fn acknowledgement(&mut self) -> Result<i64, BadNode> {
        let Acknowledgement { number, statuses } = self.receive()?;
        match (0..self.nodes).find(|&index| statuses.get(index) != Some(&SUCCESS)) {
            Some(index) => {
                Err(BadNode { index, cause: io::Error::other("it failed in the middle of a block") })
            }
            None => Ok(number),
        }
    }

    fn receive<M: Message + Default>(&mut self) -> io::Result<M> {
        let mut prefix = Vec::new();
        while prefix.len() < 5 && prefix.last().is_none_or(|byte| byte & 0x80 != 0) {
            self.socket.read_exact(std::slice::from_mut(prefix.push_mut(0)))?;
        }
        let length = prost::decode_length_delimiter(&prefix[..])?;
        if length > MAX_REPLY_BYTES {
            return Err(ErrorKind::InvalidData.into());
        }
        let mut body = vec![0; length];
        self.socket.read_exact(&mut body)?;
        Ok(M::decode(&body[..])?)
    }
}
