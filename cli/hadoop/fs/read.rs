//! `-cat`, `-text`, `-head`, `-tail` and `-getmerge`.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write};
use std::ops::{ControlFlow, Range};

use mr_api::{Codec, SequenceFileAsText};
use mrs_storage::{Kind, Location};

use super::{Error, Item, Problem, Result, Shell};
use crate::files::print_from;
use crate::hadoop::SEQUENCE_FILE;
use crate::print;
use crate::submit::TemporaryFolder;

const EXCERPT_BYTES: u64 = 1024;
const BATCH_BYTES: usize = 64 << 10;

/// Shows `read` each file that the operands match.
fn each_file(shell: &Shell<'_>, read: impl Fn(&Item) -> Result<bool>) -> Result<()> {
    let mut whole = WholeFolders::default();
    shell.each(shell.items()?, |item| match item.is_folder() {
        true => item.refuse(Problem::IsAFolder),
        false => whole.check(&item).and_then(|()| read(&item))?.then_some(()).ok_or(Error::Unread),
    })
}

/// The folders that are known not to be in a half-published output.
#[derive(Default)]
struct WholeFolders(HashSet<std::path::PathBuf>);

impl WholeFolders {
    fn check(&mut self, file: &Item) -> Result<()> {
        let folder = file.location().parent();
        if !self.0.contains(&folder.uri()) {
            folder.check_whole()?;
            self.0.insert(folder.uri());
        }
        Ok(())
    }
}

pub fn cat(shell: &Shell<'_>) -> Result<()> {
    each_file(shell, |file| Ok(print_from(file.location(), file.location().open(&file.entry)?)?))
}

pub fn text(shell: &Shell<'_>) -> Result<()> {
    each_file(shell, |file| {
        let location = file.location();
        let mut content = location.open(&file.entry)?;
        let codec = match content.fill_buf().map_err(location.cannot("read"))? {
            [] => None,
            start if start.starts_with(SEQUENCE_FILE) => return print_pairs(location),
            [b'O', b'b', b'j', 1, ..] => return file.refuse(Problem::Avro),
            [0x1f, 0x8b, ..] => Some(Codec::Gzip),
            _ => Codec::of_file(&location.path)?,
        };
        let Some(codec) = codec else { return Ok(print_from(location, content)?) };
        let unpacked = mr_api::unpacker(codec, content).map_err(location.cannot("unpack"))?;
        Ok(print_from(location, BufReader::new(unpacked))?)
    })
}

/// A SequenceFile's records, as `key<TAB>value`.
fn print_pairs(file: &Location) -> Result<bool> {
    let (mut plain, mut _scratch) = (file.clone(), None);
    if !file.file_system.prefix().is_empty() {
        plain = Location::parse(_scratch.insert(TemporaryFolder::create()?).path().join("copy"))?;
        file.copy_to(&plain)?;
    }
    let (mut text, mut is_read) = (Vec::new(), Ok(true));
    let outcome = mr_api::read_file::<SequenceFileAsText>(&plain.path, |(key, value)| {
        [key, b"\t", value, b"\n"].iter().for_each(|piece| text.extend_from_slice(piece));
        if text.len() >= BATCH_BYTES {
            is_read = print::raw_while_read(&std::mem::take(&mut text));
        }
        if matches!(is_read, Ok(true)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let is_read = is_read? && print::raw_while_read(&text)?;
    outcome.map_err(|cause| file.cannot("show")(io::Error::other(cause.to_string())))?;
    Ok(is_read)
}

pub fn head(shell: &Shell<'_>) -> Result<()> {
    each_file(shell, |file| excerpt(file, 0..file.entry.size.min(EXCERPT_BYTES)))
}

pub fn tail(shell: &Shell<'_>) -> Result<()> {
    each_file(shell, |file| excerpt(file, file.entry.size.saturating_sub(EXCERPT_BYTES)..file.entry.size))
}

fn excerpt(file: &Item, range: Range<u64>) -> Result<bool> {
    if file.entry.kind != Kind::File {
        return Err(mrs_storage::Error::NotAFile(file.location().uri()).into());
    }
    let content = file.location().attempt("read", |storage, path| storage.read(path, range, &file.entry))?;
    Ok(print_from(file.location(), BufReader::new(content))?)
}

/// Writes all of `file` to `target`.
pub fn pour(file: &Item, target: &mut dyn Write) -> mrs_storage::Result<()> {
    let copied = io::copy(&mut file.location().open(&file.entry)?, target);
    copied.map(drop).map_err(|cause| mrs_storage::Error::BrokenCopy { path: file.location().uri(), cause })
}

pub fn merge(shell: &Shell<'_>) -> Result<()> {
    let (target, sources) = shell.flags.operands.split_last().expect("it takes two operands");
    let (target, mut files) = (shell.namespace.resolve_local(target)?, Vec::new());
    for item in shell.find(sources)? {
        files.extend(if item.is_folder() { item.children()? } else { vec![item] });
    }
    if shell.has_failed.get() {
        return Ok(());
    }
    files.retain(|file| !file.is_folder() && (file.entry.size > 0 || !shell.flags.has("skip-empty-file")));
    let mut whole = WholeFolders::default();
    files.iter().try_for_each(|file| whole.check(file))?;
    let end: &[u8] = if shell.flags.has("nl") { b"\n" } else { b"" };
    let location: &Location = &target.location;
    let fill = |merged: &mut dyn Write| {
        let add =
            |file| pour(file, merged).and_then(|()| merged.write_all(end).map_err(location.cannot("write")));
        files.iter().try_for_each(add)
    };
    shell.change([&target], || match Item::at(&target)? {
        Some(found) if found.is_folder() => found.refuse(Problem::IsAFolder),
        // Such as /dev/stdout, which must be written and not replaced.
        Some(found) if found.is_link || found.entry.kind == Kind::Special => {
            let real = |path: &std::path::Path| path.canonicalize().ok();
            match real(&location.path) {
                Some(end) if files.iter().any(|file| real(&file.location().path).as_ref() == Some(&end)) => {
                    Ok(Location::parse(end)?.write_file(true, fill)?)
                }
                _ => Ok(fill(&mut std::fs::File::create(&location.path).map_err(location.cannot("write"))?)?),
            }
        }
        _ => Ok(location.parent().make_folders().and_then(|()| location.write_file(true, fill))?),
    })
}
