//! `mrs jobtracker`

use std::path::PathBuf;

use mrs_client::{Client, ClusterFile};
use mrs_jobtracker::{JobTracker, Options};

use super::Parent;
use super::monitoring::Monitoring;
use crate::signals::Signals;
use crate::submit::absolute;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the journal and the cluster files, on a local disk
    #[arg(long, value_name = "DIR")]
    state: PathBuf,
    /// Port 0 takes a free port, which a restart reuses
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
    /// The HOST or HOST:PORT to put in cluster files, if not the address listened on
    #[arg(long, value_name = "ADDR")]
    advertise: Option<String>,
    /// A table with a host and its rack on each line. Changes take effect without a restart
    #[arg(long, value_name = "FILE")]
    topology: Option<PathBuf>,
    /// A command that gets file paths as arguments and prints where their blocks are
    #[arg(long, value_name = "COMMAND")]
    block_map: Option<String>,
    /// The folder that warehouse:/// paths are in
    #[arg(long, value_name = "URI")]
    warehouse: Option<PathBuf>,
    /// Settings and queues in TOML, or Hadoop's *-site.xml files. Changes take effect without a restart
    #[arg(long, value_name = "FILE", num_args = 1..)]
    conf: Vec<PathBuf>,
    /// Start a new site, with its gate closed and the certificates, users and queues of the one that this
    /// admin's cluster file names. Has no effect once the state folder is in use
    #[arg(long, value_name = "CLUSTER_FILE")]
    replica_of: Option<PathBuf>,
    #[command(flatten)]
    parent: Parent,
    #[command(flatten)]
    pub monitoring: Monitoring,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        state,
        listen,
        advertise,
        topology,
        block_map,
        warehouse,
        conf,
        replica_of,
        parent,
        monitoring,
    } = arguments;
    let mut signals = Signals::listen()?;
    parent.watch()?;
    let metrics = monitoring.listen().await?;
    let warehouse = warehouse.as_deref().map(absolute).transpose()?;
    let admin_file = state.join(JobTracker::ADMIN_FILE);
    let original = match replica_of.filter(|_| !admin_file.exists()) {
        Some(file) => Some(Client::pinned(&ClusterFile::load(&file)?)?.export_identity().await?),
        None => None,
    };
    let mut jobtracker = JobTracker::start(Options {
        listen,
        advertise,
        topology,
        block_map,
        warehouse,
        conf,
        original,
        ..Options::new(state)
    })
    .await?;
    let monitor = jobtracker.monitor.clone();
    metrics.serve(move || monitor.clone().read());
    tracing::info!(
        "listening at {}; the cluster file is {}",
        jobtracker.admin_file.address,
        admin_file.display()
    );
    tokio::select! {
        _ = signals.next() => Ok(()),
        error = jobtracker.failure() => Err(Error::midway(error)),
    }
}
