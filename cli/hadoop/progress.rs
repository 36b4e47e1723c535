//! Runs a program's jobs, and reports on them as Hadoop's client does.

use mrs_client::{Client, JobRequest, Run};
use mrs_proto::{JobState, JobStatus};

use super::{counters, log};
use crate::signals::Signals;
use crate::submit::embedded;
use crate::{Error, Global, Result};

const LOGGER: &str = "mapreduce.Job";

/// Returns the last job's status, with `detach` as soon as the first has been accepted.
pub async fn run(request: &JobRequest, detach: bool, global: &Global) -> Result<JobStatus> {
    // A job on a cluster outlives the terminal, and only there can it be left to run.
    let has_cluster = global.cluster_file()?.is_some();
    let mut signals = if has_cluster { Signals::listen() } else { Signals::listen_with_hang_up() }?;
    let detach = detach && has_cluster;
    embedded::run_unless_named(global, async |client| run_on(client, request, detach, &mut signals).await)
        .await
}

/// The first signal kills the job, and the second leaves without waiting for that.
async fn run_on(
    client: &Client,
    request: &JobRequest,
    detach: bool,
    signals: &mut Signals,
) -> Result<JobStatus> {
    let mut starting = std::pin::pin!(client.start(request));
    let (mut run, mut is_killed) = match signals.or_interrupted(&mut starting).await {
        Ok(run) => (run?, false),
        Err(_) => (signals.or_interrupted(starting).await??, true),
    };
    run.accepted().warnings.iter().for_each(|warning| log::warn(LOGGER, warning));
    let mut progress = Progress::default();
    progress.show(&run.status());
    if detach && !is_killed {
        return Ok(run.status());
    }
    loop {
        if is_killed {
            run.kill();
        }
        match signals.or_interrupted(progress.follow(&mut run)).await {
            Err(_) if !is_killed => is_killed = true,
            outcome => break outcome?,
        }
    }
    conclude(client, run.wait().await.map_err(Error::midway)?).await
}

/// What has been said of the current job.
#[derive(Default)]
struct Progress {
    job: String,
    line: String,
    notes: usize,
    waiting: String,
}

impl Progress {
    async fn follow(&mut self, run: &mut Run) {
        while let Some(status) = run.next_status().await {
            self.show(&status);
        }
    }

    fn show(&mut self, status: &JobStatus) {
        if status.id != self.job {
            log::info(LOGGER, format_args!("Running job: {}", status.id));
            *self = Self { job: status.id.clone(), ..Self::default() };
        }
        status.notes.iter().skip(self.notes).for_each(|note| log::warn(LOGGER, note));
        self.notes = status.notes.len();
        let [maps, reduces] = completion(status).map(|share| (share * 100.0) as u32);
        say_if_new(&mut self.line, format!(" map {maps}% reduce {reduces}%"));
        let is_idle = [status.maps, status.reduces].iter().flatten().all(|tasks| tasks.running == 0);
        if let Some(waiting) = status.waiting.as_ref().filter(|_| is_idle) {
            say_if_new(&mut self.waiting, format!("Waiting: {}", waiting.reason));
        }
    }
}

fn say_if_new(last: &mut String, line: String) {
    if *last != line {
        log::info(LOGGER, &line);
        *last = line;
    }
}

/// Of the maps and of the reduces, from 0 to 1.
pub fn completion(job: &JobStatus) -> [f64; 2] {
    let (headway, has_reduces) =
        (job.progress.unwrap_or_default(), job.reduces.unwrap_or_default().total > 0);
    match job.state() {
        JobState::Succeeded => [1.0, has_reduces.into()],
        // To Hadoop, the shuffle is the first third of a reduce.
        _ if has_reduces => [headway.maps, (headway.shuffle + 2.0 * headway.reduces) / 3.0],
        _ => [headway.maps, 0.0],
    }
}

async fn conclude(client: &Client, job: JobStatus) -> Result<JobStatus> {
    // The job's own error is enough if these cannot be had.
    let failures = client.job_detail(&job.id, 0).await.map(|detail| detail.failures).unwrap_or_default();
    for failure in failures {
        let input =
            if failure.input.is_empty() { String::new() } else { format!(", reading {}", failure.input) };
        let place =
            format!("{} attempts failed like this, on {}{input}", failure.count, failure.hosts.join(", "));
        let details = log::continuation(&format!("{}\n{place}", failure.cause));
        log::info(LOGGER, format_args!("Task Id : {}, Status : FAILED\n{details}", failure.attempt));
    }
    let ending = match job.state() {
        JobState::Succeeded => "completed successfully".into(),
        state => {
            let (state, cause) =
                (state.to_string().to_uppercase(), job.error().lines().next().unwrap_or_default());
            format!("failed with state {state} due to: {cause}")
        }
    };
    log::info(LOGGER, format_args!("Job {} {ending}", job.id));
    log::info(LOGGER, counters::describe(&job.counters));
    if job.state() == JobState::Succeeded { Ok(job) } else { Err(Error::JobEnded(job.into())) }
}
