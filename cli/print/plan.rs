//! A dry run's splits. There can be millions of parts, so they are written one by one.

use std::borrow::Cow;

use mrs_proto::{JobPlan, Part, Split};
use serde::Serialize;

use super::{cell, columns, message};
use crate::{Global, Result};

#[derive(Serialize)]
struct Shown<'a> {
    splits: Vec<ShownSplit<'a>>,
    skipped: Vec<Cow<'a, str>>,
}

#[derive(Serialize)]
struct ShownSplit<'a> {
    parts: Vec<ShownPart<'a>>,
    racks: &'a [String],
    hosts: &'a [String],
}

#[derive(Serialize)]
struct ShownPart<'a> {
    path: Cow<'a, str>,
    offset: u64,
    length: u64,
}

impl<'a> From<&'a Split> for ShownSplit<'a> {
    fn from(split: &'a Split) -> Self {
        let part = |part: &'a Part| ShownPart {
            path: String::from_utf8_lossy(&part.path),
            offset: part.offset,
            length: part.length,
        };
        Self { parts: split.parts.iter().map(part).collect(), racks: &split.racks, hosts: &split.hosts }
    }
}

pub fn show(global: &Global, plan: &JobPlan) -> Result<()> {
    plan.warnings.iter().for_each(|warning| message(format_args!("warning: {warning}")));
    let skipped = plan.skipped.iter().map(|name| String::from_utf8_lossy(name)).collect();
    let shown = Shown { splits: plan.splits.iter().map(ShownSplit::from).collect(), skipped };
    let text = if global.json {
        serde_json::to_string(&shown).expect("text and numbers are valid JSON")
    } else {
        shown.table()
    };
    super::raw((text + "\n").as_bytes())
}

impl Shown<'_> {
    /// A row for each split. Of many parts, the first stands for all.
    fn table(&self) -> String {
        let row = |(map, split): (usize, &ShownSplit<'_>)| {
            let bytes: u64 = split.parts.iter().map(|part| part.length).sum();
            let mut input = split
                .parts
                .first()
                .map(|first| format!("{} from {}", first.path, first.offset))
                .unwrap_or_default();
            if let more @ 1.. = split.parts.len().saturating_sub(1) {
                input += &format!(", and {more} more (--json lists them)");
            }
            [map.into(), bytes.into(), split.racks.into(), split.hosts.into(), input.into()]
                .each_ref()
                .map(cell)
                .to_vec()
        };
        let heading = ["MAP", "BYTES", "RACKS", "HOSTS", "INPUT"].map(String::from).to_vec();
        let skipped = self.skipped.iter().map(|name| format!("\nskipped {}", cell(&name[..].into())));
        columns([heading].into_iter().chain(self.splits.iter().enumerate().map(row)))
            + &skipped.collect::<String>()
    }
}
