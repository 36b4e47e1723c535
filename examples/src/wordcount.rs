//! `word<TAB>count` for each word, with words split at ASCII white space.

use mr_api::{Emitter, Lines, Program, Stage, words};

pub fn program() -> Program {
    Stage::read::<Lines>()
        .map(|line, out: &mut Emitter<[u8], u64>| {
            words(line).for_each(|word| out.emit(word, 1));
            Ok(())
        })
        .combine(|total, count| {
            *total += count;
            Ok(())
        })
        .reduce(|word, counts, out| {
            out.write((word, counts.sum::<u64>()));
            Ok(())
        })
        .into()
}
