//! Each customer's total, from sales in the format named after `--`: csv, jsonl or gzip.

use mr_api::{Csv, Emitter, InputFormat, JsonLines, Program, Result, Stage, Utf8Lines};

#[derive(serde::Deserialize)]
struct Sale {
    customer: String,
    cents: u64,
}

fn add_sale(sale: Sale, out: &mut Emitter<str, u64>) -> Result {
    out.emit(&sale.customer, sale.cents);
    Ok(())
}

/// The columns are id, day, customer, product, cents and note.
fn add_line(line: &str, out: &mut Emitter<str, u64>) -> Result {
    let mut fields = line.split('\t').skip(2).step_by(2);
    let (customer, cents) = fields.next().zip(fields.next()).ok_or("too few fields")?;
    out.emit(customer, cents.parse()?);
    Ok(())
}

fn totals<F: InputFormat>(
    add: impl Fn(F::Record<'_>, &mut Emitter<str, u64>) -> Result + Copy + 'static,
) -> Stage {
    Stage::read::<F>()
        .map(add)
        .combine(|total, cents| {
            *total += cents;
            Ok(())
        })
        .reduce(|customer, cents, out| {
            out.write((customer, cents.sum::<u64>()));
            Ok(())
        })
}

fn main() -> std::process::ExitCode {
    let mut program = Program::new();
    let csv = program.stage("csv", totals::<Csv<Sale>>(add_sale));
    let jsonl = program.stage("jsonl", totals::<JsonLines<Sale>>(add_sale));
    let gzip = program.stage("gzip", totals::<Utf8Lines>(add_line));
    program.driver(move |driver| match driver.args().first().and_then(|format| format.to_str()) {
        Some("csv") => csv.job(&()),
        Some("jsonl") => jsonl.job(&()),
        Some("gzip") => gzip.job(&()),
        _ => Err("give csv, jsonl or gzip after --".into()),
    });
    program.run()
}
