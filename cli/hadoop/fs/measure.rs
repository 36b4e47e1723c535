//! `-du` and `-count`.

use super::list::Status;
use super::{Item, Result, Shell, say};
use crate::print;

#[derive(Default)]
struct Totals {
    folders: u64,
    files: u64,
    bytes: u64,
    /// With all replicas.
    stored_bytes: u64,
}

impl Totals {
    fn of(shell: &Shell<'_>, top: &Item, with_replicas: bool) -> Result<Self> {
        let mut totals = Self::default();
        shell.walk(top, &mut |item| {
            if item.is_folder() {
                totals.folders += 1;
                return Ok(());
            }
            totals.files += 1;
            totals.bytes += item.entry.size;
            // On HDFS this is one more call for each file.
            if with_replicas {
                totals.stored_bytes += item.entry.size * u64::from(Status::of(item)?.replication);
            }
            Ok(())
        })?;
        Ok(totals)
    }
}

pub fn usage(shell: &Shell<'_>) -> Result<()> {
    show_usage(shell, shell.flags.has("s"))
}

pub fn usage_in_sum(shell: &Shell<'_>) -> Result<()> {
    shell.deprecated("du -s");
    show_usage(shell, true)
}

fn show_usage(shell: &Shell<'_>, is_sum: bool) -> Result<()> {
    let heading = ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(String::from);
    let mut rows = Vec::new();
    shell.each(shell.items_or_home()?, |item| {
        shell.each(if is_sum || !item.is_folder() { vec![item] } else { item.children()? }, |item| {
            let Totals { bytes, stored_bytes, .. } = Totals::of(shell, &item, true)?;
            rows.push(vec![shell.size(bytes), shell.size(stored_bytes), item.place.shown]);
            Ok(())
        })
    })?;
    if rows.is_empty() {
        return Ok(());
    }
    say(print::columns(shell.flags.has("v").then(|| heading.into()).into_iter().chain(rows)))
}

pub fn count(shell: &Shell<'_>) -> Result<()> {
    let show = |[folders, files, bytes]: [String; 3], path: &str| {
        say(format_args!("{folders:>12} {files:>12} {bytes:>18} {path}"))
    };
    if shell.flags.has("v") {
        show(["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"].map(String::from), "PATHNAME")?;
    }
    shell.each(shell.items_or_home()?, |item| {
        let Totals { folders, files, bytes, .. } = Totals::of(shell, &item, false)?;
        show([folders, files, bytes].map(|count| shell.size(count)), &item.place.shown)
    })
}
