//! Reads and writes, for one attempt's worker, the files that are not plain paths.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;

use mrs_proto::storage_frame::Frame;
use mrs_proto::storage_request::Request;
use mrs_proto::transport::random_token;
use mrs_proto::{
    Blame, Empty, Failure, OutputFile, Part, StorageFrame, StorageRequest, Upload, bytes_to_path, frame,
};
use mrs_storage::commit::{self, Output};
use mrs_storage::{Entry, Kind, Location};
use tokio_util::sync::DropGuard;
use tokio_util::task::AbortOnDropHandle;

use super::uploads::UploadRecorder;

/// Takes requests until it is dropped. Those under way end when the worker's end of them closes.
pub(crate) struct StorageSocket {
    pub name: String,
    _accepting: AbortOnDropHandle<()>,
    _over: Option<DropGuard>,
}

/// All that the worker may ask for.
struct Allowed {
    attempt: String,
    inputs: HashSet<Vec<u8>>,
    output: Option<(Output, UploadRecorder)>,
}

impl StorageSocket {
    pub fn open_if_needed(
        attempt: &str,
        parts: &[Part],
        output: Option<(Output, UploadRecorder)>,
    ) -> io::Result<Option<Self>> {
        let inputs: HashSet<_> =
            parts.iter().filter(|part| !part.is_plain()).map(|part| part.path.clone()).collect();
        if inputs.is_empty() && output.is_none() {
            return Ok(None);
        }
        let over = output.as_ref().map(|(_, uploads)| uploads.over.clone().drop_guard());
        let allowed = Allowed { attempt: attempt.into(), inputs, output };
        let (name, accepting) = listen_privately(move |stream| drop(allowed.serve(&stream)))?;
        Ok(Some(Self { name, _accepting: accepting, _over: over }))
    }
}

/// Opens a socket for this user's processes until the handle is dropped, and returns its name.
///
/// Each connection has a thread, for as long as it is open. In tokio's bounded pool, tasks with many open files
/// would wait for each other for ever. If there is no thread to be had, the worker sees a hang-up.
pub(crate) fn listen_privately(
    serve: impl Fn(UnixStream) + Send + Sync + 'static,
) -> io::Result<(String, AbortOnDropHandle<()>)> {
    // Abstract, because a socket's path may be no longer than 107 bytes and a work folder's can be.
    let name = format!("mrs-{}", random_token());
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    listener.set_nonblocking(true)?;
    let (listener, serve) = (tokio::net::UnixListener::from_std(listener)?, Arc::new(serve));
    let accepting = tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            // Any local user can reach an abstract socket.
            let is_ours =
                stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw());
            if is_ours
                && let Ok(stream) = stream.into_std()
                && stream.set_nonblocking(false).is_ok()
            {
                let (serve, runtime) = (serve.clone(), tokio::runtime::Handle::current());
                let _ = std::thread::Builder::new().spawn(move || {
                    let _entered = runtime.enter();
                    serve(stream)
                });
            }
        }
    });
    Ok((name, AbortOnDropHandle::new(accepting)))
}

#[derive(Debug, thiserror::Error)]
enum RelayError {
    #[error("the task asked for a file that is not one of its own")]
    NotAllowed,
    #[error(
        "the input {0} changed or vanished while the job ran; submit the job again once nothing writes to it"
    )]
    InputChanged(String),
    #[error(transparent)]
    Storage(#[from] mrs_storage::Error),
    #[error("the JobTracker did not record the task's upload: {}", .0.message())]
    Upload(#[from] tonic::Status),
    #[error("the task's storage socket failed: {0}")]
    Socket(#[from] io::Error),
}

impl Allowed {
    /// An error here is the worker hanging up, which its attempt reports.
    fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        let outcome = match frame::read::<StorageRequest>(stream)?.request {
            Some(Request::Read(part)) => self.read(&part, stream),
            Some(Request::Create(name)) => self.write(name, stream),
            None => Err(RelayError::NotAllowed),
        };
        let last = outcome.unwrap_or_else(|error| {
            let blame = match error {
                RelayError::NotAllowed => Blame::Code,
                RelayError::InputChanged(_) => Blame::Data,
                // The storage would refuse the same from any tracker.
                RelayError::Storage(mrs_storage::Error::Io { ref cause, .. })
                    if matches!(
                        cause.kind(),
                        ErrorKind::InvalidInput | ErrorKind::Unsupported | ErrorKind::QuotaExceeded
                    ) =>
                {
                    Blame::Data
                }
                RelayError::Storage(_) | RelayError::Upload(_) | RelayError::Socket(_) => Blame::Machine,
            };
            Frame::Failed(Failure::new(blame, error))
        });
        frame::write(stream, &StorageFrame::from(last))
    }

    fn read(&self, part: &Part, stream: &UnixStream) -> Result<Frame, RelayError> {
        let end = part
            .offset
            .checked_add(part.length)
            .filter(|&end| end <= part.file_size && self.inputs.contains(&part.path));
        let (range, file) =
            (part.offset..end.ok_or(RelayError::NotAllowed)?, Location::parse(bytes_to_path(&part.path))?);
        let listed = Entry {
            kind: Kind::File,
            size: part.file_size,
            modified_nanos: part.modified_nanos,
            version: part.version.clone(),
        };
        let unreadable = |cause: io::Error| match cause.kind() {
            ErrorKind::NotFound => RelayError::InputChanged(file.to_string()),
            _ => file.cannot("read")(cause).into(),
        };
        let mut reader = file.file_system.read(&file.path, range, &listed).map_err(unreadable)?;
        let mut buffer = vec![0; part.length.min(frame::MAX_DATA_BYTES as u64) as usize];
        let mut left = part.length;
        while left > 0 {
            let data = &mut buffer[..left.min(frame::MAX_DATA_BYTES as u64) as usize];
            reader.read_exact(data).map_err(unreadable)?;
            left -= data.len() as u64;
            frame::write_data(stream, data)?;
        }
        Ok(Frame::End(Empty {}))
    }

    fn write(&self, name: String, stream: &UnixStream) -> Result<Frame, RelayError> {
        let ((output, uploads), path) =
            self.output.as_ref().zip(commit::inside(&name)).ok_or(RelayError::NotAllowed)?;
        let (mut file, target) =
            (output.committer().create(output, &self.attempt, path)?, output.location.join(path));
        if let Some(id) = file.upload_id() {
            uploads.record(output, Upload { name: name.clone(), id: id.into() })?;
        }
        let mut size = 0;
        loop {
            match frame::read::<StorageFrame>(stream)?.frame {
                Some(Frame::Data(data)) => {
                    file.write_all(&data).map_err(target.cannot("write"))?;
                    size += data.len() as u64;
                }
                Some(Frame::End(_)) => break,
                _ => return Err(RelayError::NotAllowed),
            }
        }
        Ok(Frame::Stored(OutputFile { receipt: file.finish().map_err(target.cannot("write"))?, name, size }))
    }
}
