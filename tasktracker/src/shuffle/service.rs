//! Serves this tracker's map outputs, and the files in its cache, to its peers.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::Arc;

use mrs_proto::map_outputs_server::{self, MapOutputsServer};
use mrs_proto::metrics::Counter;
use mrs_proto::transport::{bearer_token, file_chunks};
use mrs_proto::{FetchChunk, FetchRequest, FileChunk, FileWanted, JobId, MapShare, bytes_to_path};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};

use super::MapOutputs;
use crate::Error;
use crate::programs::Programs;
use crate::vitals::Meters;

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_READ_AHEAD: usize = 4;

pub(crate) async fn serve(
    mut server: Server,
    incoming: TcpIncoming,
    outputs: Arc<MapOutputs>,
    programs: Arc<Programs>,
    meters: Arc<Meters>,
) -> Result<(), Error> {
    let health = mrs_proto::transport::health(meters.is_fit.subscribe()).await;
    let service =
        MapOutputsServer::new(Service { outputs, programs, meters }).max_decoding_message_size(1024);
    Ok(server.add_service(service).add_service(health).serve_with_incoming(incoming).await?)
}

struct Service {
    outputs: Arc<MapOutputs>,
    programs: Arc<Programs>,
    meters: Arc<Meters>,
}

impl Service {
    /// The job, if the request shows its secret.
    fn admit<T>(&self, request: &Request<T>, job: &str) -> Result<JobId, Status> {
        let secret = bearer_token(request.metadata()).unwrap_or_default();
        let job = job.parse().ok().filter(|&job| self.outputs.is_secret_of(job, secret));
        job.ok_or_else(|| Status::unauthenticated("this tracker holds no job with that secret"))
    }
}

#[tonic::async_trait]
impl map_outputs_server::MapOutputs for Service {
    type FetchStream = ReceiverStream<Result<FetchChunk, Status>>;
    type DownloadStream = Pin<Box<dyn Stream<Item = Result<FileChunk, Status>> + Send>>;

    async fn download(&self, request: Request<FileWanted>) -> Result<Response<Self::DownloadStream>, Status> {
        self.admit(&request, &request.get_ref().job)?;
        let path = self.programs.find_once_downloaded(&request.get_ref().hash).await;
        let file =
            tokio::fs::File::open(path.ok_or_else(|| Status::not_found("it has no such file"))?).await?;
        Ok(Response::new(Box::pin(file_chunks(file).map(|chunk| Ok(chunk?)))))
    }

    async fn fetch(&self, request: Request<FetchRequest>) -> Result<Response<Self::FetchStream>, Status> {
        let job = self.admit(&request, &request.get_ref().job)?;
        let shares = self.outputs.shares(job, request.get_ref().partition);
        let (chunks, stream) = mpsc::channel(CHUNKS_READ_AHEAD);
        let served = self.meters.served_bytes.clone();
        tokio::task::spawn_blocking(move || {
            let _span = tracing::info_span!("job", %job).entered();
            Sender { chunks, served, data: Vec::new(), shares: Vec::new(), offset: 0 }.send_all(shares)
        });
        Ok(Response::new(ReceiverStream::new(stream)))
    }
}

struct Sender {
    chunks: mpsc::Sender<Result<FetchChunk, Status>>,
    served: Counter,
    data: Vec<u8>,
    shares: Vec<MapShare>,
    /// In the stream's data, of the next byte.
    offset: u64,
}

impl Sender {
    fn send_all(mut self, shares: Vec<MapShare>) {
        for mut share in shares {
            match self.send_data(&mut share) {
                Ok(()) => self.shares.push(share),
                Err(_) if self.chunks.is_closed() => return,
                // The reduce will find the map missing, and it will run again.
                Err(error) => tracing::warn!(map = share.map, "cannot read a map's output: {error}"),
            }
        }
        let _ = self.flush();
    }

    /// Sends the share's bytes, and makes its extents say where in the stream they are.
    fn send_data(&mut self, share: &mut MapShare) -> io::Result<()> {
        let path = std::mem::take(&mut share.path);
        if share.extents.is_empty() {
            return Ok(());
        }
        let file = File::open(bytes_to_path(&path))?;
        for extent in &mut share.extents {
            let (mut at, end) = (extent.offset, extent.offset + extent.length);
            extent.offset = self.offset;
            while at < end {
                let start = self.data.len();
                let length = (end - at).min((CHUNK_BYTES - start) as u64);
                self.data.reserve_exact(CHUNK_BYTES - start);
                self.data.resize(start + length as usize, 0);
                self.offset += length;
                file.read_exact_at(&mut self.data[start..], at)?;
                at += length;
                if self.data.len() == CHUNK_BYTES {
                    self.flush()?;
                }
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.served.inc_by(self.data.len() as u64);
        let chunk = FetchChunk {
            data: std::mem::take(&mut self.data).into(),
            shares: std::mem::take(&mut self.shares),
        };
        self.chunks.blocking_send(Ok(chunk)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
