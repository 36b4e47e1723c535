//! What the jobs of a chain write for each other, in hidden folders beside the chain's output.

use std::collections::BTreeSet;
use std::path::Path;

use mrs_proto::transport::random_token;
use mrs_proto::{DATASET_PREFIX, DatasetRef, JobSpec, bytes_to_path, path_to_bytes};
use tokio::task::JoinSet;

use crate::calls::call;
use crate::{Client, Result};

pub(crate) struct Datasets {
    prefix: Vec<u8>,
    /// The chain's output, until it has been checked.
    unchecked_output: Option<Vec<u8>>,
    remaining: BTreeSet<Vec<u8>>,
    /// Each yields the path that it deleted. The next job need not wait for them.
    deletions: JoinSet<Result<Vec<u8>>>,
}

impl Datasets {
    pub fn beside(output: &[u8]) -> Self {
        let sibling = || bytes_to_path(output).with_file_name(format!("{DATASET_PREFIX}{}-", random_token()));
        let prefix = if output.is_empty() { Vec::new() } else { path_to_bytes(sibling()) };
        Self {
            prefix,
            unchecked_output: Some(output.into()),
            remaining: BTreeSet::new(),
            deletions: JoinSet::new(),
        }
    }

    pub fn prefix(&self) -> Vec<u8> {
        self.prefix.clone()
    }

    /// Notes a job's output, if it is a dataset.
    pub async fn expect(&mut self, client: &Client, path: &[u8]) -> Result<()> {
        if self.prefix.is_empty() || !path.starts_with(&self.prefix) {
            return Ok(());
        }
        // Otherwise only the last job would find out that the output exists.
        if let Some(output) = self.unchecked_output.take() {
            client.plan(&JobSpec { output, generated_maps: Some(1), ..JobSpec::default() }).await?;
        }
        self.remaining.insert(path.into());
        Ok(())
    }

    /// Starts deleting. What fails now is tried again at the end.
    pub fn discard(&mut self, client: &Client, paths: &[Vec<u8>]) {
        while let Some(ended) = self.deletions.try_join_next() {
            if let Ok(Ok(path)) = ended {
                self.remaining.remove(&path);
            }
        }
        for path in paths.iter().filter(|path| self.remaining.contains(*path)) {
            self.deletions.spawn(delete(client.clone(), path.clone()));
        }
    }

    pub async fn discard_all(&mut self, client: &Client) -> Result<()> {
        while self.deletions.join_next().await.is_some() {}
        while let Some(path) = self.remaining.first() {
            let deleted = delete(client.clone(), path.clone()).await?;
            self.remaining.remove(&deleted);
        }
        Ok(())
    }

    pub fn remaining(&self) -> impl Iterator<Item = &Path> {
        self.remaining.iter().map(|path| bytes_to_path(path))
    }
}

async fn delete(client: Client, path: Vec<u8>) -> Result<Vec<u8>> {
    call!(client, discard_dataset, DatasetRef { path: path.clone() }).map(|_| path)
}
