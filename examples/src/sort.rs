//! The input's lines in byte order, across the part files in name order.

use mr_api::{Emitter, Lines, Program, Stage};

pub fn program() -> Program {
    Stage::read::<Lines>()
        .map(|line, out: &mut Emitter<[u8], ()>| {
            out.emit(line, ());
            Ok(())
        })
        .total_order()
        .reduce(|line, copies, out| {
            copies.for_each(|()| out.write(line));
            Ok(())
        })
        .into()
}
