//! Calls to whichever NameNode is active.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hadoop_native::HadoopError;
use hadoop_native::rpc::{RpcCallError, RpcConnection, RpcConnectionSettings};
use hadoop_native::security::KerberosServerPrincipal;
use prost::Message;
use tokio::runtime::Handle;
use tokio::sync::Mutex;

use super::error::Exception;
use super::protocol::{GetFileInfo, Status, StatusReply};
use super::settings::Settings;

/// How long to try NameNodes of which none has ever answered, since the address is probably wrong.
const FIRST_CONTACT: Duration = Duration::from_secs(3);
/// Exceptions that say to ask another NameNode, or the same one later.
const NOT_NOW: [&str; 4] =
    ["StandbyException", "ObserverRetryOnActiveException", "RetriableException", "NotReplicatedYetException"];

/// The wait after so many failed tries.
pub(super) fn pause(tries: u32) -> Duration {
    Duration::from_millis(2 << tries.min(9))
}

pub(super) struct NameNode {
    pub settings: Settings,
    pub runtime: Handle,
    /// One for each address in the settings.
    connections: Vec<Mutex<Option<Arc<RpcConnection<()>>>>>,
    active: AtomicUsize,
    has_answered: AtomicBool,
}

impl NameNode {
    pub fn new(settings: Settings, runtime: Handle) -> Self {
        let connections = settings.namenodes.iter().map(|_| Mutex::default()).collect();
        Self { settings, runtime, connections, active: 0.into(), has_answered: false.into() }
    }

    pub fn status(&self, path: &str) -> io::Result<Option<Status>> {
        match self.call("getFileInfo", GetFileInfo { path: path.into() }) {
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => Ok(None),
            reply => reply.map(|StatusReply { status }| status),
        }
    }

    pub fn call<Reply: Message + Default>(&self, method: &str, request: impl Message) -> io::Result<Reply> {
        self.runtime.block_on(self.call_async(method, request))
    }

    /// Makes a call that fails if it is made twice. `is_done` says whether the first one worked after all.
    pub fn call_once(
        &self,
        method: &str,
        request: impl Message,
        is_done: impl FnOnce() -> io::Result<bool>,
    ) -> io::Result<()> {
        match self.call(method, request) {
            Err(error) if Exception::behind(&error).is_some_and(|e| e.was_repeated) && is_done()? => Ok(()),
            outcome => outcome,
        }
    }

    /// Goes round the NameNodes until one takes the call. Sends it again if its answer is lost.
    pub async fn call_async<Reply: Message + Default>(
        &self,
        method: &str,
        request: impl Message,
    ) -> io::Result<Reply> {
        let (request, started) = (request.encode_length_delimited_to_vec(), Instant::now());
        let (mut was_repeated, mut rounds) = (false, 0);
        loop {
            let (first, count) = (self.active.load(Relaxed), self.connections.len());
            let mut failures = Vec::new();
            for index in (first..count).chain(0..first) {
                let failure = match self.send(index, method, &request, &mut was_repeated).await {
                    Ok(reply) => {
                        self.has_answered.store(true, Relaxed);
                        self.active.store(index, Relaxed);
                        return Ok(Reply::decode_length_delimited(reply)?);
                    }
                    Err(HadoopError::IOError(cause)) => cause.to_string(),
                    Err(HadoopError::RPCError(class, text) | HadoopError::FatalRPCError(class, text)) => {
                        self.has_answered.store(true, Relaxed);
                        let exception = Exception { was_repeated, ..Exception::new(&class, &text) };
                        if !NOT_NOW.contains(&exception.class.as_str()) {
                            return Err(exception.into());
                        }
                        exception.message
                    }
                    Err(cause) => return Err(io::Error::other(cause)),
                };
                failures.push(format!("{}: {failure}", self.settings.namenodes[index]));
            }
            let patience =
                if self.has_answered.load(Relaxed) { self.settings.namenode_timeout } else { FIRST_CONTACT };
            if started.elapsed() > patience {
                return Err(io::Error::new(
                    ErrorKind::TimedOut,
                    format!(
                        "no NameNode is serving ({}); check that HDFS is up, and that this is its RPC address or \
                         a name service in HADOOP_CONF_DIR",
                        failures.join("; ")
                    ),
                ));
            }
            tokio::time::sleep(pause(rounds)).await;
            rounds += 1;
        }
    }

    /// Sets `is_in_doubt` if the NameNode may have acted without our hearing of it.
    async fn send(
        &self,
        index: usize,
        method: &str,
        request: &[u8],
        is_in_doubt: &mut bool,
    ) -> Result<Bytes, HadoopError> {
        let connection = self.connection(index).await?;
        match connection.call(method, request).await {
            Err(error) if error.can_retry_after_disconnect(true) => {
                *is_in_doubt |= !error.can_retry_after_disconnect(false);
                self.connections[index].lock().await.take_if(|kept| Arc::ptr_eq(kept, &connection));
                Err(match error.into_error() {
                    lost @ HadoopError::IOError(_) => lost,
                    about_another_call => io::Error::other(about_another_call).into(),
                })
            }
            outcome => outcome.map_err(RpcCallError::into_error),
        }
    }

    async fn connection(&self, index: usize) -> Result<Arc<RpcConnection<()>>, HadoopError> {
        if let Some(alive) = self.connections[index].lock().await.clone().filter(|kept| kept.is_alive()) {
            return Ok(alive);
        }
        // Not under the lock, or callers would wait out a silent host one after another.
        let (address, hadoop) = (&self.settings.namenodes[index], &self.settings.hadoop);
        let token_service = match &self.settings.name_service {
            Some(name) => format!("ha-hdfs:{name}"),
            None => hadoop.token_service(address),
        };
        let principal = match hadoop.get("dfs.namenode.kerberos.principal") {
            Some(principal) => KerberosServerPrincipal::Configured(principal.into()),
            None => KerberosServerPrincipal::Pattern(
                hadoop.get("dfs.namenode.kerberos.principal.pattern").unwrap_or("*").into(),
            ),
        };
        let options = RpcConnectionSettings {
            protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol",
            token_kind: "HDFS_DELEGATION_TOKEN",
            token_service: &token_service,
            token_service_aliases: &[],
            token: None,
            effective_user: None,
            auth: None,
            server_principal: Some(principal),
        };
        let connection =
            Arc::new(RpcConnection::connect(address, options, None, hadoop, &self.runtime).await?);
        Ok(self.connections[index].lock().await.insert(connection).clone())
    }
}
