//! A user's program of three jobs, whose last shows the files that its input lines name.
//!
//! The second job sets a status, and then fails on the line `!fail` or waits on the line `!wait`.

use std::process::ExitCode;
use std::time::Duration;

use mr_api::{Binary, Output, Program, Stage, Utf8Lines};

fn main() -> ExitCode {
    let load = Stage::read::<Utf8Lines>().map(|line, out: &mut Output<Binary<String>>| {
        out.write(line.to_owned());
        Ok(())
    });
    let pass = Stage::read_dataset().map(|line: String, out: &mut Output<Binary<String>>| {
        out.set_status(format_args!("looking at {line}"));
        let go = out.property("chain.go").unwrap_or_default();
        while line == "!wait" && !std::fs::exists(go)? {
            std::thread::sleep(Duration::from_millis(10));
        }
        match &line[..] {
            "!fail" => return Err("failing on purpose".into()),
            "!wait" => {}
            _ => out.write(line),
        }
        Ok(())
    });
    let show = Stage::read_dataset().map(|name: String, out: &mut Output| {
        let content = std::fs::read_to_string(&name)?;
        out.write((content, out.side_file(&name)?.canonicalize()?.display().to_string()));
        Ok(())
    });

    let mut program = Program::new();
    let (load, pass) =
        (program.stage("load", load.into_dataset()), program.stage("pass", pass.into_dataset()));
    let show = program.stage("show", show);
    program.driver(move |driver| {
        let mut lines = driver.produce(load.job(&())?)?;
        lines = driver.produce(pass.job(&())?.read(&lines))?;
        Ok(show.job(&())?.read(&lines))
    });
    program.run()
}
