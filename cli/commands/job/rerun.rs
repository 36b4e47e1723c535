//! `mrs job rerun-task`

use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use mrs_client::Client;
use mrs_proto::program::Source;
use mrs_proto::text::describe_input;
use mrs_proto::{
    AttemptId, BUILT_IN_COMMAND, Failure, MapRecipe, TaskKind, VERSION, bytes_to_path, path_to_bytes,
};
use mrs_tasktracker::Rerun;
use serde_json::json;

use crate::print::{self, job as view};
use crate::signals::{Signals, Stop};
use crate::submit::{TemporaryFolder, last_failure};
use crate::{Error, Global, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// A map's attempt, as a failure names it
    attempt: AttemptId,
    /// Run this build of the job's executable, such as one with debug information or a fix
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    /// Create this folder, and keep in it what the map of a map-only job writes
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// A command to run it under, such as `rust-gdb --args`
    #[arg(last = true, value_name = "DEBUGGER")]
    debugger: Vec<OsString>,
}

pub async fn run(Arguments { attempt, program, output, debugger }: Arguments, global: &Global) -> Result<()> {
    if attempt.task.kind != TaskKind::Map {
        return Err(Error::NotAMap(attempt));
    }
    let mut signals = Signals::listen_with_hang_up()?;
    let folder = TemporaryFolder::create()?;
    let recipe = match global.cluster_file()? {
        Some(_) => {
            signals
                .or_interrupted(fetch(&global.client()?, attempt, program.is_none(), folder.path()))
                .await??
        }
        None => last_failure::load(&attempt.to_string())?.recipe.unwrap_or_default(),
    };
    let is_debugged = !debugger.is_empty();
    let command = [debugger, command(&recipe, program)?].concat();
    let input = describe_input(&recipe.parts).unwrap_or("no input".into());
    print::message(format_args!("running {attempt} here, on {input}"));
    let rerun =
        Rerun { attempt, recipe, command, folder: folder.path().into(), output, owns_stdout: !global.json };
    // Under a debugger, Ctrl-C is for the debugger.
    let stop = async { while signals.next().await == Stop::Interrupt && is_debugged {} };
    let outcome = tokio::select! {
        outcome = rerun.run() => outcome?,
        () = stop => return Err(Error::Interrupted),
    };
    let counters = view::counters_to_json(outcome.as_ref().map_or(&[], |output| &output.counters));
    let error = outcome.as_ref().err().map(Failure::to_string);
    let state = if outcome.is_ok() { "succeeded" } else { "failed" };
    let result =
        json!({"attempt": attempt.to_string(), "state": state, "error": error, "counters": counters});
    print::result(global, &result, |result| view::describe_counters(&result["counters"]))?;
    outcome.map_err(Error::RerunFailed)?;
    print::message("the map succeeded; nothing was published");
    Ok(())
}

/// The recipe, with its paths leading to copies of the job's files in `folder`.
async fn fetch(
    client: &Client,
    attempt: AttemptId,
    with_executable: bool,
    folder: &Path,
) -> Result<MapRecipe> {
    let mut recipe = client.map_recipe(&attempt.to_string()).await?;
    let download = async |hash: &str, name: String| {
        let path = folder.join(name);
        client.download(&attempt.job().to_string(), hash, &path).await?;
        std::fs::set_permissions(&path, Permissions::from_mode(0o500))
            .map_err(Error::cannot("protect", &path))?;
        Ok::<_, Error>(path_to_bytes(path))
    };
    let brief = recipe.brief.get_or_insert_default();
    for (number, file) in brief.side_files.iter_mut().enumerate() {
        file.path = download(&file.hash, format!("file-{number}")).await?;
    }
    if let Some(program) = &mut brief.program
        && let (true, Some(Source::Executable(hash))) = (with_executable, &program.source)
    {
        program.path = download(hash, "job".into()).await?;
    }
    Ok(recipe)
}

fn command(recipe: &MapRecipe, chosen: Option<PathBuf>) -> Result<Vec<OsString>> {
    let program = recipe.brief.as_ref().and_then(|brief| brief.program.clone()).unwrap_or_default();
    let chosen = chosen.map(|path| path.canonicalize().map_err(Error::cannot("find", path))).transpose()?;
    let Some(Source::BuiltIn(name)) = program.source else {
        return Ok(vec![chosen.unwrap_or_else(|| bytes_to_path(&program.path).into()).into()]);
    };
    if chosen.is_none() && program.version != VERSION {
        print::message(format_args!(
            "warning: the job ran in mrs {}, and this is {VERSION}",
            program.version
        ));
    }
    let mrs = chosen.map_or_else(std::env::current_exe, Ok).map_err(Error::Runtime)?;
    Ok(vec![mrs.into(), BUILT_IN_COMMAND.into(), name.into()])
}
