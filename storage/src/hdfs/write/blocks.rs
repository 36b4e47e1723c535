//! A file being written, block by block, and what happens when a DataNode fails.
//!
//! A node that fails before a block has data: the block is given up, and the NameNode places another away
//! from it. One that fails later: the block goes on without it under a new generation, and the NameNode
//! copies it afterwards. Either way the file's later blocks avoid the node.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mrs_proto::FileLayout;
use mrs_proto::transport::random_token;

use super::pipeline::{BadNode, Packet, Pipeline, Start};
use crate::hdfs::error::Exception;
use crate::hdfs::namenode::{NameNode, pause};
use crate::hdfs::protocol::write_block::Stage;
use crate::hdfs::protocol::{self, BlockId, BlockReply, DataNode, LocatedBlock, Status};

/// How many packets may be on their way, and so must be kept.
const WINDOW: usize = 16;
/// How many places to try for one block.
const PLACEMENTS: usize = 6;
/// After a minute without renewal, another client may take the file over.
const LEASE_PERIOD: Duration = Duration::from_secs(20);

pub(super) struct OpenFile {
    namenode: Arc<NameNode>,
    path: String,
    /// The file's own, so that its lease ends with it.
    client: String,
    status: Status,
    bytes_per_checksum: u32,
    lease_renewed: Instant,
    avoid: Vec<DataNode>,
    last_closed: Option<BlockId>,
    block: Option<OpenBlock>,
}

struct OpenBlock {
    /// Its length is what has been sent.
    located: LocatedBlock,
    pipeline: Pipeline,
    unacknowledged: VecDeque<Packet>,
    packets_made: i64,
}

impl OpenBlock {
    fn send(&mut self, make: impl FnOnce(u64, i64) -> Packet) -> Result<(), BadNode> {
        let packet = make(self.located.id.length, self.packets_made);
        self.packets_made += 1;
        self.located.id.length = packet.end();
        self.pipeline.send(self.unacknowledged.push_back_mut(packet))
    }

    fn wait_until_at_most(&mut self, packets: usize) -> Result<(), BadNode> {
        while self.unacknowledged.len() > packets {
            self.pipeline.wait_for(&self.unacknowledged[0])?;
            self.unacknowledged.pop_front();
        }
        Ok(())
    }
}

impl OpenFile {
    pub fn create(
        namenode: Arc<NameNode>,
        path: String,
        layout: FileLayout,
        bytes_per_checksum: u32,
    ) -> io::Result<Self> {
        let client = format!("mrs-{}", random_token());
        let [masked, unmasked] = namenode.settings.permissions(0o666);
        let request = protocol::Create {
            path: path.clone(),
            masked,
            unmasked,
            client: client.clone(),
            flag: protocol::create::Flag::New.into(),
            parents: false,
            replication: layout.replication,
            block_size: layout.block_size,
        };
        let is_ours = |found: &Exception| {
            found.was_repeated && found.message.contains("already the current lease holder")
        };
        let status = match namenode.call("create", request) {
            Err(error) if Exception::behind(&error).is_some_and(is_ours) => namenode.status(&path)?,
            reply => reply.map(|protocol::StatusReply { status }| status)?,
        };
        Ok(Self {
            status: status.ok_or(ErrorKind::NotFound)?,
            namenode,
            path,
            client,
            bytes_per_checksum,
            lease_renewed: Instant::now(),
            avoid: Vec::new(),
            last_closed: None,
            block: None,
        })
    }

    pub fn is_erasure_coded(&self) -> bool {
        self.status.erasure_coding.is_some()
    }

    pub fn append(&mut self, data: Vec<u8>) -> io::Result<()> {
        let mut block = self.block.take().map_or_else(|| self.add_block(), Ok)?;
        let chunk = self.bytes_per_checksum;
        self.send(&mut block, |offset, number| Packet::data(offset, number, data, chunk), WINDOW)?;
        if block.located.id.length >= self.status.block_size() {
            return self.close(block);
        }
        self.block = Some(block);
        Ok(())
    }

    /// A DataNode hangs up on a silent writer.
    pub fn keep_alive(&mut self) -> io::Result<()> {
        let Some(mut block) = self.block.take() else { return Ok(()) };
        self.send(&mut block, Packet::empty, 0)?;
        self.block = Some(block);
        Ok(())
    }

    pub fn renew_lease_if_due(&mut self) {
        if self.lease_renewed.elapsed() > LEASE_PERIOD {
            let request = protocol::RenewLease {
                client: self.client.clone(),
                namespaces: self.status.namespace.iter().cloned().collect(),
            };
            // If the lease is lost, the next call that needs it says so.
            let _ = self.namenode.call::<()>("renewLease", request);
            self.lease_renewed = Instant::now();
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if let Some(block) = self.block.take() {
            self.close(block)?;
        }
        let file_id = self.status.file_id();
        let request =
            protocol::Complete { path: self.path, client: self.client, last: self.last_closed, file_id };
        let (started, mut tries) = (Instant::now(), 0);
        // The answer is no until a DataNode has reported the last block.
        while !self.namenode.call::<protocol::YesOrNo>("complete", request.clone())?.yes {
            if started.elapsed() > self.namenode.settings.namenode_timeout {
                return Err(io::Error::new(
                    ErrorKind::TimedOut,
                    "too few DataNodes have reported its last block to the NameNode",
                ));
            }
            std::thread::sleep(pause(tries));
            tries += 1;
        }
        Ok(())
    }

    fn close(&mut self, mut block: OpenBlock) -> io::Result<()> {
        // Apart, because recovery from a failure of the last packet neither takes data nor syncs.
        self.send(&mut block, Packet::sync, 0)?;
        self.send(&mut block, Packet::last, 0)?;
        self.last_closed = Some(block.located.id);
        Ok(())
    }

    /// Sends a packet, and waits until at most `window` are on their way.
    fn send(
        &mut self,
        block: &mut OpenBlock,
        make: impl FnOnce(u64, i64) -> Packet,
        window: usize,
    ) -> io::Result<()> {
        let mut outcome = block.send(make);
        // Each recovery takes a node out, so this ends.
        while let Err(bad) = outcome.and_then(|()| block.wait_until_at_most(window)) {
            self.recover(block, bad)?;
            outcome = block.unacknowledged.iter().try_for_each(|packet| block.pipeline.send(packet));
        }
        Ok(())
    }

    fn connect(&self, block: &LocatedBlock, start: Start) -> Result<Pipeline, BadNode> {
        Pipeline::open(block, start, &self.client, self.bytes_per_checksum, &self.namenode.settings)
    }

    fn add_block(&mut self) -> io::Result<OpenBlock> {
        let mut failures = Vec::new();
        while failures.len() < PLACEMENTS {
            let (path, client, file_id) = (self.path.clone(), self.client.clone(), self.status.file_id());
            let request = protocol::AddBlock {
                path: path.clone(),
                client: client.clone(),
                previous: self.last_closed.clone(),
                avoid: self.avoid.clone(),
                file_id,
            };
            let mut located = match self.namenode.call::<BlockReply>("addBlock", request) {
                Ok(reply) if !reply.block.nodes.is_empty() => reply.block,
                Err(cause) if failures.is_empty() => return Err(cause),
                _ => break,
            };
            // A DataNode sets aside as much room as the length that it is told.
            located.id.length = self.status.block_size();
            let opened = self.connect(
                &located,
                Start { stage: Stage::Create, acknowledged: 0, sent: 0, new_generation: 0 },
            );
            located.id.length = 0;
            match opened {
                Ok(pipeline) => {
                    return Ok(OpenBlock {
                        located,
                        pipeline,
                        unacknowledged: VecDeque::new(),
                        packets_made: 0,
                    });
                }
                Err(bad) => failures.push(self.take_out(&mut located, bad)),
            }
            self.namenode.call::<()>(
                "abandonBlock",
                protocol::AbandonBlock { block: located.id, path, client, file_id },
            )?;
        }
        Err(no_datanode(&failures.join("; ")))
    }

    /// Gives the block a new pipeline of the nodes that are left.
    fn recover(&mut self, block: &mut OpenBlock, mut bad: BadNode) -> io::Result<()> {
        block.pipeline.hang_up();
        let (located, sent) = (&mut block.located, block.unacknowledged.back().map_or(0, Packet::end));
        let acknowledged = block.unacknowledged.front().map_or(sent, Packet::offset);
        let is_closing = block.unacknowledged.pop_back_if(|packet| packet.is_last()).is_some();
        let stage = if is_closing { Stage::ResumeClosing } else { Stage::Resume };
        let old = BlockId { length: acknowledged, ..located.id.clone() };
        loop {
            let failure = self.take_out(located, bad);
            if located.nodes.is_empty() {
                return Err(no_datanode(&failure));
            }
            let request =
                protocol::UpdateBlockForPipeline { block: old.clone(), client: self.client.clone() };
            let renewed = self.namenode.call::<BlockReply>("updateBlockForPipeline", request)?.block;
            located.token = renewed.token;
            let new_generation = renewed.id.generation;
            match self.connect(located, Start { stage, acknowledged, sent, new_generation }) {
                Ok(pipeline) => {
                    (block.pipeline, located.id.generation) = (pipeline, new_generation);
                    break;
                }
                Err(another) => bad = another,
            }
        }
        let request = protocol::UpdatePipeline {
            client: self.client.clone(),
            new: BlockId { generation: located.id.generation, ..old.clone() },
            old,
            nodes: located.nodes.iter().map(|node| node.id.clone()).collect(),
            storage_ids: located.storage_ids.clone(),
        };
        // Had it not worked, the NameNode would refuse the block's new generation when the file is closed.
        self.namenode.call_once("updatePipeline", request, || Ok(true))
    }

    /// Returns what went wrong, in words.
    fn take_out(&mut self, block: &mut LocatedBlock, bad: BadNode) -> String {
        let node = block.nodes.remove(bad.index);
        if bad.index < block.storage_ids.len().min(block.storage_types.len()) {
            block.storage_ids.remove(bad.index);
            block.storage_types.remove(bad.index);
        }
        let failure = format!("{} at {}:{}: {}", node.id.host, node.id.ip, node.id.data_port, bad.cause);
        tracing::info!("writing {} without the DataNode {failure}", self.path);
        self.avoid.push(node);
        failure
    }
}

fn no_datanode(failures: &str) -> io::Error {
    io::Error::other(format!(
        "no DataNode takes its next bytes ({failures}); check that they are up and that this machine can reach them"
    ))
}
