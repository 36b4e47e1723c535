//! A plain file's times, mode, owner and group.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

use super::owners::{GROUPS, Names, USERS};
use crate::Attributes;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub(super) fn get(path: &Path) -> io::Result<Attributes> {
    let metadata = path.metadata()?;
    Ok(Attributes {
        modified_nanos: Some(mrs_proto::modified_nanos(&metadata)),
        accessed_nanos: Some(
            metadata.atime().saturating_mul(NANOS_PER_SECOND).saturating_add(metadata.atime_nsec()),
        ),
        mode: Some(metadata.mode() & 0o7777),
        owner: Some(USERS.name(metadata.uid())),
        group: Some(GROUPS.name(metadata.gid())),
        layout: None,
    })
}

pub(super) fn set(path: &Path, attributes: &Attributes) -> io::Result<()> {
    let owner = id_of("user", &attributes.owner, &USERS)?;
    let group = id_of("group", &attributes.group, &GROUPS)?;
    // First, since it clears the set-user-id bit.
    if owner.or(group).is_some() {
        chown(path, owner, group)?;
    }
    if let Some(mode) = attributes.mode {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    let times = timestamps(attributes.accessed_nanos, attributes.modified_nanos);
    Ok(utimensat(CWD, path, &times, AtFlags::empty())?)
}

/// A time that is not given stays.
pub(super) fn timestamps(accessed_nanos: Option<i64>, modified_nanos: Option<i64>) -> Timestamps {
    let time = |nanos: Option<i64>| match nanos {
        Some(nanos) => Timespec {
            tv_sec: nanos.div_euclid(NANOS_PER_SECOND),
            tv_nsec: nanos.rem_euclid(NANOS_PER_SECOND),
        },
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    Timestamps { last_access: time(accessed_nanos), last_modification: time(modified_nanos) }
}

fn id_of(what: &str, name: &Option<String>, names: &Names) -> io::Result<Option<u32>> {
    let unknown =
        |name| io::Error::new(ErrorKind::InvalidInput, format!("this machine has no {what} {name}"));
    name.as_ref().map(|name| names.id(name).ok_or_else(|| unknown(name))).transpose()
}
