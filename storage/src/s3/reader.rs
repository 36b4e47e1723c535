//! A range of one version of an object.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use object_store::aws::AmazonS3;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectStore};

use super::bucket::{explain, wait};
use super::objects::version;
use crate::Entry;

/// `object_store` resumes a broken body too, but only so often, and only in a request's first minutes.
/// A slow task's connection breaks later than that. This bounds the requests that yield no byte at all.
const MAX_FRUITLESS_REQUESTS: u32 = 3;

type Body = BoxStream<'static, object_store::Result<Bytes>>;

pub(super) struct Reader {
    store: AmazonS3,
    key: Key,
    listed: Entry,
    /// What has not come from the server yet.
    left: Range<u64>,
    body: Option<Body>,
    unread: Bytes,
}

impl Reader {
    pub fn new(store: AmazonS3, key: Key, range: Range<u64>, listed: Entry) -> Self {
        Self { store, key, listed, left: range, body: None, unread: Bytes::new() }
    }

    async fn request(&mut self) -> io::Result<Body> {
        let etag = &self.listed.version;
        let if_match = (!etag.is_empty()).then(|| format!("\"{etag}\""));
        let options = GetOptions { if_match, range: Some(self.left.clone().into()), ..GetOptions::default() };
        let found = self.store.get_opts(&self.key, options).await.map_err(explain)?;
        // Some servers ignore the condition.
        if found.meta.size != self.listed.size || version(found.meta.e_tag.as_deref()) != *etag {
            return Err(io::Error::new(ErrorKind::NotFound, "it changed since it was listed"));
        }
        Ok(found.into_stream())
    }

    async fn next_bytes(&mut self) -> io::Result<Bytes> {
        let mut last_error = ErrorKind::UnexpectedEof.into();
        for _ in 0..=MAX_FRUITLESS_REQUESTS {
            let mut body = match self.body.take() {
                Some(body) => body,
                None => self.request().await?,
            };
            match body.next().await {
                Some(Ok(bytes)) => {
                    self.left.start += bytes.len() as u64;
                    self.body = Some(body);
                    return Ok(bytes);
                }
                Some(Err(error)) => last_error = explain(error),
                None => {}
            }
        }
        Err(last_error)
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.left.is_empty() {
            self.unread = wait(self.next_bytes())?;
        }
        let length = self.unread.len().min(buffer.len());
        buffer[..length].copy_from_slice(&self.unread.split_to(length));
        Ok(length)
    }
}
