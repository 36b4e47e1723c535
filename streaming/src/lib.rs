//! Hadoop Streaming, as a job built on mr-api.
//!
//! [`configure`] turns Streaming's options and Hadoop's properties into a [`Configuration`], on the client.
//! [`program`] is the job, whose one argument is that configuration's settings.
//!
//! ```text
//! formats::input -> mapper -> (sort -> combiner) -> shuffle -> reducer -> formats::output
//! ```
//!
//! Every arrow carries the pairs of `records`. Each of the three steps is a `child` process or a built-in,
//! and `keys` decides each pair's reducer and its place in the order.

mod child;
mod config;
mod formats;
mod keys;
mod records;
mod tasks;

pub use child::Command;
use config::Settings;
pub use config::{ConfigError, Configuration, Options, Properties, configure};
use formats::{Input, PairOutput, SequenceOutput, TextOutput};
use mr_api::{Program, Registered, Stage, Value};
pub use tasks::{COUNTER_GROUP, DROPPED_RECORDS};
use tasks::{MapOnly, MapToShuffle, Reduce};

/// The name under which `mrs` runs [`program`].
pub const NAME: &str = "streaming";

/// The job. Its argument is [`Configuration::argument`], and its properties [`Configuration::properties`].
pub fn program() -> Program {
    let mut program = Program::new();
    let text = register::<TextOutput>(&mut program, "text");
    let sequence = register::<SequenceOutput>(&mut program, "sequence");
    program.driver(move |driver| {
        let argument = driver.args().first().ok_or("run this job with `mrs streaming`")?;
        let settings = Settings::decode(argument.as_encoded_bytes())?;
        let [map_only, shuffled] = if settings.writes_sequence_files { sequence } else { text };
        Ok(match settings.reducers {
            0 => map_only.job(&settings)?,
            reducers => shuffled.job(&settings)?.reducers(reducers),
        })
    });
    program
}

/// The stages without and with a reduce.
fn register<F: PairOutput>(program: &mut Program, name: &str) -> [Registered<Settings>; 2] {
    let shuffled = Stage::read::<Input>().mapper::<MapToShuffle>().output::<F>().reducer::<Reduce>();
    [
        program.stage(&format!("map to {name}"), Stage::read::<Input>().mapper::<MapOnly<F>>()),
        program.stage(&format!("reduce to {name}"), shuffled),
    ]
}
