//! One file can have several names: through links, or under two addresses of one server.

use std::path::{Path, PathBuf};

use crate::Location;

impl Location {
    /// Whether this is `tree` or lies under it, by any name.
    pub fn is_within(&self, tree: &Self) -> bool {
        !self.names_within(tree).is_empty()
    }

    /// What this is called by way of `tree`: nothing if it lies outside, and several names if a link inside
    /// the tree leads to it. Blocks.
    pub fn names_within(&self, tree: &Self) -> Vec<Self> {
        if !self.is_on_storage_of(tree) {
            return Vec::new();
        }
        let real_tree = tree.without_links(&tree.path);
        // A link may itself be what is meant.
        let in_real_folder =
            self.without_links(&self.parent().path).join(self.path.file_name().unwrap_or_default());
        let mut names: Vec<_> = [
            (&self.path, &tree.path),
            (&in_real_folder, &real_tree),
            (&self.without_links(&self.path), &real_tree),
        ]
        .into_iter()
        .filter_map(|(path, top)| {
            Some(tree.path.iter().chain(path.strip_prefix(top).ok()?).collect::<PathBuf>())
        })
        .collect();
        names.dedup();
        names.into_iter().map(|name| tree.with_path(name)).collect()
    }

    fn is_on_storage_of(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.file_system, &other.file_system);
        let schemes = [ours, theirs].map(|storage| storage.prefix().split(':').next());
        ours.prefix() == theirs.prefix()
            || schemes[0] == schemes[1]
                && ours.servers().iter().any(|server| theirs.servers().contains(server))
    }

    /// Follows the links in as much of `path` as exists.
    fn without_links(&self, path: &Path) -> PathBuf {
        let is_plain = self.file_system.prefix().is_empty();
        let resolve = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
        path.ancestors().filter(|_| is_plain).find_map(resolve).unwrap_or_else(|| path.into())
    }
}
