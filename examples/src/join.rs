//! The inner join of two inputs on their first tab-separated field:
//! `key<TAB>rest of first<TAB>rest of second`.

use mr_api::{Emitter, Lines, Mapped, Program, Stage};

pub fn program() -> Program {
    rows()
        .join(rows())
        .inner(|key, first, second, out| {
            out.write((key, first, second));
            Ok(())
        })
        .into()
}

fn rows() -> Mapped<(), Emitter<[u8], [u8]>> {
    Stage::read::<Lines>().map(|line, out: &mut Emitter<[u8], [u8]>| {
        match memchr::memchr(b'\t', line) {
            Some(tab) => out.emit(&line[..tab], &line[tab + 1..]),
            None if line.is_empty() => {}
            None => out.emit(line, b""),
        }
        Ok(())
    })
}
