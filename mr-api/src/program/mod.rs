//! A job's executable: its stages, its driver, and the role that it was started in.

mod dataset;
mod driver;
mod job;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

pub use dataset::{Dataset, Files};
pub(crate) use driver::drive;
pub use driver::{Driver, Ending, Finished};
pub use job::{Job, Registered};
use mrs_proto::{JOB_SIGNATURE, ROLE_VARIABLE};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::stage::ErasedStage;
use crate::{Result, Stage, worker};

pub(crate) type DriverFunction = Box<dyn FnOnce(&mut Driver) -> Result<Option<Job>>>;

/// What a job's `main` builds and runs.
///
/// `mrs submit-job` runs the executable once as the *driver*, which says what jobs to run, and
/// TaskTrackers run it as *workers*, which skip the driver. One stage without settings needs no driver:
/// `Program::from(stage).run()`.
///
/// ```no_run
/// use mr_api::{Output, Program, Stage, Utf8Lines};
///
/// fn main() -> std::process::ExitCode {
///     let mut program = Program::new();
///     let select = Stage::read::<Utf8Lines>().map_with(
///         |prefix: String, _| Ok(prefix),
///         |prefix, line, out: &mut Output| {
///             if line.starts_with(prefix.as_str()) {
///                 out.write(line);
///             }
///             Ok(())
///         },
///     );
///     let select = program.stage("select", select);
///     program.driver(move |driver| {
///         let prefix = driver.args().first().and_then(|arg| arg.to_str()).ok_or("give a prefix after --")?;
///         select.job(&prefix.to_owned())
///     });
///     program.run()
/// }
/// ```
#[derive(Default)]
pub struct Program {
    pub(crate) stages: Vec<(String, ErasedStage)>,
    pub(crate) driver: Option<DriverFunction>,
}

impl Program {
    /// A program with no stages yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A program of one stage, whose settings are worked out from the command line.
    pub fn with_settings<S: Serialize + DeserializeOwned + 'static>(
        stage: impl Into<Stage<S>>,
        settings: impl FnOnce(&Driver) -> Result<S> + 'static,
    ) -> Self {
        let mut program = Self::new();
        let only = program.stage("main", stage);
        program.driver(move |driver| only.job(&settings(driver)?));
        program
    }

    /// Registers a stage, under the name by which workers find it.
    ///
    /// # Panics
    /// If the program already has a stage of that name.
    pub fn stage<S, In, Out>(
        &mut self,
        name: &str,
        stage: impl Into<Stage<S, In, Out>>,
    ) -> Registered<S, In, Out> {
        assert!(self.stages.iter().all(|(taken, _)| taken != name), "two stages are named {name:?}");
        let stage = stage.into().erased;
        let registered = Registered::new(name, &stage);
        self.stages.push((name.to_owned(), stage));
        registered
    }

    /// Sets the driver, which returns the program's last [`Job`], or `()` if it has [run](Driver::run)
    /// all of them itself. Its error ends `mrs submit-job` with that message.
    pub fn driver<Last: Ending>(&mut self, driver: impl FnOnce(&mut Driver) -> Result<Last> + 'static) {
        self.driver = Some(Box::new(|link| driver(link).map(Ending::last_job)));
    }

    /// Acts as the driver or as a worker. Started by anything but `mrs`, hands itself and its arguments
    /// to `mrs submit-job`.
    pub fn run(self) -> ExitCode {
        let outcome = match std::env::var(ROLE_VARIABLE).as_deref() {
            Ok("worker") => take_socket().and_then(|socket| worker::serve(socket, &self.stages)),
            Ok("rerun") => worker::rerun(&self.stages),
            Ok("driver") => take_socket().and_then(|socket| driver::serve(socket, self.driver)),
            _ => hand_over(),
        };
        outcome.map_or_else(
            |error| {
                eprintln!("error: {error}");
                ExitCode::from(2)
            },
            |()| ExitCode::SUCCESS,
        )
    }
}

impl From<Stage> for Program {
    fn from(stage: Stage) -> Self {
        Self::with_settings(stage, |driver| match driver.args().first() {
            Some(extra) => Err(format!("this job takes no arguments of its own, but got {extra:?}").into()),
            None => Ok(()),
        })
    }
}

/// Moves the socket off standard input, where the job's code or its children could disturb it.
fn take_socket() -> Result<UnixStream> {
    let socket = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(std::fs::File::open("/dev/null")?)?;
    Ok(socket.into())
}

fn hand_over() -> Result {
    let cause = Command::new("mrs")
        .arg("submit-job")
        .arg(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .exec();
    Err(format!("{JOB_SIGNATURE}: {cause}; put `mrs` on the PATH").into())
}
