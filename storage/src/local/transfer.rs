//! Transfers to and from a POSIX file system.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use mrs_proto::{FileLayout, Inode, InodeKind, modified_nanos, path_to_bytes};
use rustix::fs::{Advice, AtFlags, CWD, OFlags, StatxAttributes, StatxFlags, fadvise, statx, syncfs};

use super::dress::{Wearer, dress};
use super::{Local, owners};
use crate::transfer::{Abilities, Draft, Lost, Transferable, identity_of, try_map};

const MAX_NAME_BYTES: usize = 255;
/// Beyond this many, one sync of the whole device is quicker than one for each.
const MAX_SINGLE_SYNCS: usize = 128;
const SYNCS_AT_ONCE: usize = 8;
/// Writing back starts after this much, so that the disk works while the copy does.
const WRITE_BACK_BYTES: u64 = 8 << 20;
/// Many kernels give all changes within this time one ctime.
const CLOCK_TICK: Duration = Duration::from_millis(11);

fn identity(metadata: &Metadata) -> u64 {
    // A device's number can differ from one machine or boot to the next, so files go without.
    let facts = match metadata.is_dir() {
        true => [metadata.ino(), metadata.dev(), 0],
        false => [metadata.ino(), metadata.ctime() as u64, metadata.ctime_nsec() as u64],
    };
    identity_of(
        facts.map(u64::to_le_bytes).as_flattened(),
        if metadata.is_dir() { 0 } else { metadata.len() },
    )
}

/// None if it has just been deleted.
fn inode(metadata: io::Result<Metadata>, path: impl FnOnce() -> PathBuf) -> io::Result<Option<Inode>> {
    let metadata = match metadata {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        metadata => metadata?,
    };
    let mut inode = Inode {
        identity: identity(&metadata),
        modified_nanos: modified_nanos(&metadata),
        accessed_nanos: Some(
            metadata.atime().saturating_mul(1_000_000_000).saturating_add(metadata.atime_nsec()),
        ),
        mode: Some(metadata.mode() & 0o7777),
        owner: owners::USERS.name(metadata.uid()),
        group: owners::GROUPS.name(metadata.gid()),
        ..Inode::default()
    };
    match metadata.file_type() {
        kind if kind.is_file() => {
            inode.size = metadata.len();
            if metadata.nlink() > 1 {
                inode.hard_link = identity_of(&metadata.ino().to_le_bytes(), metadata.dev());
            }
        }
        kind if kind.is_dir() => inode.set_kind(InodeKind::Folder),
        kind if kind.is_symlink() => {
            inode.set_kind(InodeKind::Link);
            inode.link = path_to_bytes(fs::read_link(path())?);
        }
        _ => inode.set_kind(InodeKind::Special),
    }
    Ok(Some(inode))
}

impl Transferable for Local {
    fn abilities(&self) -> Abilities {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        Abilities {
            has_links: true,
            mode_bits: 0o7777,
            tick_nanos: 1,
            shares_files: true,
            piece_size: 64 << 20,
            least_piece_size: 4 << 10,
            threads: CORES.clamp(4, 16),
            task_threads: 1,
        }
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match (path.canonicalize(), path.parent(), path.file_name()) {
            (Err(cause), Some(parent), Some(name)) if cause.kind() == ErrorKind::NotFound => {
                Ok(self.resolve(parent)?.join(name))
            }
            (resolved, ..) => resolved,
        }
    }

    fn inspect(&self, path: &Path) -> io::Result<Option<Inode>> {
        inode(path.symlink_metadata(), || path.into())
    }

    fn inspect_folder(&self, path: &Path) -> io::Result<Vec<(OsString, Inode)>> {
        let mut entries = Vec::new();
        for child in fs::read_dir(path)? {
            let child = child?;
            entries.extend(inode(child.metadata(), || child.path())?.map(|inode| (child.file_name(), inode)));
        }
        Ok(entries)
    }

    fn holds_name(&self, name: &OsStr) -> bool {
        name.len() <= MAX_NAME_BYTES && !name.as_encoded_bytes().contains(&0)
    }

    fn can_own(&self, like: &Inode) -> bool {
        rustix::process::geteuid().is_root()
            && owners::USERS.id(&like.owner).and(owners::GROUPS.id(&like.group)).is_some()
    }

    fn is_mount_point(&self, folder: &Path) -> bool {
        let device = |path: &Path| path.metadata().ok().filter(Metadata::is_dir).map(|found| found.dev());
        let found = statx(CWD, folder, AtFlags::empty(), StatxFlags::empty());
        found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
            || device(folder).is_some_and(|own| folder.parent().and_then(device) != Some(own))
    }

    fn open(&self, path: &Path, range: Range<u64>, listed: &Inode) -> io::Result<Box<dyn Read + Send>> {
        // A link or a pipe may have taken the file's place.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let open = |flags: OFlags| File::options().read(true).custom_flags(flags.bits() as i32).open(path);
        // Only the owner may leave the access time alone.
        let file = open(flags | OFlags::NOATIME).or_else(|_| open(flags))?;
        let reader = OneVersion { file, range, identity: listed.identity };
        outwait_clock(&reader.check()?);
        Ok(Box::new(reader))
    }

    fn draft<'a>(
        &'a self,
        path: &'a Path,
        _: FileLayout,
        shared_offset: Option<u64>,
    ) -> io::Result<Box<dyn Draft + 'a>> {
        let mut options = File::options();
        options.read(true).write(true).create(true).create_new(shared_offset.is_none());
        let start = shared_offset.unwrap_or(0);
        Ok(Box::new(OpenDraft { file: options.open(path)?, start, written_back: start, end: start }))
    }

    fn make_link(&self, path: &Path, leads_to: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(leads_to, path)
    }

    fn make_hard_link(&self, path: &Path, file: &Path) -> io::Result<()> {
        fs::hard_link(file, path)
    }

    fn dress(&self, path: &Path, like: &Inode, lost: &mut Lost) -> io::Result<()> {
        dress(Wearer::Path(path), like, lost)
    }

    /// The pieces are all one file already.
    fn join(&self, pieces: &[PathBuf], size: u64, whole: &Path) -> io::Result<()> {
        match pieces.first() {
            Some(shared) if shared.metadata()?.len() == size => fs::rename(shared, whole),
            _ => Err(ErrorKind::UnexpectedEof.into()),
        }
    }

    fn sync(&self, paths: &[PathBuf]) -> io::Result<()> {
        let sync_one =
            |path: &PathBuf| File::open(path).map_or(Ok(false), |file| file.sync_all().map(|()| true));
        if paths.len() <= MAX_SINGLE_SYNCS
            && try_map(paths, SYNCS_AT_ONCE, sync_one)?.into_iter().all(|synced| synced)
        {
            return Ok(());
        }
        let any = paths.iter().rev().find_map(|path| File::open(path).ok()).ok_or(ErrorKind::NotFound)?;
        Ok(syncfs(any)?)
    }
}

/// Waits until any further change to the file must give it another ctime.
fn outwait_clock(metadata: &Metadata) {
    let tick = if metadata.ctime_nsec() == 0 { Duration::from_secs(1) + CLOCK_TICK } else { CLOCK_TICK };
    let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    let age = UNIX_EPOCH.elapsed().unwrap_or_default().checked_sub(changed);
    if let Some(wait) = age.and_then(|age| tick.checked_sub(age)) {
        std::thread::sleep(wait);
    }
}

/// Checks after every read. So an attempt that has been given up can write only the right bytes into a
/// shared file, however late it does.
struct OneVersion {
    file: File,
    range: Range<u64>,
    identity: u64,
}

impl OneVersion {
    fn check(&self) -> io::Result<Metadata> {
        let found = Some(self.file.metadata()?).filter(|found| identity(found) == self.identity);
        found.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "it changed while it was being read"))
    }
}

impl Read for OneVersion {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (buffer.len() as u64).min(self.range.end - self.range.start) as usize;
        let length = self.file.read_at(&mut buffer[..wanted], self.range.start)?;
        self.range.start += length as u64;
        self.check().map(|_| length)
    }
}

struct OpenDraft {
    file: File,
    start: u64,
    written_back: u64,
    end: u64,
}

impl OpenDraft {
    /// Starts to write back the dirty pages from `start` on, and frees the clean ones.
    fn let_go(&self, start: u64) {
        // Only a hint.
        let _ = fadvise(&self.file, start, NonZeroU64::new(self.end - start), Advice::DontNeed);
    }
}

impl Write for OpenDraft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.file.write_at(bytes, self.end)?;
        self.end += length as u64;
        if self.end - self.written_back >= WRITE_BACK_BYTES {
            self.let_go(self.written_back);
            self.written_back = self.end;
        }
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Draft for OpenDraft {
    fn read_back(&mut self) -> io::Result<Box<dyn Read + '_>> {
        if self.start > 0 {
            self.file.seek(SeekFrom::Start(self.start))?;
        }
        Ok(Box::new(&self.file))
    }

    fn dress(&mut self, like: &Inode, lost: &mut Lost) -> io::Result<u64> {
        dress(Wearer::Open(&self.file), like, lost)?;
        Ok(identity(&self.file.metadata()?))
    }
}
