//! Gives a copy the owners, mode and times of its original, in as few system calls as it can.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, lchown};
use std::path::Path;

use mrs_proto::Inode;
use rustix::fs::{AtFlags, CWD, futimens, utimensat};

use super::attributes::timestamps;
use super::owners::{GROUPS, USERS};
use crate::transfer::{Lost, unless_refused};

const SET_USER_ID: u32 = 0o4000;
const SET_GROUP_ID: u32 = 0o2000;

/// A link is never followed.
#[derive(Clone, Copy)]
pub(super) enum Wearer<'a> {
    Open(&'a File),
    Path(&'a Path),
}

pub(super) fn dress(wearer: Wearer<'_>, like: &Inode, lost: &mut Lost) -> io::Result<()> {
    let found = match wearer {
        Wearer::Open(file) => file.metadata(),
        Wearer::Path(path) => path.symlink_metadata(),
    }?;
    let chown = |owner, group| match wearer {
        _ if (owner, group) == (None, None) => Err(ErrorKind::InvalidInput.into()),
        Wearer::Open(file) => fchown(file, owner, group),
        Wearer::Path(path) => lchown(path, owner, group),
    };
    let mut mode = like.mode;
    if !like.owner.is_empty() {
        let (owner, group) = (USERS.id(&like.owner), GROUPS.id(&like.group));
        // A program must not come to run as whoever copied it.
        if owner != Some(found.uid()) && !unless_refused(chown(owner, None), "owner", lost)? {
            mode = mode.map(|mode| mode & !SET_USER_ID);
        }
        if group != Some(found.gid()) && !unless_refused(chown(None, group), "group", lost)? {
            mode = mode.map(|mode| mode & !SET_GROUP_ID);
        }
    }
    // A new owner has cleared those two bits.
    let is_needed = |&mode: &u32| mode != found.mode() & 0o7777 || mode & (SET_USER_ID | SET_GROUP_ID) != 0;
    if let Some(mode) = mode.filter(|mode| is_needed(mode) && !found.is_symlink()).map(Permissions::from_mode)
    {
        let outcome = match wearer {
            Wearer::Open(file) => file.set_permissions(mode),
            Wearer::Path(path) => fs::set_permissions(path, mode),
        };
        unless_refused(outcome, "mode", lost)?;
    }
    // A folder on S3 has no time at all.
    let modified = Some(like.modified_nanos).filter(|&nanos| nanos != 0 || like.mode.is_some());
    let times = timestamps(like.accessed_nanos, modified);
    let outcome = match wearer {
        Wearer::Open(file) => futimens(file, &times),
        Wearer::Path(path) => utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW),
    };
    unless_refused(outcome.map_err(io::Error::from), "times", lost).map(drop)
}
