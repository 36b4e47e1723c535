//! The part of the trees that a transfer keeps to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Component;

use mrs_proto::bytes_to_path;

use crate::transfer::TransferError;
use crate::transfer::trees::is_own_name;

/// Deeper than any storage goes.
const MAX_DEPTH: usize = 2048;

pub(super) enum Selection {
    Everything,
    Names(BTreeMap<OsString, Selection>),
}

impl Selection {
    pub fn of(paths: &[Vec<u8>]) -> Result<Self, TransferError> {
        let mut whole = if paths.is_empty() { Self::Everything } else { Self::Names(BTreeMap::new()) };
        'paths: for path in paths.iter().map(|path| bytes_to_path(path)) {
            let mut selection = &mut whole;
            for (depth, step) in path.components().filter(|step| *step != Component::CurDir).enumerate() {
                selection = match (selection, step) {
                    (Self::Everything, _) => continue 'paths,
                    (Self::Names(names), Component::Normal(name))
                        if !is_own_name(name) && depth < MAX_DEPTH =>
                    {
                        names.entry(name.into()).or_insert(Self::Names(BTreeMap::new()))
                    }
                    _ => return Err(TransferError::BadPath(path.into())),
                };
            }
            *selection = Self::Everything;
        }
        Ok(whole)
    }

    pub fn is_everything(&self) -> bool {
        matches!(self, Self::Everything)
    }
}
