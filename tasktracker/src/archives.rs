//! Jobs' archives, unpacked once for all the tasks on this tracker.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use mrs_proto::{Packing, SideFile};
use rustix::fs::{CWD, RenameFlags, renameat_with};

/// So that a small archive cannot fill the disk.
const MAX_UNPACKED_GIB: u64 = 16;
/// What even an empty file or a folder counts as.
const ENTRY_SIZE: u64 = 4096;

/// Holds `<hash>/<packing>/` for each unpacked archive of a cache.
fn folder_beside(cache: &Path) -> PathBuf {
    cache.with_file_name("mrs-archives")
}

/// For a tracker's start: unpacked files are not synced, so those from before a power cut cannot be trusted.
pub(crate) fn clear(cache: &Path) {
    // A folder that cannot be used fails the first task that needs it.
    let _ = fs::remove_dir_all(folder_beside(cache));
}

/// The folder with the content of `archive`, a file of a cache. One caller at a time for each hash. Blocks.
///
/// A new job does not get a folder that an earlier one has changed.
pub(crate) fn unpack(file: &SideFile, archive: &Path, is_new_job: bool) -> io::Result<PathBuf> {
    let home = folder_beside(archive.parent().unwrap_or(archive)).join(&file.hash);
    let unpacked = home.join(file.packing.to_string());
    let (seal, is_there) = (unpacked.with_extension("seal"), unpacked.exists());
    if is_there && (!is_new_job || fs::read(&seal).ok() == Some(describe(&unpacked)?)) {
        return Ok(unpacked);
    }
    fs::create_dir_all(&home)?;
    let (partial, archive) = (tempfile::tempdir_in(&home)?, BufReader::new(File::open(archive)?));
    match file.packing() {
        Packing::Zip => unzip(archive, partial.path()),
        Packing::TarGzip => untar(MultiGzDecoder::new(archive), partial.path()),
        Packing::Tar | Packing::None => untar(archive, partial.path()),
    }?;
    protect(partial.path())?;
    let description = describe(partial.path())?;
    // In one step, since tasks may be using the old folder.
    let flags = if is_there { RenameFlags::EXCHANGE } else { RenameFlags::empty() };
    renameat_with(CWD, partial.path(), CWD, &unpacked, flags)?;
    fs::write(seal, description).map(|()| unpacked)
}

/// Every name, with each file's size and time. Python's caches come and go without changing what a task sees.
fn describe(root: &Path) -> io::Result<Vec<u8>> {
    let mut entries = Vec::new();
    walk(root, &mut |path, metadata| {
        let name = path.strip_prefix(root).unwrap_or(path);
        if !name.iter().any(|step| step == "__pycache__") {
            let state = (!metadata.is_dir()).then(|| (metadata.len(), metadata.modified().ok()));
            entries.push(format!("{name:?} {state:?}\n"));
        }
        Ok(())
    })?;
    entries.sort();
    Ok(entries.concat().into())
}

/// Visits a folder before it lists it, and follows no link.
fn walk(root: &Path, visit: &mut dyn FnMut(&Path, &Metadata) -> io::Result<()>) -> io::Result<()> {
    let mut paths = vec![root.to_owned()];
    while let Some(path) = paths.pop() {
        let metadata = path.symlink_metadata()?;
        visit(&path, &metadata)?;
        if metadata.is_dir() {
            for entry in fs::read_dir(path)? {
                paths.push(entry?.path());
            }
        }
    }
    Ok(())
}

/// Deletes what was unpacked from archives that have left the cache. Blocks.
pub(crate) fn sweep(cache: &Path, in_use: impl Fn(&str) -> bool) -> io::Result<()> {
    for entry in fs::read_dir(folder_beside(cache)).into_iter().flatten() {
        let entry = entry?;
        if !in_use(&entry.file_name().to_string_lossy()) && !cache.join(entry.file_name()).exists() {
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}

/// The libraries would pass over or rewrite such a name. Both refuse to write through a link that leads out.
fn check_inside(name: &Path) -> io::Result<()> {
    if name.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir)) {
        return Ok(());
    }
    Err(leads_outside(name))
}

fn leads_outside(name: &Path) -> io::Error {
    let cause = format!("its entry {name:?} leads outside its folder; pack it again with relative names");
    io::Error::new(ErrorKind::InvalidData, cause)
}

/// Adds an entry of `size` bytes to `total`.
fn count_size(total: &mut u64, size: u64) -> io::Result<()> {
    *total = total.saturating_add(size.max(ENTRY_SIZE));
    if *total > MAX_UNPACKED_GIB << 30 {
        let cause = format!("it unpacks to more than the limit of {MAX_UNPACKED_GIB} GiB; make it smaller");
        return Err(io::Error::new(ErrorKind::InvalidData, cause));
    }
    Ok(())
}

/// Follows a tar's bytes. A whole one has an end mark before this, but the library does not insist.
struct PastTheEnd;

impl Read for PastTheEnd {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(ErrorKind::UnexpectedEof, "it is truncated; copy or pack it again"))
    }
}

fn untar(archive: impl Read, folder: &Path) -> io::Result<()> {
    let (mut archive, mut size) = (tar::Archive::new(archive.chain(PastTheEnd)), 0);
    for entry in archive.entries()? {
        let mut entry = entry?;
        check_inside(&entry.path()?)?;
        count_size(&mut size, entry.size())?;
        entry.unpack_in(folder)?;
        if entry.header().entry_type().is_dir() {
            if folder.join(entry.path()?.components().as_path()).is_symlink() {
                return Err(leads_outside(&entry.path()?));
            }
            // A read-only folder could be neither filled nor deleted.
            fs::set_permissions(folder.join(entry.path()?), Permissions::from_mode(0o700))?;
        }
    }
    // A compressed stream has its checksum at the very end.
    io::copy(&mut archive.into_inner().into_inner().0, &mut io::sink()).map(drop)
}

fn unzip(archive: BufReader<File>, folder: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(archive)?;
    for name in archive.file_names() {
        check_inside(Path::new(&*name?))?;
    }
    let mut size = 0;
    for index in 0..archive.len() {
        count_size(&mut size, archive.by_index_raw(index)?.size())?;
    }
    Ok(archive.extract(folder)?)
}

/// Makes files read-only, so that one task does not change them for the next by mistake. A link may lead anywhere,
/// as that to a virtual environment's interpreter does.
fn protect(root: &Path) -> io::Result<()> {
    walk(root, &mut |path, metadata| {
        let mode = if metadata.is_dir() { 0o700 } else { 0o400 | metadata.permissions().mode() & 0o100 };
        if metadata.is_symlink() { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(mode)) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpacked(archive: &[u8]) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        untar(archive, folder.path()).and_then(|()| protect(folder.path())).map_err(|cause| cause.to_string())
    }

    /// With `d/up`, a link to the top, and `d/link`.
    fn with_link(target: &str) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, target) in [("d/up", ".."), ("d/link", target)] {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_size(0);
            archive.append_link(&mut header, name, target).unwrap();
        }
        archive.into_inner().unwrap()
    }

    #[test]
    fn a_link_may_lead_anywhere_and_what_it_leads_to_is_left_alone() {
        let outside = tempfile::NamedTempFile::new().unwrap();
        for target in ["up/d", "../missing", "/missing", outside.path().to_str().unwrap()] {
            assert_eq!(unpacked(&with_link(target)), Ok(()), "{target}");
        }
        assert!(!outside.path().metadata().unwrap().permissions().readonly());
    }

    #[test]
    fn a_cut_between_entries_and_too_great_a_size_are_refused() {
        for length in [0, 512, 1024] {
            assert!(unpacked(&with_link("up")[..length]).unwrap_err().contains("truncated"), "{length}");
        }
        let mut header = tar::Header::new_gnu();
        header.set_path("large").unwrap();
        header.set_size(17 << 30);
        header.set_cksum();
        assert!(unpacked(header.as_bytes()).unwrap_err().contains("limit of 16 GiB"));
    }
}
