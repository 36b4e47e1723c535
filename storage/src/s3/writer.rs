//! Streams a file into a multipart upload.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::multipart::{MultipartStore, PartId};
use object_store::signer::Method;
use object_store::{ObjectStore, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutPayloadMut};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::bucket::{Bucket, RUNTIME, Request, explain, wait};
use super::objects::{key, written_by};
use crate::NewFile;

const MAX_PARTS: usize = 10_000;
const FIRST_PART_BYTES: usize = 8 << 20;
/// A part larger than this travels alone.
const MAX_BYTES_IN_FLIGHT: usize = 32 << 20;
const COPIES_AT_ONCE: usize = 8;
const BUFFER_BLOCK_BYTES: usize = 256 << 10;

/// A file's size is not known ahead, so parts double every thousand, to fit any file in [`MAX_PARTS`].
fn part_size(index: usize) -> usize {
    FIRST_PART_BYTES << (index / 1000)
}

/// All that is needed to complete an upload.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    upload: String,
    etags: Vec<String>,
    #[serde(skip)]
    may_replace: bool,
}

/// What finishing a file does.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// It appears if its key is free. A small one takes a single request.
    Create,
    Replace,
    /// It appears only when its [`Receipt`] is handed to [`Bucket::complete`].
    Defer,
}

pub(super) struct Writer {
    bucket: Arc<Bucket>,
    path: PathBuf,
    writer: String,
    ending: Ending,
    /// Dropping the writer aborts it.
    upload: Option<String>,
    buffer: PutPayloadMut,
    /// In order, each with its size.
    in_flight: VecDeque<(usize, AbortOnDropHandle<object_store::Result<PartId>>)>,
    etags: Vec<String>,
    /// After an error a part is missing, so the file must never be finished.
    has_failed: bool,
}

fn empty_buffer() -> PutPayloadMut {
    PutPayloadMut::new().with_block_size(BUFFER_BLOCK_BYTES)
}

impl Writer {
    pub fn open(bucket: Arc<Bucket>, path: PathBuf, writer: String, ending: Ending) -> io::Result<Box<Self>> {
        let mut file = Box::new(Self {
            bucket,
            path,
            writer,
            ending,
            upload: None,
            buffer: empty_buffer(),
            in_flight: VecDeque::new(),
            etags: Vec::new(),
            has_failed: false,
        });
        if ending != Ending::Create {
            file.open_upload()?;
        }
        Ok(file)
    }

    fn open_upload(&mut self) -> io::Result<String> {
        if let Some(upload) = &self.upload {
            return Ok(upload.clone());
        }
        let options = PutMultipartOptions { attributes: written_by(&self.writer), ..Default::default() };
        let upload = wait(self.bucket.store.create_multipart_opts(&key(&self.path)?, options));
        Ok(self.upload.insert(upload.map_err(explain)?).clone())
    }

    fn next_part(&self) -> usize {
        self.etags.len() + self.in_flight.len()
    }

    fn take_buffer(&mut self) -> PutPayload {
        std::mem::replace(&mut self.buffer, empty_buffer()).freeze()
    }

    fn send_part(&mut self) -> io::Result<()> {
        let (index, data) = (self.next_part(), self.take_buffer());
        if index == MAX_PARTS {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let (size, upload) = (data.content_length(), self.open_upload()?);
        self.wait_for_parts(MAX_BYTES_IN_FLIGHT.saturating_sub(size))?;
        let (store, key) = (self.bucket.store.clone(), key(&self.path)?);
        let sending = RUNTIME.spawn(async move { store.put_part(&key, &upload, index, data).await });
        self.in_flight.push_back((size.max(1), AbortOnDropHandle::new(sending)));
        Ok(())
    }

    /// Has the server make the upload's parts of these objects. Nothing else may be written.
    pub fn copy_parts(&mut self, objects: &[PathBuf]) -> io::Result<()> {
        let (upload, whole) = (self.open_upload()?, key(&self.path)?);
        let numbered: Vec<_> = (1..).zip(objects).collect();
        self.etags = crate::transfer::try_map(&numbered, COPIES_AT_ONCE, |(number, object): &(u32, _)| {
            let (number, object) = (number.to_string(), key(object)?);
            let query = &[("partNumber", &*number), ("uploadId", &upload)];
            let (key, copy_of) = (whole.as_ref(), Some(object.as_ref()));
            let answer = wait(self.bucket.send(Request {
                method: Method::PUT,
                key,
                query,
                copy_of,
                ..Request::default()
            }))?;
            let answer = roxmltree::Document::parse(answer.trim_start()).map_err(io::Error::other)?;
            Ok::<_, io::Error>(super::bucket::field(answer.root_element(), "ETag").to_owned())
        })?;
        Ok(())
    }

    fn wait_for_parts(&mut self, bytes_left_in_flight: usize) -> io::Result<()> {
        while self.in_flight.iter().map(|(size, _)| size).sum::<usize>() > bytes_left_in_flight
            && let Some((_, sending)) = self.in_flight.pop_front()
        {
            self.etags.push(wait(sending)?.map_err(explain)?.content_id);
        }
        Ok(())
    }

    fn check_whole(&self) -> io::Result<()> {
        if self.has_failed { Err(io::Error::other("an earlier write to it failed")) } else { Ok(()) }
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.check_whole()?;
        let room = part_size(self.next_part()) - self.buffer.content_length();
        let taken = bytes.len().min(room);
        self.buffer.extend_from_slice(&bytes[..taken]);
        if taken == room {
            self.send_part().inspect_err(|_| self.has_failed = true)?;
        }
        Ok(taken)
    }

    /// S3 takes no small part but the last.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for Writer {
    fn upload_id(&self) -> Option<&str> {
        self.upload.as_deref()
    }

    fn finish(mut self: Box<Self>) -> io::Result<Vec<u8>> {
        self.check_whole()?;
        if self.upload.is_none() {
            let data = self.take_buffer();
            return wait(self.bucket.put_new(&self.path, &self.writer, data)).map(|()| Vec::new());
        }
        // Even an empty file needs one part.
        if !self.buffer.is_empty() || self.next_part() == 0 {
            self.send_part()?;
        }
        self.wait_for_parts(0)?;
        let receipt = Receipt {
            upload: self.open_upload()?,
            etags: std::mem::take(&mut self.etags),
            may_replace: self.ending == Ending::Replace,
        };
        let receipt = match self.ending {
            Ending::Defer => serde_json::to_vec(&receipt)?,
            _ => wait(self.bucket.complete(&self.path, &self.writer, &receipt)).map(|()| Vec::new())?,
        };
        self.upload = None;
        Ok(receipt)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.in_flight.clear();
        if let Some(upload) = &self.upload
            && let Err(error) = wait(self.bucket.abort(&self.path, upload))
        {
            tracing::warn!("cannot abort the upload to {}: {error}", self.path.display());
        }
    }
}

impl Bucket {
    /// Writes an object if the key is free. Doing so again as the same `writer` succeeds.
    pub async fn put_new(&self, path: &Path, writer: &str, data: PutPayload) -> io::Result<()> {
        let options =
            PutOptions { mode: PutMode::Create, attributes: written_by(writer), ..Default::default() };
        let outcome = self.store.put_opts(&key(path)?, data, options).await;
        self.settle(path, writer, outcome.map(drop).map_err(explain)).await
    }

    /// Makes an upload's object appear. Doing so again succeeds.
    pub async fn complete(&self, path: &Path, writer: &str, receipt: &Receipt) -> io::Result<()> {
        let part = |(number, etag): (u32, &String)| {
            let etag = etag.replace('&', "&amp;").replace('<', "&lt;");
            format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>")
        };
        let (key, parts) = (key(path)?, (1..).zip(&receipt.etags).map(part).collect::<String>());
        let request = Request {
            method: Method::POST,
            key: key.as_ref(),
            query: &[("uploadId", &receipt.upload)],
            body: format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>").into(),
            if_free: !receipt.may_replace,
            copy_of: None,
        };
        self.settle(path, writer, self.send(request).await.map(drop)).await
    }

    /// Succeeds too if the upload has been completed or aborted.
    pub async fn abort(&self, path: &Path, upload: &str) -> io::Result<()> {
        self.delete(key(path)?.as_ref(), &[("uploadId", upload)]).await
    }

    /// A write whose answer was lost is refused when it comes again, so an error is checked against the object.
    async fn settle(&self, path: &Path, writer: &str, outcome: io::Result<()>) -> io::Result<()> {
        let Err(cause) = outcome else { return Ok(()) };
        match self.head(path).await {
            Ok(Some(found)) if found.writer == writer => Ok(()),
            _ => Err(cause),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_to_the_limits_of_s3_and_hold_five_tebibytes() {
        assert!((0..MAX_PARTS).map(part_size).all(|size| (5 << 20..=5 << 30).contains(&size)));
        assert!((0..MAX_PARTS).map(part_size).sum::<usize>() >= 5 << 40);
    }
}
