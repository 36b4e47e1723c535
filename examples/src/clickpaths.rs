//! Each visitor's path through a site, by secondary sort. From lines of `visitor<TAB>time<TAB>page`, where
//! the time is a whole number, it writes `visitor<TAB>page<TAB>page…`.

use mr_api::{Emitter, Key, Program, Stage, Utf8Lines};

/// Clicks at the same time go by page, so the result does not depend on the input's order.
#[derive(Key)]
struct Click {
    time: u64,
    page: String,
}

pub fn program() -> Program {
    Stage::read::<Utf8Lines>()
        .map(|line, out: &mut Emitter<(String, Click), ()>| {
            let mut fields = line.splitn(3, '\t');
            let (Some(visitor), Some(time), Some(page)) = (fields.next(), fields.next(), fields.next())
            else {
                return if line.is_empty() {
                    Ok(())
                } else {
                    Err("expected visitor<TAB>time<TAB>page".into())
                };
            };
            let time = time.parse().map_err(|_| format!("the time {time:?} is not a whole number"))?;
            out.emit((visitor.into(), Click { time, page: page.into() }), ());
            Ok(())
        })
        .secondary_sort()
        .reduce(|visitor, clicks, out| {
            out.write(clicks.fold(visitor, |path, (click, ())| path + "\t" + &click.page));
            Ok(())
        })
        .into()
}
