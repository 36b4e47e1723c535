//! How records become a file's bytes.

use crate::{Options, Result, Text};

/// Turns records into the bytes of one file, by appending them to a buffer. Storing and compressing the
/// buffer is not the format's job.
///
/// ```
/// use mr_api::{Options, OutputFormat, Result};
///
/// /// Big-endian samples after a magic number.
/// struct Samples;
///
/// impl OutputFormat for Samples {
///     type Record<'a> = i16;
///     type Writer = ();
///
///     fn create(_: &Options, file: &mut Vec<u8>) -> Result {
///         Ok(file.extend(b"SMPL"))
///     }
///
///     fn write((): &mut (), sample: &i16, file: &mut Vec<u8>) -> Result {
///         Ok(file.extend(sample.to_be_bytes()))
///     }
/// }
/// ```
pub trait OutputFormat: 'static {
    /// What [`Output::write`](crate::Output::write) takes, by value or by reference.
    type Record<'a>: ?Sized;

    /// What the format keeps while it writes one file.
    type Writer: 'static;

    /// What follows `part-00000` in a file's name, such as `.csv`.
    const SUFFIX: &'static str = "";

    /// Whether the format compresses inside its files, which are then not compressed as a whole.
    const COMPRESSES_ITSELF: bool = false;

    /// Starts a file.
    fn create(options: &Options, file: &mut Vec<u8>) -> Result<Self::Writer>;

    /// Adds a record. Earlier bytes may have left `file` since the last call.
    fn write(writer: &mut Self::Writer, record: &Self::Record<'_>, file: &mut Vec<u8>) -> Result;

    /// How many bytes of records the writer is holding back, if that can be more than a few KiB.
    fn held_bytes(_writer: &Self::Writer) -> usize {
        0
    }

    /// Writes what is held back, because a task with many files is short of memory.
    fn release(_writer: &mut Self::Writer, _file: &mut Vec<u8>) -> Result {
        Ok(())
    }

    /// Ends the file.
    fn finish(_writer: Self::Writer, _file: &mut Vec<u8>) -> Result {
        Ok(())
    }
}

/// What can be written where a format's record is `R`: an `R`, a reference to one, or any [`Text`] as a line.
#[diagnostic::on_unimplemented(message = "this output's records are `{R}`, not `{Self}`")]
pub trait AsRecord<R: ?Sized> {
    /// The record.
    fn as_record(&self) -> &R;
}

impl<R> AsRecord<R> for R {
    #[inline(always)]
    fn as_record(&self) -> &R {
        self
    }
}

impl<R> AsRecord<R> for &R {
    #[inline(always)]
    fn as_record(&self) -> &R {
        self
    }
}

impl<T: AsRef<[u8]>> AsRecord<[u8]> for T {
    #[inline(always)]
    fn as_record(&self) -> &[u8] {
        self.as_ref()
    }
}

impl<'a, T: Text + 'a> AsRecord<dyn Text + 'a> for T {
    #[inline(always)]
    fn as_record(&self) -> &(dyn Text + 'a) {
        self
    }
}
