//! Jobs that carry records from one format to another. The argument after `--` picks one.

use mr_api::{
    Csv, Emitter, JsonLines, KeyValueLines, NLines, Output, Program, SequenceFile, SequenceFileAsText, Stage,
    WholeFiles, Writable,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Sale {
    shop: String,
    day: String,
    price: f64,
    count: Option<u32>,
}

/// Reads two Writables, and writes them again.
fn copy<K: Writable + ?Sized, V: Writable + ?Sized>() -> Stage {
    Stage::read::<SequenceFile<K, V>>()
        .map(|pair, out: &mut Output<SequenceFile<K, V>>| {
            out.write(pair);
            Ok(())
        })
        .into()
}

#[allow(clippy::unit_arg)]
fn stages() -> Vec<(&'static str, Stage)> {
    let csv = Stage::read::<Csv<Sale>>().map(|sale, out: &mut Output<JsonLines<Sale>>| Ok(out.write(sale)));
    let json = Stage::read::<JsonLines<Sale>>().map(|sale, out: &mut Output<Csv<Sale>>| Ok(out.write(sale)));
    let shops = Stage::read::<Csv<Sale>>()
        .map(|sale, out: &mut Emitter<str, ()>| Ok(out.emit(&sale.shop, ())))
        .total_order()
        .output::<KeyValueLines>()
        .reduce(|shop, sales, out| Ok(out.write((shop, sales.count()))));
    let partition = Stage::read::<KeyValueLines>().map(|(key, value), out: &mut Output| {
        match key {
            b"odd" => out.named_as::<JsonLines<usize>>("odd").partition("size", "any").write(value.len()),
            b"named" => out.named(str::from_utf8(value)?).write(value),
            _ => out.partition("key", key).write(value),
        }
        Ok(())
    });
    let n_lines = Stage::read::<NLines>().map(|line, out: &mut Output| Ok(out.write(line)));
    let sizes = Stage::read::<WholeFiles>().map(|file, out: &mut Output| Ok(out.write(file.len())));
    let dump = Stage::read::<SequenceFileAsText>().map(|pair, out: &mut Output| Ok(out.write(pair)));
    vec![
        ("csv-to-json", csv.into()),
        ("json-to-csv", json.into()),
        ("count-shops", shops),
        ("partition", partition.into()),
        ("n-lines", n_lines.into()),
        ("file-sizes", sizes.into()),
        ("dump-sequence", dump.into()),
        ("Text-Long", copy::<str, i64>()),
        ("Bytes-Null", copy::<[u8], ()>()),
        ("VInt-VLong", copy::<mr_api::VInt, mr_api::VLong>()),
        ("Float-Double", copy::<f32, f64>()),
        ("Int-Boolean", copy::<i32, bool>()),
        ("Byte-Short", copy::<i8, i16>()),
    ]
}

fn main() -> std::process::ExitCode {
    let mut program = Program::new();
    let stages: Vec<_> =
        stages().into_iter().map(|(name, stage)| (name, program.stage(name, stage))).collect();
    program.driver(move |driver| {
        let wanted = driver.args().first().ok_or("name a conversion after --")?;
        stages.iter().find(|(name, _)| wanted == name).ok_or("no such conversion")?.1.job(&())
    });
    program.run()
}
