//! Finding out which objects there are.

use std::io::{self, ErrorKind};
use std::path::Path;

use object_store::path::Path as Key;
use object_store::{Attribute, Attributes, GetOptions, ObjectStore};
use roxmltree::{Document, Node};

use super::bucket::{Bucket, Request, explain, field, unusable_key, wait};
use crate::{Entry, Kind};

/// Stored with each object that we write. It tells our own earlier try from someone else's object.
const WRITER: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("mrs-writer"));

pub(super) fn written_by(writer: &str) -> Attributes {
    Attributes::from_iter([(WRITER, writer.to_owned())])
}

pub(super) fn key(path: &Path) -> io::Result<Key> {
    path.to_str().and_then(|path| Key::parse(path).ok()).ok_or_else(|| unusable_key(&path.to_string_lossy()))
}

/// What the keys inside a folder start with. Alone, it is the key of the folder's marker.
pub(super) fn prefix(folder: &Path) -> io::Result<String> {
    key(folder).map(|key| if key.as_ref().is_empty() { String::new() } else { format!("{key}/") })
}

pub(super) fn folder_entry() -> Entry {
    Entry { kind: Kind::Folder, ..Entry::default() }
}

/// Servers differ in where they put an ETag in quotes.
pub(super) fn version(etag: Option<&str>) -> String {
    etag.unwrap_or_default().trim_matches('"').into()
}

pub(super) struct Head {
    pub entry: Entry,
    /// Empty if we did not write it.
    pub writer: String,
}

#[derive(Clone, Copy)]
pub(super) enum Depth {
    Children,
    All,
    /// Enough to tell whether there is anything.
    First,
}

/// Names relative to the folder. A folder's ends in `/`, and that of the folder's own marker is empty.
pub(super) type Page = Vec<(String, Entry)>;

impl Bucket {
    pub async fn head(&self, path: &Path) -> io::Result<Option<Head>> {
        match self.store.get_opts(&key(path)?, GetOptions { head: true, ..GetOptions::default() }).await {
            Ok(found) => Ok(Some(Head {
                entry: Entry {
                    kind: Kind::File,
                    size: found.meta.size,
                    modified_nanos: found.meta.last_modified.timestamp_nanos_opt().unwrap_or_default(),
                    version: version(found.meta.e_tag.as_deref()),
                },
                writer: found.attributes.get(&WRITER).map(|writer| writer.to_string()).unwrap_or_default(),
            })),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(explain(error)),
        }
    }

    /// Asks for each page only when the one before it has been taken. Blocks.
    pub fn pages(&self, folder: &Path, depth: Depth) -> impl Iterator<Item = io::Result<Page>> {
        let mut next = Some(String::new());
        std::iter::from_fn(move || {
            let page = wait(self.page(folder, depth, &next.take()?));
            Some(page.map(|(page, token)| {
                next = (!token.is_empty()).then_some(token);
                page
            }))
        })
    }

    /// Blocks.
    pub fn list(&self, folder: &Path, depth: Depth) -> io::Result<Page> {
        self.pages(folder, depth).try_fold(Vec::new(), |mut all, page| {
            all.extend(page?);
            Ok(all)
        })
    }

    /// Whether any key starts with the folder's prefix. Blocks.
    pub fn holds_anything(&self, folder: &Path) -> io::Result<bool> {
        let first = self.pages(folder, Depth::First).find(|page| !page.as_ref().is_ok_and(Vec::is_empty));
        Ok(first.transpose()?.is_some())
    }

    /// A page, and the token of the next if there is one.
    async fn page(&self, folder: &Path, depth: Depth, token: &str) -> io::Result<(Page, String)> {
        let prefix = prefix(folder)?;
        let mut query = vec![("list-type", "2"), ("prefix", &prefix)];
        query.extend((!token.is_empty()).then_some(("continuation-token", token)));
        query.extend(match depth {
            Depth::Children => Some(("delimiter", "/")),
            Depth::First => Some(("max-keys", "1")),
            Depth::All => None,
        });
        let body = self.send(Request { query: &query, ..Request::default() }).await?;
        parse_page(&body, &prefix).ok_or_else(|| {
            io::Error::new(ErrorKind::InvalidData, "the answer is not an S3 listing; check AWS_ENDPOINT_URL")
        })
    }
}

fn parse_page(body: &str, prefix: &str) -> Option<(Page, String)> {
    let document = Document::parse(body).ok()?;
    let root = Some(document.root_element()).filter(|root| root.has_tag_name("ListBucketResult"))?;
    let mut page = Vec::new();
    for item in root.children() {
        let (key, entry) = match (item.tag_name().name(), field(item, "Key")) {
            ("CommonPrefixes", _) => (field(item, "Prefix"), folder_entry()),
            ("Contents", key) if key.ends_with('/') => (key, folder_entry()),
            ("Contents", key) => (key, parse_object(item)?),
            _ => continue,
        };
        page.push((key.strip_prefix(prefix)?.to_owned(), entry));
    }
    let token = field(root, "NextContinuationToken");
    // Stopping at a page that says there is more would lose files.
    (field(root, "IsTruncated") != "true" || !token.is_empty()).then(|| (page, token.into()))
}

fn parse_object(object: Node<'_, '_>) -> Option<Entry> {
    let modified = humantime::parse_rfc3339(field(object, "LastModified")).ok();
    let modified =
        modified.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).unwrap_or_default();
    Some(Entry {
        kind: Kind::File,
        size: field(object, "Size").parse().ok()?,
        modified_nanos: modified.as_nanos() as i64,
        version: version(Some(field(object, "ETag"))),
    })
}
