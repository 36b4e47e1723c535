//! Like the built-in `sleep`, but a host can be slow, and each attempt leaves a trace that does not rest
//! on the JobTracker's own accounts.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use mr_api::{MapNumber, Output, Program, Stage};

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Arguments {
    maps: u32,
    #[arg(value_parser = humantime::parse_duration)]
    each: Duration,
    /// An existing file, to which an attempt adds its map's number and its host as it starts
    trace: PathBuf,
}

fn main() -> ExitCode {
    let sleep = Stage::read::<MapNumber>().map_with(
        |settings: (Duration, PathBuf), _| Ok(settings),
        |(each, trace), map, out: &mut Output| {
            let line = format!("{map} {}\n", out.host());
            File::options().append(true).open(trace)?.write_all(line.as_bytes())?;
            std::thread::sleep(*each * if out.host() == "slow" { 10 } else { 1 });
            Ok(())
        },
    );

    let mut program = Program::new();
    let sleep = program.stage("sleep", sleep);
    program.driver(move |driver| {
        let Arguments { maps, each, trace } = Arguments::try_parse_from(driver.args())?;
        Ok(sleep.job(&(each, trace))?.maps(maps))
    });
    program.run()
}
