//! The options of `mrs submit-job` that `mrs streaming` has too. They may stand anywhere among Hadoop's.

use std::ffi::OsString;

use super::StreamingError;
use crate::Global;
use crate::submit::{Manner, positive_size};

pub struct OptionsOfMrs {
    pub global: Global,
    pub manner: Manner,
    pub memory: u64,
}

impl OptionsOfMrs {
    /// Also returns the other words, in their order.
    pub fn take(words: Vec<OsString>, global: &Global) -> Result<(Vec<OsString>, Self), StreamingError> {
        let mut global = Global { cluster: global.cluster.clone(), ..*global };
        let (mut words, mut rest, mut manner, mut memory) =
            (words.into_iter(), Vec::new(), Manner::default(), 0);
        while let Some(word) = words.next() {
            let text = word.to_str().unwrap_or_default();
            let (name, attached) =
                text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value.into())));
            let value =
                || attached.or_else(|| words.next()).ok_or_else(|| StreamingError::NoValue(name.into()));
            match name {
                "--cluster" => global.cluster = Some(value()?.into()),
                "--logs" => manner.logs = Some(value()?.into()),
                "--memory" => {
                    memory = positive_size(&value()?.to_string_lossy()).map_err(StreamingError::BadMemory)?
                }
                "--json" => global.json = true,
                "--detach" => manner.detach = true,
                "--dry-run" => manner.dry_run = true,
                "--wait-for-gate" => manner.wait_for_gate = true,
                _ => rest.push(word),
            }
        }
        Ok((rest, Self { global, manner, memory }))
    }
}
