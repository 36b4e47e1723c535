//! Naming a job's side files and archives.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::{Packing, SideFile, bytes_to_path, path_to_bytes};

const MAX_SIDE_FILES: usize = 1000;
const MAX_NAME_BYTES: usize = 255;
const SUFFIXES: [(&str, Packing); 5] = [
    (".tar", Packing::Tar),
    (".tar.gz", Packing::TarGzip),
    (".tgz", Packing::TarGzip),
    (".zip", Packing::Zip),
    (".jar", Packing::Zip),
];

/// Why side files cannot be given to a job.
#[derive(Debug, thiserror::Error)]
pub enum SideFileError {
    #[error("{0:?} cannot be the name of a side file; write PATH#NAME, with a short NAME that has no slash")]
    BadName(String),
    #[error("two side files are named {0:?}; give one another name with PATH#NAME")]
    SameName(String),
    #[error("a job may have at most {MAX_SIDE_FILES} side files; pack them in an archive")]
    TooMany,
    #[error("{} is not named as an archive: it must end in .tar, .tar.gz, .tgz, .zip or .jar", .0.display())]
    NotAnArchive(PathBuf),
}

impl SideFile {
    /// From `PATH` or `PATH#NAME`. The name defaults to the file's own. What follows the last `#` is
    /// part of the path if it holds a slash.
    pub fn file(written: &Path) -> Self {
        let bytes = written.as_os_str().as_encoded_bytes();
        let (path, name) = match bytes.iter().rposition(|byte| b"#/".contains(byte)) {
            Some(at) if bytes[at] == b'#' => (bytes_to_path(&bytes[..at]), &bytes[at + 1..]),
            _ => (written, written.file_name().unwrap_or_default().as_encoded_bytes()),
        };
        Self { name: String::from_utf8_lossy(name).into(), path: path_to_bytes(path), ..Self::default() }
    }

    /// Like [`Self::file`], to be unpacked as its suffix says.
    pub fn archive(written: &Path) -> Result<Self, SideFileError> {
        let file = Self::file(written);
        let path = file.path.to_ascii_lowercase();
        match SUFFIXES.into_iter().find(|(suffix, _)| path.ends_with(suffix.as_bytes())) {
            Some((_, packing)) => Ok(Self { packing: packing.into(), ..file }),
            None => Err(SideFileError::NotAnArchive(bytes_to_path(&file.path).into())),
        }
    }
}

/// Makes sure that each link has a name of its own, inside the working folder.
pub fn check_names(files: &[SideFile]) -> Result<(), SideFileError> {
    if files.len() > MAX_SIDE_FILES {
        return Err(SideFileError::TooMany);
    }
    let mut taken = BTreeSet::new();
    for SideFile { name, .. } in files {
        if matches!(&name[..], "" | "." | "..") || name.contains(['/', '\0']) || name.len() > MAX_NAME_BYTES {
            return Err(SideFileError::BadName(name.clone()));
        }
        if !taken.insert(name) {
            return Err(SideFileError::SameName(name.clone()));
        }
    }
    Ok(())
}
