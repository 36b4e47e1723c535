//! Named outputs and partitions: folders inside the output, whose names nothing can lead astray.

use std::io::Write;
use std::marker::PhantomData;

use super::side_files::SideFiles;
use crate::{AsRecord, Context, OutputFormat, Text};

const MAX_NAME_BYTES: usize = 255;
/// Hive's name for a partition without a value.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";
/// What Hive escapes, besides control characters.
const ESCAPED: &[u8] = b"\"#%'*/:=?\\{[]^";

/// A folder inside the output, from [`Output::named`](crate::Output::named) or
/// [`Output::partition`](crate::Output::partition). Each task that writes to it has one file there.
#[must_use = "a folder appears only when a record is written to it"]
pub struct Folder<'a, F> {
    context: &'a mut Context,
    /// Its `folder` is this one's path.
    files: &'a mut SideFiles,
    format: PhantomData<F>,
}

impl<'a, F: OutputFormat> Folder<'a, F> {
    pub(super) fn top(context: &'a mut Context, files: &'a mut SideFiles) -> Self {
        files.folder.clear();
        Self { context, files, format: PhantomData }
    }

    pub(super) fn named(mut self, name: &str) -> Self {
        self.push_name(name);
        self.files.folder.push(b'/');
        self
    }

    /// The folder `column=value` inside this one.
    pub fn partition(mut self, column: &str, value: impl Text) -> Self {
        let start = self.files.folder.len();
        self.push_name(column);
        let SideFiles { folder, value: text, .. } = &mut *self.files;
        folder.push(b'=');
        text.clear();
        value.append_to(text);
        escape(text, folder);
        if folder.len() - start > MAX_NAME_BYTES {
            let start = String::from_utf8_lossy(&folder[start..start + 60]);
            let error = format!(
                "the partition {start}… is longer than a folder's name may be, {MAX_NAME_BYTES} bytes"
            );
            self.context.fail(error.into());
        }
        folder.push(b'/');
        self
    }

    /// Writes one record. If that fails, the attempt does, as soon as the map or reduce function returns.
    pub fn write<'r>(&mut self, record: impl AsRecord<F::Record<'r>>) {
        // After a failure the path may be unfit.
        if let Err(error) =
            self.context.check().and_then(|()| self.files.write::<F>(self.context, record.as_record()))
        {
            self.context.fail(error);
        }
    }

    fn push_name(&mut self, name: &str) {
        let is_fit = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
            && name.len() <= MAX_NAME_BYTES
            && !name.starts_with("part-");
        if is_fit {
            return self.files.folder.extend(name.as_bytes());
        }
        let rule = "use letters and digits, then also _ and -, and do not start with part-";
        self.context.fail(format!("{name:?} cannot name an output or a partition's column; {rule}").into());
    }
}

/// Distinct values get distinct names, and each name is UTF-8.
fn escape(value: &[u8], name: &mut Vec<u8>) {
    let escaped = |byte: u8, name: &mut Vec<u8>| write!(name, "%{byte:02X}").expect("a Vec grows to fit");
    if value.is_empty() {
        name.extend(NO_VALUE.as_bytes());
    }
    for chunk in value.utf8_chunks() {
        for byte in chunk.valid().bytes() {
            if byte.is_ascii_control() || ESCAPED.contains(&byte) || value == NO_VALUE.as_bytes() {
                escaped(byte, name);
            } else {
                name.push(byte);
            }
        }
        chunk.invalid().iter().for_each(|&byte| escaped(byte, name));
    }
}
