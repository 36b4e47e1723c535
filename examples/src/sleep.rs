//! Maps that only wait, for trying out a cluster.

use std::time::{Duration, Instant};

use mr_api::{MapNumber, Output, Program, Stage};

/// Runs maps that only wait
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job sleep -- --maps N --each DURATION")]
struct Arguments {
    /// How many maps to run
    #[arg(long, default_value_t = 1)]
    maps: u32,
    /// How long each waits, such as 500ms or 10s
    #[arg(long, default_value = "0s", value_parser = humantime::parse_duration)]
    each: Duration,
}

pub fn program() -> Program {
    let sleep = Stage::read::<MapNumber>().map_with(
        |each: Duration, _| Ok(each),
        |each, _, out: &mut Output| {
            let started = Instant::now();
            while let Some(left) = each.checked_sub(started.elapsed()) {
                std::thread::sleep(left.min(Duration::from_millis(100)));
                out.progress();
            }
            Ok(())
        },
    );

    let mut program = Program::new();
    let sleep = program.stage("sleep", sleep);
    program.driver(move |driver| {
        let Arguments { maps, each } = crate::arguments(driver)?;
        Ok(sleep.job(&each)?.maps(maps))
    });
    program
}
