//! The options that every long-running command has: its metrics and its log.

use mrs_proto::metrics::{self, Sheet};
use tokio::net::TcpListener;

use crate::{Error, Result, logging};

#[derive(clap::Args)]
#[command(next_help_heading = "Monitoring")]
pub struct Monitoring {
    /// Serve Prometheus metrics at http://ADDR/metrics, with no credential. A bare port is on 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    metrics_listen: Option<String>,
    #[command(flatten)]
    pub log: logging::Options,
}

/// Bound before the daemon starts, so that a port in use changes nothing.
pub struct MetricsPort(Option<TcpListener>);

impl Monitoring {
    pub async fn listen(&self) -> Result<MetricsPort> {
        let Some(given) = &self.metrics_listen else { return Ok(MetricsPort(None)) };
        let address = given.parse::<u16>().map_or(given.clone(), |port| format!("127.0.0.1:{port}"));
        let failed = |cause| Error::MetricsPort { address: address.clone(), cause };
        let listener = TcpListener::bind(&address).await.map_err(failed)?;
        tracing::info!("metrics are at http://{}/metrics", listener.local_addr().map_err(failed)?);
        Ok(MetricsPort(Some(listener)))
    }
}

impl MetricsPort {
    /// Until the process ends.
    pub fn serve<Reading: Future<Output = Option<Sheet>> + Send + 'static>(
        self,
        read: impl Fn() -> Reading + Clone + Send + Sync + 'static,
    ) {
        self.0.map(|listener| tokio::spawn(metrics::serve(listener, read)));
    }
}
