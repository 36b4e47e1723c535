//! A site's record, which is the journal of a move. Every change is a compare-and-swap.

use mrs_client::Client;
use mrs_proto::{Message, MoveProgress, Site};

use crate::error::{MoveError, Result};

const FORMAT: u32 = 1;
/// The one other writer, a replicator, saves about once a second.
const MAX_TRIES: usize = 20;

#[derive(Clone, PartialEq)]
pub(crate) struct Record {
    pub site: Site,
    pub progress: MoveProgress,
}

impl Record {
    pub async fn read(client: &Client) -> Result<Self> {
        Self::decode(client.site().await?)
    }

    fn decode(site: Site) -> Result<Self> {
        let progress = MoveProgress::decode(&site.progress[..]).ok().filter(|read| read.format <= FORMAT);
        Ok(Self { progress: progress.ok_or(MoveError::UnknownFormat)?, site })
    }

    /// Refused if the record has been written since this was read, even with no change.
    pub async fn write(mut self, client: &Client) -> Result<Self> {
        self.progress.time_step();
        let progress = MoveProgress { format: FORMAT, ..self.progress }.encode_to_vec();
        Self::decode(client.change_site(Site { progress, ..self.site }).await?)
    }
}

/// Applies `change` to the current record, afresh if someone else gets in first.
pub(crate) async fn update(client: &Client, change: impl Fn(&mut Record) -> Result<()>) -> Result<Record> {
    let mut tries = 1..MAX_TRIES;
    let mut current = Record::read(client).await?;
    loop {
        let mut wanted = current.clone();
        change(&mut wanted)?;
        if wanted == current {
            return Ok(current);
        }
        let refusal = match wanted.write(client).await {
            Err(refusal @ MoveError::Client(mrs_client::Error::Refused(_))) => refusal,
            outcome => return outcome,
        };
        let tried = std::mem::replace(&mut current, Record::read(client).await?);
        if tried.site.generation == current.site.generation || tries.next().is_none() {
            return Err(refusal);
        }
    }
}
