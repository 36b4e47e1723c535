//! Reading a file of settings that an operator wrote.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// A settings or topology file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SettingsFileError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is not valid: {cause}", path.display())]
    Invalid { path: PathBuf, cause: Cause },
    #[error("HADOOP_CONF_DIR is {}, which is not a folder", .0.display())]
    NoConfFolder(PathBuf),
}

impl SettingsFileError {
    /// For `map_err`.
    pub fn invalid<E: Into<Cause>>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::Invalid { path: path.into(), cause: cause.into() }
    }
}

/// A file's text, however an editor has marked its encoding.
pub fn read_text(path: &Path) -> Result<String, SettingsFileError> {
    let mut text = String::new();
    let decode = |file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_string(&mut text);
    std::fs::File::open(path)
        .and_then(decode)
        .map_err(|cause| SettingsFileError::Read { path: path.into(), cause })?;
    Ok(text)
}
