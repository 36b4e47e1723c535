//! How the parts of a cluster reach and trust each other: TLS, bearer tokens and the cluster file.

mod cluster_file;
mod codec;
mod files;
mod introspection;

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpListener;
use tonic::metadata::{Ascii, MetadataMap, MetadataValue};
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity, Server, ServerTlsConfig};
use tonic::{Request, Status};

pub use cluster_file::{ClusterFile, ClusterFileError, KeyPair, write_private};
pub(crate) use codec::LeanCodec;
pub use files::{file_chunks, is_file_hash};
pub use introspection::{health, other_version, reflection, stating_version};

/// Certificates name a role, not a host, so that they hold at any address.
pub const JOBTRACKER_NAME: &str = "jobtracker.mrs.invalid";
/// The name in the certificate of every tracker's shuffle port.
pub const TASKTRACKER_NAME: &str = "tasktracker.mrs.invalid";

/// On a call: answer it here, even if clients are being sent to another site.
pub const PINNED_HEADER: &str = "mrs-pinned";
/// On a refusal: the `HOST:PORT` of the site that has taken over.
pub const REDIRECT_HEADER: &str = "mrs-redirect";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const PING_PERIOD: Duration = Duration::from_secs(5);
const PING_TIMEOUT: Duration = Duration::from_secs(10);
/// HTTP/2's defaults are far too small for the shuffle.
const STREAM_WINDOW: u32 = 8 << 20;
const FRAME_SIZE: u32 = 1 << 20;
/// All trackers connect at once after a restart. The system lowers this to its own limit.
const BACKLOG: i32 = 65_535;

/// An address, certificate or token that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum TransportError {
    #[error("cannot use the address {address:?} and its certificate: {}", crate::text::with_causes(.cause))]
    Endpoint { address: String, cause: tonic::transport::Error },
    #[error("cannot use the TLS key: {}", crate::text::with_causes(.0))]
    Key(tonic::transport::Error),
    #[error("the token holds characters that no token has; copy the cluster file again")]
    Token,
    #[error("cannot listen on {address}: {cause}; choose another address with --listen")]
    Listen { address: String, cause: io::Error },
}

/// A channel that shows a token on every call.
pub type Authorized = InterceptedService<Channel, Bearer>;

/// Adds a token to each request.
#[derive(Clone)]
pub struct Bearer(MetadataValue<Ascii>);

impl tonic::service::Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert("authorization", self.0.clone());
        Ok(request)
    }
}

pub fn authorize(channel: Channel, token: &str) -> Result<Authorized, TransportError> {
    let mut header: MetadataValue<Ascii> =
        format!("Bearer {token}").parse().map_err(|_| TransportError::Token)?;
    header.set_sensitive(true);
    Ok(InterceptedService::new(channel, Bearer(header)))
}

/// The token that a request shows.
pub fn bearer_token(metadata: &MetadataMap) -> Option<&str> {
    metadata.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")
}

/// A channel to the server at `address`, which must prove that `authority` signed it as `name`.
/// It connects at its first call, and again after a break.
pub fn channel(address: &str, name: &str, authority: &str) -> Result<Channel, TransportError> {
    let tls = ClientTlsConfig::new()
        .ca_certificate(Certificate::from_pem(authority))
        .domain_name(name)
        .timeout(CONNECT_TIMEOUT);
    let endpoint = Endpoint::from_shared(format!("https://{address}"))
        .and_then(|endpoint| endpoint.tls_config(tls))
        .map_err(|cause| TransportError::Endpoint { address: address.to_owned(), cause })?;
    Ok(endpoint
        .connect_timeout(CONNECT_TIMEOUT)
        .http2_keep_alive_interval(PING_PERIOD)
        .keep_alive_timeout(PING_TIMEOUT)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(4 * STREAM_WINDOW)
        .max_frame_size(FRAME_SIZE)
        .connect_lazy())
}

/// A gRPC server that speaks only TLS.
pub fn server(keys: &KeyPair) -> Result<Server, TransportError> {
    let identity = Identity::from_pem(&keys.certificate, &keys.key);
    let tls = ServerTlsConfig::new().identity(identity).timeout(PING_TIMEOUT);
    let server = Server::builder().tls_config(tls).map_err(TransportError::Key)?;
    Ok(server.http2_keepalive_interval(Some(6 * PING_PERIOD)))
}

/// Listens on `address`, and says which port that turned out to be.
pub async fn listen(address: &str) -> Result<(TcpIncoming, SocketAddr), TransportError> {
    let failed = |cause| TransportError::Listen { address: address.to_owned(), cause };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    socket2::SockRef::from(&listener).listen(BACKLOG).map_err(failed)?;
    let bound = listener.local_addr().map_err(failed)?;
    Ok((TcpIncoming::from(listener).with_nodelay(Some(true)), bound))
}

/// An `--advertise` value as `HOST:PORT`. A bare host takes the port that is listened on.
pub fn advertised(given: &str, port: u16) -> String {
    if let Ok(ip) = given.parse() {
        return SocketAddr::new(ip, port).to_string();
    }
    match given.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok()) {
        Some(_) => given.to_owned(),
        None => format!("{given}:{port}"),
    }
}

/// 128 random bits in hex, for tokens and names that must not be guessed or repeated.
pub fn random_token() -> String {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits).expect("the system has a source of randomness");
    format!("{:032x}", u128::from_le_bytes(bits))
}

/// What went wrong with a call, down to the root cause.
pub fn describe(status: &Status) -> String {
    use std::error::Error;
    let root = std::iter::successors(status.source(), |&cause| cause.source()).last();
    root.map_or_else(|| status.message().to_owned(), ToString::to_string)
}

/// This machine's name.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
