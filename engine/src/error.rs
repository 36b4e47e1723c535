use std::io;
use std::path::{Path, PathBuf};

/// Why the engine stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the scratch file {}: {cause}; check that disk's space and health", path.display())]
    Scratch { path: PathBuf, cause: io::Error },
    #[error("the output of map {map} is damaged or gone")]
    CorruptMapOutput { map: u32 },
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// For `map_err` on a scratch file's operations.
    pub fn scratch(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Scratch { path: path.into(), cause }
    }
}
