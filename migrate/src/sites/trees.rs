//! Which trees a move takes along, and what each site must know of them.

use std::path::{Path, PathBuf};

use mrs_client::Client;
use mrs_proto::{Holdings, ReplicatedTree, Site, path_to_bytes};

use super::{Record, Sites};
use crate::error::{MoveError, Result};

impl Sites {
    /// The warehouse, the trees that were named before, and `further` pairs of an old and a new folder.
    pub(crate) async fn trees(
        &self,
        old: &Record,
        new: &Record,
        further: &[(PathBuf, PathBuf)],
    ) -> Result<Vec<ReplicatedTree>> {
        let warehouse = |client: &Client, site: &Site| match &site.warehouse[..] {
            [] => Err(MoveError::NoWarehouse(client.address())),
            path => Ok(path.to_vec()),
        };
        let known = if new.progress.source == old.site.id { &new.progress.trees[..] } else { &[] };
        let mut pairs = vec![(warehouse(&self.old, &old.site)?, warehouse(&self.new, &new.site)?)];
        pairs.extend(known.iter().skip(1).map(|tree| (tree.source.clone(), tree.target.clone())));
        pairs.extend(further.iter().map(|(source, target)| (path_to_bytes(source), path_to_bytes(target))));
        let (sources, targets) = pairs.into_iter().unzip();
        let (sources, targets) = (self.old.survey(sources, 0).await?, self.new.survey(targets, 0).await?);
        let mut trees = Vec::new();
        for (Holdings { uri: source, exists, .. }, Holdings { uri: target, .. }) in
            sources.into_iter().zip(targets)
        {
            let copied = ReplicatedTree { source, target, is_copied: true };
            if !exists {
                return Err(MoveError::NoSource(copied.source().into()));
            }
            let tree = ReplicatedTree { is_copied: known.contains(&copied), ..copied };
            if !trees.contains(&tree) {
                trees.push(tree);
            }
        }
        check_apart(&trees).map(|()| trees)
    }
}

fn check_apart(trees: &[ReplicatedTree]) -> Result<()> {
    let mut folders: Vec<&Path> = trees.iter().flat_map(|tree| [tree.source(), tree.target()]).collect();
    folders.sort();
    let overlap = folders.windows(2).find(|pair| pair[1].starts_with(pair[0]));
    overlap.map_or(Ok(()), |pair| Err(MoveError::Overlap(pair[0].into(), pair[1].into())))
}

impl Record {
    /// Makes `trees` the ones that are replicated into this site.
    pub fn receive(&mut self, trees: &[ReplicatedTree]) {
        self.progress.trees = trees.to_vec();
        add(&mut self.site.foreign_trees, trees.iter().map(|tree| &tree.source));
        add(&mut self.site.logged_trees, trees.iter().map(|tree| &tree.target));
        self.site.foreign_trees.retain(|foreign| trees.iter().all(|tree| tree.target != *foreign));
    }

    /// Has changes to the sources of `trees` logged at this site.
    pub fn send(&mut self, trees: &[ReplicatedTree]) {
        add(&mut self.site.logged_trees, trees.iter().map(|tree| &tree.source));
    }
}

fn add<'a>(list: &mut Vec<Vec<u8>>, paths: impl Iterator<Item = &'a Vec<u8>>) {
    list.extend(paths.cloned());
    list.sort();
    list.dedup();
}
