//! A plain file's times, mode, owner and group.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT, utimensat};

use crate::Attributes;

const NANOS_PER_SECOND: i64 = 1_000_000_000;

pub(super) fn get(path: &Path) -> io::Result<Attributes> {
    let metadata = path.metadata()?;
    let (user, group) = (uzers::get_user_by_uid(metadata.uid()), uzers::get_group_by_gid(metadata.gid()));
    let name_or =
        |name: Option<&OsStr>, id: u32| name.and_then(OsStr::to_str).map_or(id.to_string(), String::from);
    Ok(Attributes {
        modified_nanos: Some(mrs_proto::modified_nanos(&metadata)),
        accessed_nanos: Some(
            metadata.atime().saturating_mul(NANOS_PER_SECOND).saturating_add(metadata.atime_nsec()),
        ),
        mode: Some(metadata.mode() & 0o7777),
        owner: Some(name_or(user.as_ref().map(|user| user.name()), metadata.uid())),
        group: Some(name_or(group.as_ref().map(|group| group.name()), metadata.gid())),
        layout: None,
    })
}

pub(super) fn set(path: &Path, attributes: &Attributes) -> io::Result<()> {
    let owner = id_of("user", &attributes.owner, |name| Some(uzers::get_user_by_name(name)?.uid()))?;
    let group = id_of("group", &attributes.group, |name| Some(uzers::get_group_by_name(name)?.gid()))?;
    // First, since it clears the set-user-id bit.
    if owner.or(group).is_some() {
        chown(path, owner, group)?;
    }
    if let Some(mode) = attributes.mode {
        fs::set_permissions(path, Permissions::from_mode(mode))?;
    }
    let time = |nanos: Option<i64>| match nanos {
        Some(nanos) => Timespec {
            tv_sec: nanos.div_euclid(NANOS_PER_SECOND),
            tv_nsec: nanos.rem_euclid(NANOS_PER_SECOND),
        },
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    let times = Timestamps {
        last_access: time(attributes.accessed_nanos),
        last_modification: time(attributes.modified_nanos),
    };
    Ok(utimensat(CWD, path, &times, AtFlags::empty())?)
}

fn id_of(
    what: &str,
    name: &Option<String>,
    look_up: impl Fn(&str) -> Option<u32>,
) -> io::Result<Option<u32>> {
    let unknown =
        |name| io::Error::new(ErrorKind::InvalidInput, format!("this machine has no {what} {name}"));
    name.as_ref().map(|name| look_up(name).or(name.parse().ok()).ok_or_else(|| unknown(name))).transpose()
}
