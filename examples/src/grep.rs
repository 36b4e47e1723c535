//! The lines that match a regular expression. Map-only.

use mr_api::{Lines, Output, Program, Stage};
use regex::bytes::Regex;

/// Keeps the lines that match
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job grep --input PATH --output PATH -- REGEX")]
struct Arguments {
    #[arg(allow_hyphen_values = true)]
    regex: Regex,
}

pub fn program() -> Program {
    let grep = Stage::read::<Lines>().map_with(
        |pattern: String, _| Ok(Regex::new(&pattern)?),
        |regex, line, out: &mut Output| {
            if regex.is_match(line) {
                out.write(line);
            }
            Ok(())
        },
    );
    Program::with_settings(grep, |driver| Ok(crate::arguments::<Arguments>(driver)?.regex.to_string()))
}
