//! Publishing on a disk that fails at the last step.

use std::ffi::OsString;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrs_proto::FileLayout;
use mrs_storage::commit::{Lifetime, Output};
use mrs_storage::transfer::Transferable;
use mrs_storage::{Entry, FileSystem, Location, NewFile};

/// The real disk, except that one folder cannot be synced.
struct Failing {
    disk: Arc<dyn FileSystem>,
    folder: PathBuf,
}

impl FileSystem for Failing {
    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        if path == self.folder { Err(io::Error::other("bad sector")) } else { self.disk.sync_folder(path) }
    }

    fn prefix(&self) -> &str {
        self.disk.prefix()
    }

    fn stat(&self, path: &Path) -> io::Result<Option<Entry>> {
        self.disk.stat(path)
    }

    fn read_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        self.disk.read_folder(path)
    }

    fn read(&self, path: &Path, range: Range<u64>, listed: &Entry) -> io::Result<Box<dyn Read + Send>> {
        self.disk.read(path, range, listed)
    }

    fn create(&self, path: &Path, layout: FileLayout) -> io::Result<Box<dyn NewFile>> {
        self.disk.create(path, layout)
    }

    fn make_folder(&self, path: &Path, parents: bool) -> io::Result<()> {
        self.disk.make_folder(path, parents)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.disk.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.disk.remove(path)
    }

    fn transferable(&self) -> &dyn Transferable {
        self.disk.transferable()
    }
}

#[test]
fn an_output_that_cannot_be_made_durable_is_taken_back() {
    let folder = tempfile::tempdir().unwrap();
    let Location { file_system: disk, path } = Location::parse(folder.path().join("out")).unwrap();
    let file_system = Arc::new(Failing { disk, folder: folder.path().into() });
    let location = Location { file_system, path };
    let output = Output { location, unique: "job".into(), layout: FileLayout::default() };
    output.committer().stage(&output, Lifetime::Temporary).unwrap();

    let error = output.committer().publish(&output, &[]).unwrap_err();
    assert!(error.to_string().contains("bad sector"), "{error}");
    output.committer().clean_up(&output).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
