//! The examples in `--help`, and the completions and man pages that are made from the same definitions.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use crate::{Error, Result, print};

const EXAMPLES: &str = include_str!("examples.txt");

/// All of `mrs`'s commands, each with its examples.
pub fn command() -> Command {
    with_examples(crate::Arguments::command(), "mrs")
}

fn examples_of(name: &str) -> Vec<&'static str> {
    let after_heading = EXAMPLES.split_once(&format!("[{name}]\n")).map_or("", |(_, rest)| rest);
    after_heading.lines().take_while(|line| !line.is_empty()).collect()
}

/// A group of commands shows the first example of each. A command that has a closing text keeps it.
fn with_examples(command: Command, name: &str) -> Command {
    let inner = |command: &Command| format!("{name} {}", command.get_name());
    let mut examples = examples_of(name);
    if examples.is_empty() {
        examples.extend(command.get_subcommands().filter_map(|it| examples_of(&inner(it)).first().copied()));
    }
    let command = command.mut_subcommands(|command| {
        let name = inner(&command);
        with_examples(command, &name)
    });
    match examples.is_empty() || command.get_after_help().is_some() {
        true => command,
        false => command.after_help(format!("Examples:\n  {}", examples.join("\n  "))),
    }
}

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

pub fn completions(Completions { shell }: Completions) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "mrs", &mut script);
    print::raw(&script)
}

#[derive(clap::Args)]
pub struct Manual {
    /// Write a page for each command into this folder
    folder: Option<PathBuf>,
}

pub fn manual(Manual { folder }: Manual) -> Result<()> {
    let mut command = command().disable_help_subcommand(true);
    command.build();
    match folder {
        Some(folder) => std::fs::create_dir_all(&folder)
            .and_then(|()| write_pages(&command, &folder))
            .map_err(Error::cannot("write to", &folder)),
        None => print::raw(&page(&command).map_err(Error::Stdout)?),
    }
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    std::fs::write(folder.join(Man::new(command.clone()).get_filename()), page(command)?)?;
    let mut shown = command.get_subcommands();
    shown.try_for_each(|command| write_pages(command, folder))
}

/// The library would run the lines of what follows the options together.
fn page(command: &Command) -> io::Result<Vec<u8>> {
    let (mut page, mut ending) = (Vec::new(), Roff::new());
    let bare = command.clone().after_help(None::<&str>).version(None::<&str>);
    Man::new(bare).source(format!("mrs {}", mrs_proto::VERSION)).render(&mut page)?;
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let examples = text.strip_prefix("Examples:\n");
    ending.control("SH", [if examples.is_some() { "EXAMPLES" } else { "NOTES" }]).control("nf", []);
    for line in examples.unwrap_or(&text).lines() {
        ending.text([roman(if examples.is_some() { line.trim_start() } else { line })]);
    }
    page.write_all(ending.control("fi", []).render().as_bytes())?;
    Ok(page)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(shown: &Command) {
        let text = shown.get_after_help().map(ToString::to_string).unwrap_or_default().replace("\\\n", "");
        let examples: Vec<_> = text.lines().map(str::trim).filter(|line| line.starts_with("mrs ")).collect();
        assert!(!examples.is_empty(), "add an example of {} to examples.txt", shown.get_name());
        for example in examples {
            let words =
                shell_words::split(example).unwrap().into_iter().take_while(|it| it != ">" && it != "|");
            command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
        shown.get_subcommands().for_each(check);
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        check(&command());
    }
}
