//! Messages in the form of Hadoop's log, which tools such as mrjob parse.

use std::fmt::Display;

use crate::print;

pub fn info(logger: &str, message: impl Display) {
    write("INFO", logger, message);
}

pub fn warn(logger: &str, message: impl Display) {
    write("WARN", logger, message);
}

pub fn error(logger: &str, message: impl Display) {
    write("ERROR", logger, message);
}

fn write(level: &str, logger: &str, message: impl Display) {
    let time = jiff::ZonedDateTime::now().strftime("%F %T,%3f").to_string();
    print::message(format_args!("{time} {level} {logger}: {message}"));
}

/// Makes `text` fit to follow the first line of a message. A parser would take `bad JSON input: x` for the
/// start of another, with `JSON` as its level.
pub fn continuation(text: &str) -> String {
    let is_level = |word: &str| word.trim_end().bytes().all(|it| it.is_ascii_uppercase()) && word.len() > 1;
    let defuse = |line: &str| {
        let words: Vec<_> = line.split_inclusive(' ').collect();
        let follows_level =
            |at: usize, distance| at.checked_sub(distance).is_some_and(|at| is_level(words[at]));
        let mend = |(at, word): (usize, &&str)| match word.ends_with(": ") && follows_level(at, 1)
            || *word == "- " && follows_level(at, 2)
        {
            true => word.replace(' ', "\t"),
            false => word.to_string(),
        };
        words.iter().enumerate().map(mend).collect::<String>()
    };
    text.lines().map(defuse).collect::<Vec<_>>().join("\n")
}
