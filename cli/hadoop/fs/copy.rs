//! `-put`, `-get`, `-cp`, `-mv` and `-appendToFile`.

use std::io::{self, Write};

use mrs_storage::{Attributes, Kind};

use super::read::pour;
use super::{Error, Item, Problem, Result, Shell, require_parent};
use crate::hadoop::namespace::Place;

/// The first is Hadoop's own.
const STANDARD_INPUT: [&str; 2] = ["-", "/dev/stdin"];

fn is_standard_input(sources: &[String]) -> bool {
    matches!(sources, [source] if STANDARD_INPUT.contains(&&source[..]))
}

/// The sources, and the target. A lone source goes to the current folder.
fn operands<'a>(shell: &'a Shell<'_>) -> (&'a [String], &'a str) {
    match &shell.flags.operands[..] {
        [sources @ .., target] if !sources.is_empty() => (sources, target),
        source => (source, "."),
    }
}

/// Pairs each source with its new name, as `cp` would, and has `work` act on each pair.
fn transfer(
    shell: &Shell<'_>,
    sources: Vec<Item>,
    target: Place,
    takes_sources: bool,
    work: impl Fn(&Item, &Place) -> Result<()>,
) -> Result<()> {
    let (_, written) = operands(shell);
    let found = match &Item::matching(&target)?[..] {
        [] => None,
        [found] => Some(found.clone()),
        _ => return Err(Error::At(written.into(), Problem::ManyMatches)),
    };
    let pairs: Vec<_> = match found {
        _ if sources.is_empty() => return Ok(()),
        Some(folder) if folder.is_folder() => {
            let inside = |source: &Item| match source.location().path.file_name() {
                Some(name) if !source.place.is_root => folder.place.join(name),
                _ => folder.place.clone(),
            };
            sources.iter().map(|source| (source, inside(source))).collect()
        }
        Some(file) if sources.len() > 1 => return file.refuse(Problem::NotAFolder),
        Some(file) if !shell.flags.has("f") => return file.refuse(Problem::Exists),
        Some(file) => vec![(&sources[0], file.place)],
        None if sources.len() > 1 => return Err(Error::At(written.into(), Problem::Missing)),
        None if written.ends_with('/') => {
            return Err(Error::NoParent(written.into(), Place::in_full(&target.location)));
        }
        None => require_parent(&target).map(|()| vec![(&sources[0], target)])?,
    };
    let touched =
        pairs.iter().flat_map(|(source, target)| [Some(target), takes_sources.then_some(&source.place)]);
    shell.change(touched.flatten(), || {
        shell.each(&pairs, |(source, target)| {
            let between =
                |problem| Err(Error::Between(source.place.shown.clone(), target.shown.clone(), problem));
            let is_inside = target.location.is_within(source.location());
            match () {
                _ if takes_sources && source.place.is_root => source.refuse(Problem::IsRoot),
                _ if is_inside && source.location().is_within(&target.location) => {
                    between(Problem::Identical)
                }
                _ if is_inside && source.is_folder() => between(Problem::InsideItself),
                _ => work(source, target),
            }
        })
    })
}

/// A new file or folder appears whole. Into a folder that exists, files are copied one by one.
fn copy_item(shell: &Shell<'_>, source: &Item, target: &Place) -> Result<()> {
    match Item::at(target)? {
        None => {
            source.location().copy_to(&target.location)?;
            return preserve(shell, source, target, true);
        }
        Some(found) if found.is_folder() && source.is_folder() => {
            source.location().check_whole()?;
            let mut children = source.children()?;
            children.sort_by_key(|child| child.place.name() == mrs_storage::commit::SUCCESS_MARKER);
            shell.each(children, |child| copy_item(shell, &child, &beside(&child, target)))?;
        }
        Some(found) if source.is_folder() => return found.refuse(Problem::NotAFolder),
        Some(found) if found.entry.kind != Kind::File || !shell.flags.has("f") => {
            return found.refuse(Problem::Exists);
        }
        Some(_) => target.location.write_file(true, |file| pour(source, file))?,
    }
    preserve(shell, source, target, false)
}

/// Where the copy of `child` is, if that of its folder is `folder`.
fn beside(child: &Item, folder: &Place) -> Place {
    folder.join(child.location().path.file_name().unwrap_or_default())
}

/// For `-p`. Its letters, if it has any, choose among times, owners and permissions.
fn preserve(shell: &Shell<'_>, source: &Item, copy: &Place, is_deep: bool) -> Result<()> {
    let Some(letters) = shell.flags.value("p") else { return Ok(()) };
    if is_deep {
        shell.each(source.children()?, |child| preserve(shell, &child, &beside(&child, copy), true))?;
    }
    let Attributes { modified_nanos, accessed_nanos, mode, owner, group, .. } = source.attributes()?;
    let none = Attributes::default;
    // The owner last, since only the owner may set the rest. A copy must not run as whoever made it.
    let changes = [
        ('t', Attributes { modified_nanos, accessed_nanos, ..none() }),
        ('p', Attributes { mode: mode.map(|mode| mode & 0o1777), ..none() }),
        ('o', Attributes { owner, group, ..none() }),
    ];
    let mut wanted = changes.iter().filter(|(letter, _)| letters.is_empty() || letters.contains(*letter));
    let set = |storage: &dyn mrs_storage::FileSystem, path: &_| {
        wanted.try_for_each(|(_, change)| storage.set_attributes(path, change))
    };
    Ok(copy.location.attempt("keep the attributes of", set)?)
}

fn local_sources(shell: &Shell<'_>) -> Result<Vec<Item>> {
    shell.find_by(operands(shell).0, |path| shell.namespace.resolve_local(path))
}

fn pour_standard_input(file: &mut dyn Write) -> mrs_storage::Result<()> {
    let broken = |cause| mrs_storage::Error::BrokenCopy { path: "standard input".into(), cause };
    io::copy(&mut io::stdin(), file).map(drop).map_err(broken)
}

pub fn put(shell: &Shell<'_>) -> Result<()> {
    let (sources, target) = operands(shell);
    let target = shell.namespace.resolve(target)?;
    if !is_standard_input(sources) {
        return transfer(shell, local_sources(shell)?, target, false, |from, to| copy_item(shell, from, to));
    }
    let replace = shell.flags.has("f");
    match Item::at(&target)? {
        Some(found) if found.is_folder() => return found.refuse(Problem::IsAFolder),
        Some(found) if !replace || found.entry.kind != Kind::File => return found.refuse(Problem::Exists),
        _ => require_parent(&target)?,
    }
    shell.change([&target], || Ok(target.location.write_file(replace, pour_standard_input)?))
}

pub fn put_and_delete(shell: &Shell<'_>) -> Result<()> {
    let target = shell.namespace.resolve(operands(shell).1)?;
    transfer(shell, local_sources(shell)?, target, true, |source, target| {
        // Hadoop does not merge here either: a file that failed to arrive would be deleted with its folder.
        match Item::at(target)? {
            Some(found) if found.is_folder() => found.refuse(Problem::Exists),
            _ => copy_item(shell, source, target).and_then(|()| Ok(source.location().remove()?)),
        }
    })
}

pub fn get(shell: &Shell<'_>) -> Result<()> {
    let (sources, target) = operands(shell);
    let target = shell.namespace.resolve_local(target)?;
    transfer(shell, shell.find(sources)?, target, false, |from, to| copy_item(shell, from, to))
}

pub fn copy(shell: &Shell<'_>) -> Result<()> {
    let (sources, target) = operands(shell);
    let target = shell.namespace.resolve(target)?;
    transfer(shell, shell.find(sources)?, target, false, |from, to| copy_item(shell, from, to))
}

pub fn rename(shell: &Shell<'_>) -> Result<()> {
    let (sources, target) = operands(shell);
    let target = shell.namespace.resolve(target)?;
    transfer(shell, shell.find(sources)?, target, true, |source, target| match Item::at(target)? {
        Some(found) => found.refuse(Problem::Exists),
        None => Ok(source.location().move_to(&target.location)?),
    })
}

pub fn append(shell: &Shell<'_>) -> Result<()> {
    let (sources, target) = operands(shell);
    let target = shell.namespace.resolve(target)?;
    let files = if is_standard_input(sources) { None } else { Some(local_sources(shell)?) };
    if shell.has_failed.get() {
        return Ok(());
    }
    let fill = |end: &mut dyn Write| match &files {
        Some(files) => files.iter().try_for_each(|file| pour(file, end)),
        None => pour_standard_input(end),
    };
    let location = &target.location;
    shell.change([&target], || match Item::at(&target)? {
        Some(found) if found.is_folder() => found.refuse(Problem::IsAFolder),
        Some(_) => Ok(location.append(fill)?),
        None => Ok(location.parent().make_folders().and_then(|()| location.write_file(false, fill))?),
    })
}
