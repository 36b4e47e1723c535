//! `mrs distcp`

use std::path::PathBuf;

use mrs_client::Client;
use mrs_migrate::{FindingKind, Transfer, TransferOptions, TransferReport};
use mrs_proto::Priority;

use crate::print::transfer as view;
use crate::signals::Signals;
use crate::submit::{absolute, embedded, positive_size, property, see_through, submit};
use crate::{Error, Global, Result, print};

#[derive(clap::Args)]
pub struct Arguments {
    /// Copy only what differs
    #[arg(long)]
    update: bool,
    /// With --update, compare content even where the last copy's records say nothing has changed
    #[arg(long, requires = "update")]
    reread: bool,
    /// At the end, move what SOURCE lacks to a trash folder
    #[arg(long)]
    delete: bool,
    /// Refuse to delete more files than this [default: half of TARGET's, at least 10; 0 if SOURCE is empty]
    #[arg(long, value_name = "COUNT")]
    max_delete: Option<u64>,
    /// List what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Set aside a file that cannot be read, copy the rest, and exit with 1
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    common: Common,
}

/// What `distcp` and `verify` share.
#[derive(clap::Args)]
pub struct Common {
    /// A file or folder: a path, or an hdfs://, s3:// or warehouse:/// URI
    source: PathBuf,
    /// The copy itself, not a folder to put it in
    target: PathBuf,
    /// Keep to this file or folder, relative to both trees. May be repeated
    #[arg(long, value_name = "PATH")]
    only: Vec<PathBuf>,
    /// The most that the whole job reads from SOURCE in a second, such as 100m
    #[arg(long, value_name = "SIZE", value_parser = positive_size)]
    bandwidth: Option<u64>,
    /// How much of a large file one map takes [default: 64m; 128m to HDFS]
    #[arg(long, value_name = "SIZE", value_parser = positive_size)]
    split_size: Option<u64>,
    #[arg(long, value_name = "NAME")]
    queue: Option<String>,
    /// very_high, high, normal, low or very_low
    #[arg(long)]
    priority: Option<Priority>,
    /// A job property, such as dfs.replication=2
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = property)]
    properties: Vec<(String, String)>,
    /// If the gate is closed, wait for it to open
    #[arg(long)]
    wait_for_gate: bool,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let Arguments { update, reread, delete, max_delete, dry_run, keep_going, common } = arguments;
    let (max_deletes, set_aside) = (max_delete, keep_going);
    let options =
        TransferOptions { update, reread, delete, max_deletes, dry_run, set_aside, ..Default::default() };
    let copy = |source, target| Transfer { options, ..Transfer::copy(source, target) };
    common
        .run(global, copy, |report| {
            view::report(global, &report, view::copy_summary(&report, dry_run))?;
            match report.found(FindingKind::SetAside).count() {
                0 => Ok(()),
                count => Err(Error::SetAside(count)),
            }
        })
        .await
}

impl Common {
    /// Runs what `describe` makes of the two trees, on the cluster or else in this process.
    pub async fn run(
        self,
        global: &Global,
        describe: impl FnOnce(PathBuf, PathBuf) -> Transfer,
        conclude: impl FnOnce(TransferReport) -> Result<()>,
    ) -> Result<()> {
        let mut transfer = describe(absolute(&self.source)?, absolute(&self.target)?).only(self.only);
        transfer.options.bandwidth = self.bandwidth.unwrap_or(0);
        transfer.options.piece_size = self.split_size.unwrap_or(0);
        transfer.job.queue = self.queue.unwrap_or_default();
        transfer.job.priority = self.priority.map(i32::from);
        transfer.job.properties = self.properties.into_iter().collect();
        let mut signals = Signals::listen()?;
        let work = async |client: &Client| {
            conclude(run_transfer(&mut signals, client, &transfer, self.wait_for_gate).await?)
        };
        embedded::run_unless_named(global, work).await
    }
}

/// Submits the transfer's jobs and follows them, so that Ctrl-C kills it.
pub async fn run_transfer(
    signals: &mut Signals,
    client: &Client,
    transfer: &Transfer,
    wait_for_gate: bool,
) -> Result<TransferReport> {
    let mut rounds = transfer.rounds();
    loop {
        let submitted = submit(signals, client, async || Ok(rounds.job_spec()), wait_for_gate).await;
        let (accepted, interrupted) =
            if rounds.has_begun() { submitted.map_err(Error::midway) } else { submitted }?;
        accepted.warnings.iter().for_each(|warning| print::message(format_args!("warning: {warning}")));
        print::message(format_args!("submitted {}", accepted.job));
        let status = see_through(signals, client, &accepted.job, interrupted).await.map_err(Error::midway)?;
        if let Some(report) = rounds.on_end(client, status).await? {
            return Ok(report);
        }
    }
}
