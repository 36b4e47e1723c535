//! Results go to standard output, for people or as JSON. Messages go to standard error.

pub mod diagnosis;
pub mod job;
pub mod plan;
pub mod progress;
pub mod transfer;

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{Table, presets};
use serde_json::Value;

use crate::{Error, Global, Result, logging};

/// Spells out control characters, so that text from a job or a file's name cannot drive the terminal.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let turns_text_round = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if turns_text_round || character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn one_line(text: &str) -> String {
    harmless(text).replace(['\n', '\t'], " ")
}

pub fn error(error: &Error) {
    if logging::is_json() { tracing::error!("{error}") } else { message(format_args!("error: {error}")) }
}

pub fn message(text: impl Display) {
    if logging::is_json() {
        return tracing::info!("{text}");
    }
    // With nowhere to report to, there is nothing more to do.
    let _ = progress::SCREEN.suspend(|| io::stderr().write_all(harmless(&format!("{text}\n")).as_bytes()));
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn raw(bytes: &[u8]) -> Result<()> {
    raw_while_read(bytes).map(drop)
}

/// Says whether anyone is still reading.
pub fn raw_while_read(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Stdout(error)),
        outcome => Ok(outcome.is_ok()),
    }
}

/// Prints `value` on one line with `--json`, and otherwise what `for_people` makes of it.
pub fn result(global: &Global, value: &Value, for_people: impl FnOnce(&Value) -> String) -> Result<()> {
    let text = if global.json { value.to_string() } else { harmless(&for_people(value)) };
    if text.is_empty() { Ok(()) } else { raw(format!("{text}\n").as_bytes()) }
}

/// A value on one line, without JSON's quotes.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => one_line(text),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// Columns without borders.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// Prints a list of objects, for people as a table of the given fields.
pub fn table(global: &Global, rows: Vec<Value>, fields: &[&str]) -> Result<()> {
    table_with(global, rows, fields, |row, field| cell(&row[field]))
}

/// Like [`table`], with `show` making a cell of a row's field.
pub fn table_with(
    global: &Global,
    rows: Vec<Value>,
    fields: &[&str],
    show: fn(&Value, &str) -> String,
) -> Result<()> {
    result(global, &rows.into(), |rows| {
        let heading = fields.iter().map(|field| field.to_uppercase()).collect();
        let rows = rows
            .as_array()
            .into_iter()
            .flatten()
            .map(|row| fields.iter().map(|field| show(row, field)).collect());
        columns([heading].into_iter().chain(rows))
    })
}
