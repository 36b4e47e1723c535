//! `mrs hadoop install FOLDER`: a folder that tools take for Hadoop's home.

use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{LINK_NAMES, Result, say};
use crate::Error;

/// Empty. Tools look for it, and `hadoop jar` goes by its name alone.
const STREAMING_JAR: &str = "share/hadoop/tools/lib/hadoop-streaming.jar";

/// Replaces nothing, so it does no harm to a real Hadoop, and can be repeated.
pub fn run(home: &Path) -> Result<()> {
    let home = std::path::absolute(home).map_err(Error::cannot("find", home))?;
    let mrs = std::env::current_exe().map_err(Error::Runtime)?;
    let (bin, jar) = (home.join("bin"), home.join(STREAMING_JAR));
    std::fs::create_dir_all(&bin).map_err(Error::cannot("create", &bin))?;
    for link in LINK_NAMES.map(|name| bin.join(name)) {
        if !link.canonicalize().is_ok_and(|target| target == mrs) {
            symlink(&mrs, &link).map_err(Error::cannot("create", &link))?;
        }
    }
    let made =
        jar.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create_new(&jar));
    made.map(drop)
        .or_else(|cause| if cause.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(cause) })
        .map_err(Error::cannot("create", &jar))?;
    say(format_args!("export PATH={}:\"$PATH\"", shell_words::quote(&bin.to_string_lossy())))
}
