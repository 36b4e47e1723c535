//! Hadoop's input and output formats, over those of mr-api.

mod input;
mod java_string;
mod output;
mod xml;

pub use input::{INPUT_KIND, Input, InputKind};
pub use output::{PairOutput, SequenceOutput, TextOutput};
pub use xml::{BEGIN, END};
