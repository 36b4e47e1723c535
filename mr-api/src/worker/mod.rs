//! The executable as a worker: it runs one job's tasks, one at a time, until its TaskTracker hangs up.

mod panic;

use std::io::{self, BufReader, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mrs_proto::offspring::{MARK_VARIABLE, kill_marked};
use mrs_proto::worker_report::Report;
use mrs_proto::{JobSetup, Progress, RERUN_VARIABLE, Task, WorkerReport, bytes_to_path, frame};
pub(crate) use panic::catch_panic;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, kill_current_process_group};

use crate::context::{PROGRESS, take_status};
use crate::stage::{Assignment, ErasedStage};
use crate::testing::Variation;
use crate::{Result, error};

const PROGRESS_PERIOD: Duration = Duration::from_millis(100);
/// Room for any message, and a bound on what a job's error can put in the journal.
const MAX_ERROR_BYTES: usize = 8 << 10;

pub(crate) fn serve(socket: UnixStream, stages: &[(String, ErasedStage)]) -> Result {
    let setup: JobSetup = frame::read(&socket)?;
    let (mut tasks, watched) = (BufReader::new(socket.try_clone()?), socket.try_clone()?);
    std::thread::spawn(move || watch_for_hang_up(&watched));
    let socket = Arc::new(Mutex::new(socket));
    report_progress(socket.clone());
    while let Ok(task) = next_task(&mut tasks) {
        std::env::set_current_dir(bytes_to_path(&task.working_folder))?;
        let report = run_task(&setup, &task, stages, Variation::default());
        // What the task printed belongs in its own log, not the next task's.
        let _ = io::stdout().flush();
        take_status();
        send(&socket, || Some(report))?;
    }
    kill_family();
    Ok(())
}

/// For `mrs job rerun-task`: one task, on this thread alone, with standard input left to a debugger.
pub(crate) fn rerun(stages: &[(String, ErasedStage)]) -> Result {
    let socket = UnixStream::connect_addr(&SocketAddr::from_abstract_name(std::env::var(RERUN_VARIABLE)?)?)?;
    let (setup, task): (JobSetup, Task) = (frame::read(&socket)?, frame::read(&socket)?);
    std::env::set_current_dir(bytes_to_path(&task.working_folder))?;
    let report = Some(run_task(&setup, &task, stages, Variation::default()));
    Ok(frame::write(&socket, &WorkerReport { report })?)
}

pub(crate) fn run_task(
    setup: &JobSetup,
    task: &Task,
    stages: &[(String, ErasedStage)],
    variation: Variation,
) -> Report {
    panic::remember_messages();
    let mut failed_at = None;
    let outcome = catch_panic(|| {
        let stage = stages.iter().find(|(name, _)| *name == setup.stage).ok_or_else(|| {
            format!(
                "the program has no stage {:?}; register the same stages on every run of `main`",
                setup.stage
            )
        })?;
        let mut assignment = Assignment {
            attempt: task.attempt.parse()?,
            setup,
            task,
            variation,
            failed_at: None,
            largest_group: None,
        };
        (stage.1.run)(&mut assignment).inspect_err(|_| failed_at = assignment.failed_at)
    });
    let error = match outcome {
        Ok(done) => return Report::Done(done),
        Err(error) => error,
    };
    if let Some(&mrs_engine::Error::CorruptMapOutput { map }) = error.downcast_ref() {
        return Report::CorruptMap(map);
    }
    let mut failure = error::to_failure(&error);
    failure.message.truncate(failure.message.floor_char_boundary(MAX_ERROR_BYTES));
    if let Some(place) = failed_at {
        failure.message = format!("{}\n  input: {place}", failure.message);
    }
    Report::Failed(failure)
}

/// Makes the report under the lock, so that a task's status cannot follow its result.
fn send(socket: &Mutex<UnixStream>, report: impl FnOnce() -> Option<Report>) -> io::Result<()> {
    let socket = socket.lock().unwrap_or_else(PoisonError::into_inner);
    report().map_or(Ok(()), |report| frame::write(&*socket, &WorkerReport { report: Some(report) }))
}

fn next_task(tasks: &mut BufReader<UnixStream>) -> io::Result<Task> {
    if tasks.buffer().is_empty() {
        // A thread that waits in `read` is woken in vain when the TaskTracker takes its report.
        wait_for(tasks.get_ref(), PollFlags::IN);
    }
    frame::read(tasks)
}

fn wait_for(socket: &UnixStream, event: PollFlags) {
    let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(socket, event)], None));
}

/// On a thread of its own, so that a dead TaskTracker is noticed in the middle of a task too.
fn watch_for_hang_up(socket: &UnixStream) {
    wait_for(socket, PollFlags::RDHUP);
    kill_family();
}

fn kill_family() {
    if let Ok(mark) = std::env::var(MARK_VARIABLE) {
        kill_marked(&mark);
    }
    // The TaskTracker made this process the leader of a group, which holds the job's children.
    let _ = kill_current_process_group(Signal::KILL);
}

fn report_progress(socket: Arc<Mutex<UnixStream>>) {
    std::thread::spawn(move || {
        let mut reported = 0;
        loop {
            std::thread::sleep(PROGRESS_PERIOD);
            if std::mem::replace(&mut reported, PROGRESS.ticks()) != reported {
                let progress = Progress { done: PROGRESS.done(), total: PROGRESS.total() };
                let _ = send(&socket, || Some(Report::Progress(progress)));
                let largest_group = || Some(PROGRESS.largest_group()).filter(|&records| records > 0);
                let _ = send(&socket, || largest_group().map(Report::LargestGroup));
                let _ = send(&socket, || take_status().map(Report::Status));
            }
        }
    });
}
