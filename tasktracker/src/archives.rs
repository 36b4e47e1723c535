//! Jobs' archives, unpacked once for all the tasks on this tracker.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use mrs_proto::{Packing, SideFile};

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
pub(crate) fn unpack(file: &SideFile, archive: &Path) -> io::Result<PathBuf> {
    let home = folder_beside(archive.parent().unwrap_or(archive)).join(&file.hash);
    let unpacked = home.join(file.packing.to_string());
    if unpacked.exists() {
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
    fs::rename(partial.path(), &unpacked).map(|()| unpacked)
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
    let cause = format!("its entry {name:?} leads outside its folder; pack it again with relative names");
    Err(io::Error::new(ErrorKind::InvalidData, cause))
}

fn untar(archive: impl Read, folder: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(archive);
    for entry in archive.entries()? {
        let mut entry = entry?;
        check_inside(&entry.path()?)?;
        entry.unpack_in(folder)?;
        if entry.header().entry_type().is_dir() {
            // A read-only folder could be neither filled nor deleted.
            fs::set_permissions(folder.join(entry.path()?), Permissions::from_mode(0o700))?;
        }
    }
    // A compressed stream has its checksum at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

fn unzip(archive: BufReader<File>, folder: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(archive)?;
    for name in archive.file_names() {
        check_inside(Path::new(&*name?))?;
    }
    Ok(archive.extract(folder)?)
}

/// Makes files read-only, so that one task does not change them for the next by mistake.
fn protect(root: &Path) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                folders.push(entry.path());
            } else if metadata.is_file() {
                let run_bit = metadata.permissions().mode() & 0o100;
                fs::set_permissions(entry.path(), Permissions::from_mode(0o400 | run_bit))?;
            }
        }
    }
    Ok(())
}
