//! The jobs of the `api` suite. The first argument picks one.

use std::process::ExitCode;

use mr_api::{Context, Emitter, Key, Lines, MapNumber, Output, Program, Result, Stage, Utf8Lines};
use serde::{Deserialize, Serialize};

const LINKS_PER_PAGE: u64 = 10;
const HOT_KEY_MAPS: u32 = 4;

fn main() -> ExitCode {
    let mut program = Program::new();
    let (typed, raw) = (program.stage("typed", typed()), program.stage("raw", raw()));
    let (graph, hot_key) = (program.stage("graph", graph()), program.stage("hot-key", hot_key()));
    program.driver(move |driver| {
        match Vec::from_iter(driver.args().iter().filter_map(|word| word.to_str()))[..] {
            ["typed"] => typed.job(&()),
            ["raw"] => raw.job(&()),
            ["graph", pages, seed] => graph.job(&(pages.parse()?, seed.parse()?)),
            ["hot-key", values] => Ok(hot_key.job(&values.parse()?)?.maps(HOT_KEY_MAPS)),
            _ => Err("expected typed, raw, graph PAGES SEED or hot-key VALUES".into()),
        }
    });
    program.run()
}

#[derive(Key)]
struct Account {
    user: String,
    is_large: bool,
}

#[derive(Serialize, Deserialize)]
struct Order {
    cents: u64,
    note: String,
}

/// For each user's small and large orders, their sum and the length of their notes.
fn typed() -> Stage {
    Stage::read::<Utf8Lines>()
        .map(|line, out: &mut Emitter<Account, Order>| {
            let [first, second] = tabs(line.as_bytes())?;
            let cents = line[first + 1..second].parse()?;
            let account = Account { user: line[..first].into(), is_large: cents >= 50_000 };
            out.emit(account, Order { cents, note: line[second + 1..].into() });
            Ok(())
        })
        .reduce(|account, orders, out| {
            let (cents, length) = orders
                .fold((0, 0), |(cents, length), order| (cents + order.cents, length + order.note.len()));
            out.write((account.user, u8::from(account.is_large), cents, length));
            Ok(())
        })
}

/// The same, packed by hand, with no allocation and no check that the text is UTF-8.
fn raw() -> Stage {
    Stage::read::<Lines>()
        .map_with(
            |(), _| Ok(Vec::new()),
            |packed, line, out: &mut Emitter<[u8], [u8]>| {
                let [first, second] = tabs(line)?;
                let cents: u64 = str::from_utf8(&line[first + 1..second])?.parse()?;
                packed.clear();
                packed.extend_from_slice(&line[..first]);
                packed.push((cents >= 50_000).into());
                packed.extend_from_slice(&cents.to_le_bytes());
                packed.extend_from_slice(&line[second + 1..]);
                out.emit(&packed[..=first], &packed[first + 1..]);
                Ok(())
            },
        )
        .reduce(|account, mut orders, out| {
            let (mut cents, mut length) = (0, 0);
            while let Some(order) = orders.next_value() {
                let (amount, note) = order.split_first_chunk().ok_or("a short order")?;
                (cents, length) = (cents + u64::from_le_bytes(*amount), length + note.len());
            }
            let (is_large, user) = account.split_last().ok_or("an empty key")?;
            out.write((user, is_large, cents, length));
            Ok(())
        })
}

fn tabs(line: &[u8]) -> Result<[usize; 2]> {
    let mut tabs = (0..line.len()).filter(|&at| line[at] == b'\t');
    Ok(tabs.next().zip(tabs.next()).ok_or("expected three fields")?.into())
}

/// One link on each line. Low page numbers are linked to most, and a tenth of the pages link to nothing.
fn graph() -> Stage<(u64, u64)> {
    let generate = Stage::read::<MapNumber>().map_with(
        |settings, _| Ok(settings),
        |&mut (pages, seed): &mut (u64, u64), _, out: &mut Output| {
            let mut rng = fastrand::Rng::with_seed(seed);
            for _ in 0..pages * LINKS_PER_PAGE {
                out.write((rng.u64(pages / 10..pages), (rng.f64().powi(2) * pages as f64) as u64));
            }
            Ok(())
        },
    );
    generate.into()
}

/// Sums the numbers below the setting, all under one key and with no combiner.
fn hot_key() -> Stage<u64> {
    Stage::read::<MapNumber>()
        .map_with(
            |values, _| Ok(values),
            |values, map, out: &mut Emitter<str, u64>| {
                (map.into()..*values)
                    .step_by(HOT_KEY_MAPS as usize)
                    .for_each(|number| out.emit("hot", number));
                report_peak(out)
            },
        )
        .reduce(|_, numbers, out| {
            out.write(numbers.sum::<u64>());
            report_peak(out)
        })
}

fn report_peak(task: &mut Context) -> Result {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1).ok_or("no VmHWM")?;
    task.count("peak KiB", &task.attempt(), peak.parse()?);
    Ok(())
}
