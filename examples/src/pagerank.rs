//! PageRank, as a loop of jobs. Each input line is a page and then pages that it links to, with white
//! space between; a line that starts with `#` is a comment. Writes `page<TAB>rank`. The ranks sum to 1.

use std::collections::BTreeSet;

use mr_api::{Binary, Dataset, Emitter, Files, Output, Program, Stage, Utf8Lines};
use serde::{Deserialize, Serialize};

const DAMPING: f64 = 0.85;
/// Counters hold whole numbers.
const COUNTER_SCALE: f64 = 1e9;

/// Ranks pages by their links
#[derive(clap::Parser)]
#[command(override_usage = "mrs submit-job pagerank --input PATH --output PATH [-- --rounds N]")]
struct Arguments {
    #[arg(long, default_value_t = 10)]
    rounds: u32,
}

/// Between rounds, ranks average 1.
#[derive(Serialize, Deserialize)]
struct Page {
    name: String,
    rank: f64,
    /// With a space between.
    links: String,
}

pub fn program() -> Program {
    let mut program = Program::new();
    let (gather, round) = (program.stage("gather", gather()), program.stage("round", round()));
    let report = program.stage("report", report());
    program.driver(move |driver| {
        let Arguments { rounds } = crate::arguments(driver)?;
        let mut pages = driver.produce(gather.job(&())?)?;
        let count = pages.counter("task", "REDUCE_OUTPUT_RECORDS") as f64;
        for _ in 0..rounds {
            // The rank of pages with no links is spread over all pages.
            let spread = pages.counter("pagerank", "DANGLING") as f64 / COUNTER_SCALE / count;
            pages = driver.produce(round.job(&spread)?.read(&pages))?;
        }
        Ok(report.job(&count)?.read(&pages))
    });
    program
}

/// One record for each page that links or is linked to.
fn gather() -> Stage<(), Files, Dataset<Page>> {
    Stage::read::<Utf8Lines>()
        .map(|line, out: &mut Emitter<str, str>| {
            let mut names = line.split_ascii_whitespace();
            let Some(page) = names.next().filter(|name| !name.starts_with('#')) else { return Ok(()) };
            out.emit(page, line);
            names.for_each(|link| out.emit(link, ""));
            Ok(())
        })
        .unordered()
        .output_dataset()
        .reduce(|name, mut lines, out| {
            let mut links = BTreeSet::new();
            while let Some(line) = lines.next_value() {
                links.extend(line.split_ascii_whitespace().skip(1).map(str::to_owned));
            }
            keep(Page { name: name.into(), rank: 1.0, links: Vec::from_iter(links).join(" ") }, out);
            Ok(())
        })
}

/// Each page gets shares of rank from others, and its own links from itself.
fn round() -> Stage<f64, Dataset<Page>, Dataset<Page>> {
    Stage::read_dataset()
        .map(|page: Page, out: &mut Emitter<str, (f64, String)>| {
            let share = page.rank / page.links.split_ascii_whitespace().count() as f64;
            page.links.split_ascii_whitespace().for_each(|link| out.emit(link, (share, String::new())));
            out.emit(&page.name, (0.0, page.links));
            Ok(())
        })
        .combine(|total, more| {
            add(total, more);
            Ok(())
        })
        .unordered()
        .output_dataset()
        .reduce_with(
            |spread: f64, _| Ok(spread),
            |spread, name, received, out| {
                let mut total = (*spread, String::new());
                received.for_each(|more| add(&mut total, more));
                keep(
                    Page { name: name.into(), rank: 1.0 - DAMPING + DAMPING * total.0, links: total.1 },
                    out,
                );
                Ok(())
            },
        )
}

fn add(total: &mut (f64, String), (share, links): (f64, String)) {
    total.0 += share;
    if !links.is_empty() {
        total.1 = links;
    }
}

fn keep(page: Page, out: &mut Output<Binary<Page>>) {
    if page.links.is_empty() {
        out.count("pagerank", "DANGLING", (page.rank * COUNTER_SCALE).round() as i64);
    }
    out.write(page);
}

fn report() -> Stage<f64, Dataset<Page>> {
    Stage::read_dataset()
        .map_with(
            |count: f64, _| Ok(count),
            |count, page: Page, out: &mut Output| {
                out.write((page.name, page.rank / *count));
                Ok(())
            },
        )
        .into()
}
