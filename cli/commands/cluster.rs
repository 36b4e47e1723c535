//! `mrs cluster up`: a JobTracker and TaskTrackers as processes of their own, on one machine.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use clap::value_parser;
use mrs_client::{Client, ClusterFile};
use mrs_jobtracker::JobTracker;
use mrs_proto::TrackerState;
use mrs_proto::child::describe_exit;
use mrs_storage::PrivateFolder;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::process::Child;
use tokio::time::{sleep, timeout};

use crate::signals::Signals;
use crate::submit::TemporaryFolder;
use crate::{Error, Global, Result, print};

const POLL: Duration = Duration::from_millis(20);
const STOP_TIME: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a cluster until Ctrl-C, and print the line that points other commands at it
    Up(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// They are named node1, node2 and so on
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u32).range(1..=256))]
    trackers: u32,
    /// The trackers are dealt to /rack1, /rack2 and so on in turn. For block maps, /rackN also has a host storeN
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = value_parser!(u32).range(1..=256))]
    racks: u32,
    /// As for `mrs jobtracker`
    #[arg(long, value_name = "COMMAND")]
    block_map: Option<String>,
    /// Keep the cluster's state and work folders here [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub async fn run(Command::Up(arguments): Command, global: &Global) -> Result<()> {
    let mut signals = Signals::listen_with_hang_up()?;
    let temporary = TemporaryFolder::create()?;
    let folder = arguments.folder.as_deref().unwrap_or(temporary.path());
    let _lock = lock(folder)?;
    let mut daemons = Daemons {
        folder: std::path::absolute(folder).map_err(Error::cannot("find", folder))?,
        running: Vec::new(),
    };
    let outcome = signals.or_interrupted(daemons.run(&arguments, global)).await.unwrap_or(Ok(()));
    daemons.stop().await;
    outcome
}

/// Before anything in the folder is written. It leaves no mark, since the folder may hold the user's data too.
fn lock(folder: &Path) -> Result<File> {
    let lock = std::fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let lock = lock.map_err(Error::cannot("open", folder))?;
    match lock.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Err(mrs_storage::Error::FolderInUse(folder.into()).into()),
        Err(TryLockError::Error(cause)) => return Err(Error::cannot("lock", folder)(cause)),
    }
    // A JobTracker that was started by hand counts too.
    PrivateFolder::lock(&folder.join("state"))?;
    Ok(lock)
}

struct Daemons {
    folder: PathBuf,
    /// By name. The JobTracker is first.
    running: Vec<(String, Child)>,
}

impl Daemons {
    async fn run(&mut self, arguments: &Arguments, global: &Global) -> Result<()> {
        let (state, topology) = (self.folder.join("state"), self.folder.join("state/topology"));
        let trackers =
            (0..arguments.trackers).map(|at| format!("node{} /rack{}\n", at + 1, at % arguments.racks + 1));
        let table: String =
            trackers.chain((1..=arguments.racks).map(|rack| format!("store{rack} /rack{rack}\n"))).collect();
        std::fs::write(&topology, table).map_err(Error::cannot("write", &topology))?;
        let mut options: Vec<OsString> =
            vec!["--state".into(), state.clone().into(), "--topology".into(), topology.into()];
        options.extend(arguments.block_map.iter().flat_map(|command| ["--block-map".into(), command.into()]));
        self.start("jobtracker", "jobtracker", options)?;
        let admin_file = state.join(JobTracker::ADMIN_FILE);
        while !admin_file.exists() {
            self.check(usize::MAX).await?;
        }

        let slots = (mrs_tasktracker::default_slots() / arguments.trackers).max(1);
        for host in (1..=arguments.trackers).map(|number| format!("node{number}")) {
            let (file, work) = (state.join(JobTracker::TRACKER_FILE), self.folder.join(&host));
            let options = [
                format!("--host={host}").into(),
                format!("--slots={slots}").into(),
                "--cluster".into(),
                file,
                "--work".into(),
                work,
            ];
            self.start(&host, "tasktracker", options.map(PathBuf::into_os_string).into())?;
        }
        let cluster = ClusterFile::load(&admin_file)?;
        let client = Client::new(&cluster)?;
        let has_reported = |state| !matches!(state, TrackerState::Disconnected | TrackerState::Lost);
        while client.trackers().await?.iter().filter(|tracker| has_reported(tracker.state())).count()
            < arguments.trackers as usize
        {
            self.check(usize::MAX).await?;
        }

        print::message(format_args!(
            "{} trackers are up, with their logs in {}; Ctrl-C stops them",
            arguments.trackers,
            self.folder.display()
        ));
        let mut ui = mrs_web::Ui::start(cluster, 0).await?;
        print::message(format_args!("the web UI is at {}", ui.link()));
        let path = admin_file.display().to_string();
        print::result(global, &json!({"cluster": path, "ui": ui.link()}), |_| {
            format!("export MRS_CLUSTER={}", shell_words::quote(&path))
        })?;
        // Killing a tracker is a fair thing to try, so from here on only the JobTracker matters.
        loop {
            tokio::select! {
                outcome = self.check(1) => outcome?,
                () = ui.link_used() => {
                    print::message(format_args!("a browser has signed in; the link for another is {}", ui.link()))
                }
            }
        }
    }

    fn log(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }

    fn start(&mut self, name: &str, command: &str, options: Vec<OsString>) -> Result<()> {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.log(name))
            .map_err(Error::cannot("create", self.log(name)))?;
        let mut process = tokio::process::Command::new(std::env::current_exe().map_err(Error::Runtime)?);
        process
            .args([command, "--stop-with-parent"])
            .args(options)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log);
        // In a group of its own, so that Ctrl-C reaches it only through `stop`, in the right order.
        let child = process
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::cannot("start", Path::new(name)))?;
        self.running.push((name.to_owned(), child));
        Ok(())
    }

    /// Waits a moment, and fails if one of the first `essential` daemons has stopped.
    async fn check(&mut self, essential: usize) -> Result<()> {
        sleep(POLL).await;
        let ended =
            self.running.iter_mut().map(|(name, child)| Some((name.clone(), child.try_wait().ok()??)));
        let Some((name, status)) = ended.collect::<Vec<_>>().into_iter().take(essential).flatten().next()
        else {
            return Ok(());
        };
        let log = std::fs::read_to_string(self.log(&name)).unwrap_or_default();
        Err(Error::DaemonStopped(format!(
            "{name} {} ({})",
            describe_exit(status),
            log.lines().last().unwrap_or("no message")
        )))
    }

    /// Trackers first, so that the JobTracker hears their goodbyes.
    async fn stop(mut self) {
        let trackers = self.running.split_off(self.running.len().min(1));
        for mut group in [trackers, self.running] {
            for pid in group.iter().filter_map(|(_, child)| Pid::from_raw(child.id()? as i32)) {
                let _ = kill_process(pid, Signal::INT);
            }
            for (_, child) in &mut group {
                let _ = timeout(STOP_TIME, child.wait()).await;
            }
        }
    }
}
