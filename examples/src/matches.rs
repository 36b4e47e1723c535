//! Hadoop's grep: `count<TAB>match` for each text that a regular expression matches, the commonest first.

use std::cmp::Reverse;

use mr_api::{Dataset, Emitter, Files, Lines, Program, Stage};
use regex::bytes::Regex;

/// Counts the matches of a regular expression
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job matches --input PATH --output PATH -- REGEX [GROUP]")]
struct Arguments {
    #[arg(allow_hyphen_values = true)]
    regex: Regex,
    /// Count what this group of the expression matches
    #[arg(default_value_t = 0)]
    group: usize,
}

type Counts = Dataset<(u64, Vec<u8>)>;

pub fn program() -> Program {
    let mut program = Program::new();
    let (count, rank) = (program.stage("count", count()), program.stage("rank", rank()));
    program.driver(move |driver| {
        let Arguments { regex, group } = crate::arguments(driver)?;
        if group >= regex.captures_len() {
            return Err(format!("the expression has no group {group}").into());
        }
        let counts = driver.produce(count.job(&(regex.to_string(), group))?)?;
        Ok(rank.job(&())?.read(&counts).reducers(1))
    });
    program
}

fn count() -> Stage<(String, usize), Files, Counts> {
    Stage::read::<Lines>()
        .map_with(
            |(pattern, group): (String, usize), _| Ok((Regex::new(&pattern)?, group)),
            |(regex, group), line, out: &mut Emitter<[u8], u64>| {
                let found = regex.captures_iter(line).filter_map(|groups| groups.get(*group));
                found.for_each(|text| out.emit(text.as_bytes(), 1));
                Ok(())
            },
        )
        .combine(|total, count| {
            *total += count;
            Ok(())
        })
        .unordered()
        .output_dataset()
        .reduce(|text, counts, out| {
            out.write((counts.sum::<u64>(), text.to_vec()));
            Ok(())
        })
}

fn rank() -> Stage<(), Counts> {
    Stage::read_dataset()
        .map(|(count, text), out: &mut Emitter<(Reverse<u64>, Vec<u8>), ()>| {
            out.emit((Reverse(count), text), ());
            Ok(())
        })
        .reduce(|(Reverse(count), text), _, out| {
            out.write((count, &text[..]));
            Ok(())
        })
}
