//! One record for each file.

use std::io::Read;

use crate::{InputFormat, Options, Result, Source, Splitting};

/// Each file's bytes as one record. [`Context::position`](crate::Context::position) gives its name.
///
/// ```
/// use mr_api::{Output, Stage, WholeFiles};
///
/// let sizes: Stage = Stage::read::<WholeFiles>().map(|file, out: &mut Output| Ok(out.write(file.len()))).into();
/// ```
pub struct WholeFiles;

pub struct Reader {
    content: Vec<u8>,
    is_read: bool,
}

impl InputFormat for WholeFiles {
    type Record<'a> = &'a [u8];
    type Reader = Reader;

    fn splitting(_: &Options) -> Result<Splitting> {
        Ok(Splitting::Never)
    }

    fn open(source: Source) -> Result<Reader> {
        let size = source.file_size().unwrap_or(0) as usize;
        source.check_record_size(size)?;
        let mut content = Vec::with_capacity(size);
        let read = source.read_from(0)?.take(source.record_limit as u64 + 1).read_to_end(&mut content);
        source.check_record_size(read.map_err(|cause| source.unreadable(cause))?)?;
        Ok(Reader { content, is_read: false })
    }

    fn next_record<'a>(reader: &'a mut Reader, _: &mut u64) -> Result<Option<&'a [u8]>> {
        Ok((!std::mem::replace(&mut reader.is_read, true)).then_some(&reader.content))
    }

    fn last_record(reader: &Reader) -> &[u8] {
        &reader.content
    }
}
