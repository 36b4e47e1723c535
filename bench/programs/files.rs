//! A job of one map that commits many small files, each in a partition of its own.

use std::process::ExitCode;

use mr_api::{MapNumber, Output, Program, Stage};

const FILES: u32 = 50;

fn main() -> ExitCode {
    let files = Stage::read::<MapNumber>().map(|_, out: &mut Output| {
        let line = "x".repeat(4095);
        (0..FILES).for_each(|file| out.partition("file", file).write(line.as_str()));
        Ok(())
    });

    let mut program = Program::new();
    let files = program.stage("files", files);
    program.driver(move |_| Ok(files.job(&())?.maps(1)));
    program.run()
}
