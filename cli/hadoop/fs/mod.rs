//! `hadoop fs`: the words, output and exit codes of Hadoop's FsShell.

mod change;
mod copy;
mod list;
mod measure;
mod permissions;
mod read;
mod verbs;

use std::cell::Cell;
use std::fmt::Display;

use mrs_storage::{Attributes, Entry, Kind, Location};
use verbs::{VERBS, Verb};

use super::error::{BAD_USAGE, Error, FAILED, Problem, Result};
use super::flags::Flags;
use super::namespace::{Namespace, Place};
use super::say;
use crate::print;

/// Returns the exit code.
pub fn run(words: &[String], namespace: &Namespace<'_>) -> u8 {
    let Some((word, words)) = words.split_first() else {
        print::message(verbs::usage());
        return BAD_USAGE;
    };
    let Some(verb) = VERBS.iter().find(|verb| word.strip_prefix('-') == Some(verb.name())) else {
        print::message(format_args!("{word}: Unknown command; mrs has these:\n{}", verbs::usage()));
        return BAD_USAGE;
    };
    match obey(verb, words, namespace) {
        Ok(true) | Err(Error::Unread) => 0,
        Ok(false) => FAILED,
        Err(error @ (Error::Usage(_) | Error::EmptyPath)) => {
            print::message(format_args!("{word}: {error}\n{}", verb.usage()));
            BAD_USAGE
        }
        Err(error) => {
            print::message(format_args!("{}: {error}", verb.name()));
            FAILED
        }
    }
}

/// Says whether all went well.
fn obey(verb: &Verb, words: &[String], namespace: &Namespace<'_>) -> Result<bool> {
    let flags = Flags::parse(words, verb.flags)?;
    flags.expect_operands(verb.operands.0, verb.operands.1)?;
    let shell = Shell { verb: verb.name(), flags, namespace, has_failed: Cell::new(false) };
    (verb.run)(&shell).map(|()| !shell.has_failed.get())
}

/// One run of one verb. Trouble with one path is reported, and the verb goes on to the next.
struct Shell<'a> {
    verb: &'static str,
    flags: Flags,
    namespace: &'a Namespace<'a>,
    has_failed: Cell<bool>,
}

impl Shell<'_> {
    fn complain(&self, error: impl Display) {
        print::message(format_args!("{}: {error}", self.verb));
        self.has_failed.set(true);
    }

    fn each<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        mut work: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        for item in items {
            match work(item) {
                Err(error) if error.ends_the_command() => return Err(error),
                Err(error) => self.complain(error),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// What the globs match. One that matches nothing is reported.
    fn find(&self, paths: &[String]) -> Result<Vec<Item>> {
        self.find_by(paths, |path| self.namespace.resolve(path))
    }

    fn find_by(&self, paths: &[String], resolve: impl Fn(&str) -> Result<Place>) -> Result<Vec<Item>> {
        let mut found = Vec::new();
        self.each(paths, |path| match Item::matching(&resolve(path)?)? {
            none if none.is_empty() => Err(Error::At(path.clone(), Problem::Missing)),
            items => {
                found.extend(items);
                Ok(())
            }
        })?;
        Ok(found)
    }

    /// What the operands match.
    fn items(&self) -> Result<Vec<Item>> {
        self.find(&self.flags.operands)
    }

    fn items_or_home(&self) -> Result<Vec<Item>> {
        if self.flags.operands.is_empty() { self.find(&[".".into()]) } else { self.items() }
    }

    /// Shows `visit` the item, and then all that is under it. Does not go through links below it.
    fn walk(&self, item: &Item, visit: &mut dyn FnMut(&Item) -> Result<()>) -> Result<()> {
        visit(item)?;
        self.each(
            item.children()?,
            |child| if child.is_link { visit(&child) } else { self.walk(&child, visit) },
        )
    }

    /// Lets the cluster log a change to these places, or refuse it.
    fn change<'p>(
        &self,
        touched: impl IntoIterator<Item = &'p Place>,
        change: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.namespace.files.change(self.verb, touched.into_iter().map(|place| &place.location), change)?
    }

    fn deprecated(&self, instead: &str) {
        print::message(format_args!("{}: DEPRECATED: Please use '{instead}' instead.", self.verb));
    }

    /// A size, for `-h` as Hadoop abridges it.
    fn size(&self, count: u64) -> String {
        if !self.flags.has("h") || count < 1024 {
            return count.to_string();
        }
        // The first unit in which it does not round to 1024.
        let power = (1..6).find(|power| count as f64 / 1024f64.powi(*power) < 1023.95).unwrap_or(6);
        let unit = 1u64 << (10 * power);
        let digits = usize::from(!count.is_multiple_of(unit));
        // Java rounds a half up.
        let tenths = (count as f64 / unit as f64 * 10.0).round();
        format!("{:.digits$} {}", tenths / 10.0, &"KMGTPE"[power as usize - 1..][..1])
    }
}

/// Something that exists.
#[derive(Clone)]
struct Item {
    place: Place,
    /// Of a link, that of what it leads to, if it leads anywhere.
    entry: Entry,
    is_link: bool,
}

impl Item {
    fn new(place: Place, entry: Entry) -> Self {
        let is_link = entry.kind == Kind::Link;
        let entry = if is_link { place.location.existing().unwrap_or(entry) } else { entry };
        Self { place, entry, is_link }
    }

    fn at(place: &Place) -> Result<Option<Self>> {
        Ok(place.location.stat()?.map(|entry| Self::new(place.clone(), entry)))
    }

    fn matching(pattern: &Place) -> Result<Vec<Self>> {
        pattern.expand()?.iter().filter_map(|place| Self::at(place).transpose()).collect()
    }

    fn location(&self) -> &Location {
        &self.place.location
    }

    fn is_folder(&self) -> bool {
        self.entry.kind == Kind::Folder
    }

    /// In name order, without the staging and records of `mrs` itself. A file has none.
    fn children(&self) -> Result<Vec<Self>> {
        let mut entries = if self.is_folder() { self.location().read_folder()? } else { Vec::new() };
        entries.retain(|(name, _)| !mrs_proto::is_own_name(name));
        Ok(entries.into_iter().map(|(name, entry)| Self::new(self.place.join(name), entry)).collect())
    }

    fn attributes(&self) -> Result<Attributes> {
        if self.entry.kind == Kind::Link {
            return Ok(Attributes::default());
        }
        Ok(self.location().attempt("read", |file_system, path| file_system.attributes(path))?)
    }

    fn set(&self, attributes: &Attributes) -> Result<()> {
        Ok(self
            .location()
            .attempt("change", |file_system, path| file_system.set_attributes(path, attributes))?)
    }

    fn refuse<T>(&self, problem: Problem) -> Result<T> {
        Err(Error::At(self.place.shown.clone(), problem))
    }
}

/// Hadoop's shell makes no folder that it was not asked for.
fn require_parent(place: &Place) -> Result<()> {
    let parent = place.location.parent();
    // On S3 a folder is only the start of its files' names.
    match parent.attempt("read", |file_system, path| file_system.stat_target(path))? {
        None if !parent.file_system.renames_at_once() => Ok(()),
        Some(found) if found.kind == Kind::Folder => Ok(()),
        None => Err(Error::NoParent(place.shown.clone(), Place::in_full(&place.location))),
        Some(_) => Err(Error::At(place.shown.clone(), Problem::NotAFolder)),
    }
}

fn help(shell: &Shell<'_>) -> Result<()> {
    if shell.flags.operands.is_empty() {
        return say(verbs::usage());
    }
    shell.each(&shell.flags.operands, |name| match VERBS.iter().find(|verb| verb.name() == name) {
        Some(verb) => say(verb.usage()),
        None => Err(Error::At(name.clone(), Problem::UnknownVerb)),
    })
}
