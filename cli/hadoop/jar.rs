//! `hadoop jar`: Hadoop's own jars are known by their names, and are never opened.

use std::ffi::OsString;
use std::path::Path;

use tokio::task::block_in_place;

use super::error::{BAD_USAGE, Error, FAILED, PORTING, Result};
use super::examples::EXAMPLES;
use super::namespace::FOLDER_VARIABLE;
use super::{Invocation, log, progress};
use crate::signals::Signals;
use crate::submit::gate;
use crate::{Global, print, streaming};

const STREAMING_LOGGER: &str = "streaming.StreamJob";
const BAD_ARGUMENTS: u8 = 2;

pub async fn run(words: &[String], global: &Global) -> Result<u8> {
    let Some((jar, words)) = words.split_first() else {
        print::message("Usage: hadoop jar <jar> [program] args...");
        return Ok(BAD_USAGE);
    };
    let name = jar.rsplit('/').next().unwrap_or_default();
    // A user's own my-examples.jar must not be taken for Hadoop's.
    let is = |kind| {
        name.contains(kind)
            && (name.starts_with("hadoop") || name.starts_with(kind) || !Path::new(jar).exists())
    };
    if is("streaming") {
        return Ok(streaming(words, global).await);
    }
    if is("examples") || is("jobclient") {
        return Ok(past_gate(global, async || Ok(example(words, global).await?)).await?);
    }
    print::message(format_args!(
        "Not a valid JAR: {jar}: mrs runs no Java, only the jobs of Hadoop's streaming and examples jars; {PORTING}"
    ));
    Ok(BAD_USAGE)
}

pub async fn streaming(words: &[String], global: &Global) -> u8 {
    let Err(error) = past_gate(global, async || run_streaming(words, global).await).await else { return 0 };
    match &error {
        crate::Error::JobEnded(_) => log::error(STREAMING_LOGGER, "Job not successful!"),
        error => log::error(STREAMING_LOGGER, error),
    }
    print::message("Streaming Command Failed!");
    streaming::exit_code(&error)
}

/// After a wait the whole command starts afresh, because `hdfs:///` may now be another site's warehouse.
async fn past_gate<T>(global: &Global, command: impl AsyncFn() -> crate::Result<T>) -> crate::Result<T> {
    loop {
        match command().await {
            Err(crate::Error::Client(mrs_client::Error::GateClosed(closure)))
                if gate::is_always_awaited() =>
            {
                gate::await_opening(&mut Signals::listen()?, &global.client()?, &closure).await?
            }
            outcome => return outcome,
        }
    }
}

async fn run_streaming(words: &[String], global: &Global) -> crate::Result<()> {
    let Invocation { namespace, words: own, .. } = Invocation::parse(words, global)?;
    let mut all: Vec<OsString> = words.iter().map(Into::into).collect();
    // Tasks have no cluster file, and may run `hadoop fs` themselves. A property reaches them as a variable.
    if namespace.lacks_hdfs() && words.iter().any(|word| word.contains("hdfs:///")) {
        let folder = block_in_place(|| namespace.stand_in())?;
        all.insert(0, format!("-D{FOLDER_VARIABLE}={folder}").into());
    }
    let resolve = |path: &Path, _: &_| {
        Ok(block_in_place(|| namespace.resolve(&path.to_string_lossy()))?.location.uri())
    };
    let Some(job) = streaming::prepare(all, global, &resolve)? else { return Ok(()) };
    job.warnings.iter().for_each(|warning| log::warn(STREAMING_LOGGER, warning));
    let status = progress::run(&job.request, job.background, global).await?;
    streaming::notes(&status).iter().for_each(|note| log::warn(STREAMING_LOGGER, note));
    if let Some(output) = own.iter().skip_while(|word| *word != "-output").nth(1) {
        log::info(STREAMING_LOGGER, format_args!("Output directory: {output}"));
    }
    Ok(())
}

async fn example(words: &[String], global: &Global) -> Result<u8> {
    let name = words.first().map_or("", String::as_str);
    let Some(example) = EXAMPLES.iter().find(|example| example.name() == name) else {
        let known = EXAMPLES.map(|example| format!("\n  {}", example.synopsis)).concat();
        let fault = match name {
            "" => "An example program must be given as the first argument".into(),
            name => format!("Unknown program '{name}' chosen; {PORTING}"),
        };
        print::message(format_args!("{fault}.\nValid program names are:{known}"));
        return Ok(BAD_USAGE);
    };
    let Invocation { words, properties, namespace } = Invocation::parse(&words[1..], global)?;
    let request = match block_in_place(|| example.request(&words, properties, &namespace)) {
        Err(Error::Usage(error)) => {
            print::message(format_args!("{error}\nUsage: {}", example.synopsis));
            return Ok(BAD_ARGUMENTS);
        }
        request => request?,
    };
    match progress::run(&request, false, global).await {
        Err(crate::Error::JobEnded(_)) => Ok(FAILED),
        outcome => Ok(outcome.map(|_| 0)?),
    }
}
