//! `mrs hadoop`, which is also what `mrs` does when it is run through a link named `hadoop`.

mod counters;
mod distcp;
mod error;
mod examples;
mod flags;
mod fs;
mod install;
mod jar;
mod job;
mod log;
mod mradmin;
mod namespace;
mod progress;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::Path;

pub use error::Error;
use error::{BAD_USAGE, FAILED, PORTING, Result};
use namespace::Namespace;
use tokio::task::block_in_place;

use crate::streaming::GenericOptions;
use crate::{Global, print};

/// Hadoop's three commands share their verbs here.
const LINK_NAMES: [&str; 3] = ["hadoop", "hdfs", "mapred"];
/// The release whose behaviour these commands follow.
const VERSION: &str = "3.5.0";
/// How a SequenceFile starts.
const SEQUENCE_FILE: &[u8] = b"SEQ\x06";

const COMMANDS: &str = "One of Hadoop's commands, with its own options:
  version          the release of Hadoop that is stood in for
  jar              a job of the streaming jar or the examples jar
  fs, dfs          work with files
  job              list, inspect and control jobs
  mradmin          enter and leave safe mode
  distcp           copy trees
  install FOLDER   make links named hadoop, hdfs and mapred in FOLDER/bin";

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "COMMAND", trailing_var_arg = true, allow_hyphen_values = true, help = COMMANDS)]
    words: Vec<String>,
}

/// This process's arguments, as those of `mrs hadoop` if it was run through one of the links.
pub fn command_line() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let is_link = |word: &OsString| LINK_NAMES.iter().any(|name| Path::new(word).ends_with(name));
    if words.first().is_some_and(is_link) {
        words.splice(..1, ["mrs".into(), "hadoop".into()]);
    }
    words
}

pub async fn run(Arguments { mut words }: Arguments, global: &Global) -> crate::Result<()> {
    // As with every other command, it may come after the rest.
    let at = words.windows(2).position(|pair| pair[0] == "--cluster");
    let cluster = at
        .and_then(|at| words.drain(at..at + 2).next_back())
        .map(Into::into)
        .or_else(|| global.cluster.clone());
    match exit_code(&words, &Global { cluster, ..*global }).await {
        0 => Ok(()),
        code => Err(crate::Error::Reported(code)),
    }
}

async fn exit_code(words: &[String], global: &Global) -> u8 {
    let Some((command, words)) = words.split_first() else {
        print::message(format_args!("Usage: hadoop COMMAND\n{COMMANDS}"));
        return FAILED;
    };
    match dispatch(command, words, global).await {
        Ok(code) => code,
        Err(Error::Unread) => 0,
        Err(error) => {
            print::message(format_args!("{command}: {error}"));
            BAD_USAGE
        }
    }
}

async fn dispatch(command: &str, words: &[String], global: &Global) -> Result<u8> {
    let invocation = || Invocation::parse(words, global);
    match (command, words) {
        ("version" | "-version" | "--version", _) => say(format_args!(
            "Hadoop {VERSION}\nThis is mrs {}, standing in for that release",
            mrs_proto::VERSION
        ))?,
        ("install", [folder]) if !folder.starts_with('-') => install::run(folder.as_ref())?,
        ("jar", _) => return jar::run(words, global).await,
        ("streaming", _) => return Ok(jar::streaming(words, global).await),
        ("job", _) => return job::run(&invocation()?.words, global).await,
        ("mradmin", _) => return mradmin::run(&invocation()?.words, global).await,
        ("fs" | "dfs", _) => {
            let Invocation { words, namespace, .. } = invocation()?;
            return Ok(block_in_place(|| fs::run(&words, &namespace)));
        }
        ("distcp", _) => {
            let Invocation { words, properties, namespace } = invocation()?;
            return Ok(distcp::run(&words, properties, namespace).await);
        }
        ("--config", _) => return Err(Error::unsupported("this option", "set HADOOP_CONF_DIR")),
        ("-h" | "-help" | "help", _) => say(COMMANDS)?,
        _ => {
            let hint =
                if command.contains('.') { format!("mrs runs no Java; {PORTING}") } else { COMMANDS.into() };
            print::message(format_args!("ERROR: {command} is not a command that mrs stands in for. {hint}"));
            return Ok(FAILED);
        }
    }
    Ok(0)
}

/// A command's words, with the generic options taken out and applied.
struct Invocation<'a> {
    words: Vec<String>,
    properties: BTreeMap<String, String>,
    namespace: Namespace<'a>,
}

impl<'a> Invocation<'a> {
    fn parse(words: &[String], global: &'a Global) -> Result<Self> {
        let (options, words) =
            GenericOptions::take(words.iter().map(Into::into).collect()).map_err(crate::Error::from)?;
        let words = words.iter().map(|word| word.to_string_lossy().into()).collect();
        let properties = options.properties.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Ok(Self { words, namespace: Namespace::new(global, &properties)?, properties })
    }
}

/// Prints a line of the result.
fn say(line: impl Display) -> Result<()> {
    let line = print::harmless(&format!("{line}\n"));
    print::raw_while_read(line.as_bytes())?.then_some(()).ok_or(Error::Unread)
}
