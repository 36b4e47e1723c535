//! A map-only job that reads all of its input, and writes only the host that each map ran on.

use mr_api::{Lines, Output, Program, Stage};

fn main() -> std::process::ExitCode {
    let stage = Stage::read::<Lines>().map_with(
        |(), task| Ok(Some(task.host().to_owned())),
        |host, _, out: &mut Output| {
            host.take().into_iter().for_each(|host| out.write(host));
            Ok(())
        },
    );
    Program::from(Stage::from(stage)).run()
}
