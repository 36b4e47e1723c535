//! `-ls`, `-stat`, `-test` and `-find`.

use std::cmp::Reverse;

use globset::GlobBuilder;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use mrs_storage::Entry;

use super::permissions::spell;
use super::{Error, Item, Result, Shell, say};
use crate::hadoop::flags::BadUsage;
use crate::print;
use crate::streaming::user_name;

/// An item as Hadoop describes it. Storage without owners or modes is the user's, and open to all.
pub struct Status {
    item: Item,
    mode: u32,
    pub replication: u32,
    block_size: u64,
    owner: String,
    group: String,
    accessed_nanos: i64,
}

impl Status {
    pub fn of(item: &Item) -> Result<Self> {
        let attributes = item.attributes()?;
        Ok(Self {
            item: item.clone(),
            mode: attributes.mode.unwrap_or(if item.is_folder() { 0o777 } else { 0o666 }) & 0o1777,
            replication: attributes.layout.map_or((!item.is_folder()).into(), |layout| layout.replication),
            block_size: attributes.layout.map_or(0, |layout| layout.block_size),
            owner: attributes.owner.unwrap_or_else(user_name),
            group: attributes.group.unwrap_or_else(user_name),
            accessed_nanos: attributes.accessed_nanos.unwrap_or(0),
        })
    }

    /// What `%letter` stands for in the format of `-stat`.
    fn field(&self, letter: char) -> String {
        let Entry { size, modified_nanos, .. } = self.item.entry;
        let date = |nanos| time(nanos).strftime("%F %T").to_string();
        match letter {
            'a' => format!("{:o}", self.mode),
            'A' => spell(self.mode),
            'b' => size.to_string(),
            'F' => if self.item.is_folder() { "directory" } else { "regular file" }.into(),
            'g' => self.group.clone(),
            'n' => self.item.place.name(),
            'o' => self.block_size.to_string(),
            'r' => self.replication.to_string(),
            'u' => self.owner.clone(),
            'x' => date(self.accessed_nanos),
            'X' => time(self.accessed_nanos).as_millisecond().to_string(),
            'y' => date(modified_nanos),
            'Y' => time(modified_nanos).as_millisecond().to_string(),
            other => other.into(),
        }
    }
}

fn time(nanos: i64) -> Timestamp {
    Timestamp::from_nanosecond(nanos.into()).unwrap_or_default()
}

pub fn list(shell: &Shell<'_>) -> Result<()> {
    Listing::run(shell, shell.flags.has("R"))
}

pub fn list_to_any_depth(shell: &Shell<'_>) -> Result<()> {
    shell.deprecated("ls -R");
    Listing::run(shell, true)
}

struct Listing<'a> {
    shell: &'a Shell<'a>,
    is_recursive: bool,
    /// Of the replication, the owner, the group and the size. They only grow.
    widths: [usize; 4],
    zone: TimeZone,
}

impl<'a> Listing<'a> {
    fn run(shell: &'a Shell<'a>, is_recursive: bool) -> Result<()> {
        let opens_folders = !shell.flags.has("d");
        let is_recursive = is_recursive && opens_folders;
        let mut listing = Self { shell, is_recursive, widths: [3, 0, 0, 10], zone: TimeZone::system() };
        shell.each(shell.items_or_home()?, |item| {
            if !(opens_folders && item.is_folder()) {
                return listing.show(vec![item]);
            }
            let children = item.children()?;
            if !is_recursive && !shell.flags.has("C") && !children.is_empty() {
                say(format_args!("Found {} items", children.len()))?;
            }
            listing.show(children)
        })
    }

    fn show(&mut self, items: Vec<Item>) -> Result<()> {
        let (shell, mut rows) = (self.shell, Vec::new());
        shell.each(&items, |item| Status::of(item).map(|status| rows.push(status)))?;
        let has = |flag| shell.flags.has(flag);
        let nanos = |it: &Status| if has("u") { it.accessed_nanos } else { it.item.entry.modified_nanos };
        if has("t") {
            rows.sort_by_key(|row| Reverse(nanos(row)));
        } else if has("S") {
            rows.sort_by_key(|row| Reverse(row.item.entry.size));
        }
        if has("r") {
            rows.reverse();
        }
        for row in &rows {
            let cells =
                [&row.replication.to_string(), &row.owner, &row.group, &row.item.entry.size.to_string()];
            self.widths = std::array::from_fn(|at| self.widths[at].max(cells[at].len()));
        }
        shell.each(&rows, |row| {
            let Status { item, mode, replication, owner, group, .. } = row;
            let mut path = item.place.shown.clone();
            if has("q") {
                path = path.replace(char::is_control, "?");
            }
            if has("C") {
                say(path)?;
            } else {
                let (kind, copies) =
                    if item.is_folder() { ('d', "-".into()) } else { ('-', replication.to_string()) };
                let (mode, size, [a, b, c, d]) = (spell(*mode), shell.size(item.entry.size), self.widths);
                let time =
                    time(nanos(row)).to_zoned_datetime(self.zone.clone()).strftime("%F %R").to_string();
                say(format_args!(
                    "{kind}{mode} {copies:>a$} {owner:b$} {group:c$} {size:>d$} {time} {path}"
                ))?;
            }
            if self.is_recursive && item.is_folder() && !item.is_link {
                self.show(item.children()?)
            } else {
                Ok(())
            }
        })
    }
}

pub fn stat(shell: &Shell<'_>) -> Result<()> {
    let (format, paths) = match &shell.flags.operands[..] {
        [format] if format.contains('%') => return Err(BadUsage::TooFew(1, 0).into()),
        [format, paths @ ..] if format.contains('%') => (&format[..], paths),
        paths => ("%y", paths),
    };
    shell.each(shell.find(paths)?, |item| {
        let (status, mut letters, mut line) = (Status::of(&item)?, format.chars(), String::new());
        while let Some(letter) = letters.next() {
            match letter {
                '%' => line.extend(letters.next().map(|letter| status.field(letter))),
                _ => line.push(letter),
            }
        }
        say(line)
    })
}

pub fn test(shell: &Shell<'_>) -> Result<()> {
    let holds: Vec<fn(&Item) -> bool> = [
        ("e", (|_| true) as fn(&Item) -> bool),
        ("d", Item::is_folder),
        ("f", |item| !item.is_folder()),
        ("s", |item| item.entry.size > 0),
        ("z", |item| item.entry.size == 0),
    ]
    .into_iter()
    .filter_map(|(flag, holds)| shell.flags.has(flag).then_some(holds))
    .collect();
    let holds = match holds[..] {
        [holds] => holds,
        [] => return Err(BadUsage::Rule("No test flag given").into()),
        _ => return Err(BadUsage::Rule("Only one test flag is allowed").into()),
    };
    let items = Item::matching(&shell.namespace.resolve(&shell.flags.operands[0])?)?;
    shell.has_failed.set(items.is_empty() || !items.iter().all(holds));
    Ok(())
}

pub fn find(shell: &Shell<'_>) -> Result<()> {
    let words = &shell.flags.operands;
    let (paths, tests) = words.split_at(words.iter().take_while(|word| !word.starts_with('-')).count());
    let (mut tests, mut globs, mut end) = (tests.iter(), Vec::new(), "\n");
    while let Some(test) = tests.next() {
        match &test[..] {
            "-name" | "-iname" => {
                let pattern = tests.next().ok_or_else(|| BadUsage::NoValue(test[1..].into()))?;
                let glob = GlobBuilder::new(pattern).case_insensitive(test == "-iname").build();
                let glob = glob.map_err(|_| BadUsage::Value { what: "pattern", value: pattern.clone() })?;
                globs.push(glob.compile_matcher());
            }
            "-print0" => end = "\0",
            "-print" | "-a" | "-and" => {}
            _ => return Err(BadUsage::Option(test.trim_start_matches('-').into()).into()),
        }
    }
    let mut show = |item: &Item| {
        let is_match = globs.iter().all(|glob| glob.is_match(item.place.name()));
        let line = print::harmless(&item.place.shown) + end;
        if is_match && !print::raw_while_read(line.as_bytes())? { Err(Error::Unread) } else { Ok(()) }
    };
    shell.each(shell.find(paths)?, |item| shell.walk(&item, &mut show))
}
