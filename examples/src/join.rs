//! The inner join of two inputs on their first tab-separated field:
//! `key<TAB>rest of first<TAB>rest of second`.

use mr_api::{Emitter, Lines, Program, Spool, Stage, Tagged};

const FIRST: u8 = 0;

pub fn program() -> Program {
    let join = Stage::read::<Lines>()
        .map(|line, out: &mut Emitter<[u8], Tagged<[u8]>>| {
            let side = out.input_index() as u8;
            match memchr::memchr(b'\t', line) {
                Some(tab) => out.emit(&line[..tab], (side, &line[tab + 1..])),
                None if line.is_empty() => {}
                None => out.emit(line, (side, b"")),
            }
            Ok(())
        })
        .unordered()
        .reduce_with(
            |(), context| Ok(Spool::<[u8]>::new(context)),
            |first_rows, key, mut rows, out| {
                first_rows.clear();
                // Values come in the order of the inputs, so the first input's rows are all in by
                // the time the second's start.
                while let Some((side, row)) = rows.next_value() {
                    match side {
                        FIRST => first_rows.push(row)?,
                        _ => first_rows.for_each(|first| out.write((key, first, row)))?,
                    }
                }
                Ok(())
            },
        );

    let mut program = Program::new();
    let join = program.stage("join", join);
    program.driver(move |driver| match (driver.inputs().len(), driver.args()) {
        (2, []) => join.job(&()),
        (2, [extra, ..]) => Err(format!("join takes no arguments of its own, but got {extra:?}").into()),
        (count, _) => Err(format!("join needs exactly two --input options, but got {count}").into()),
    });
    program
}
