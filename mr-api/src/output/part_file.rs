//! One output file's bytes on their way to storage, through its codec.

use mrs_proto::OutputFile;

use crate::codecs::{self, Packer};
use crate::context::PROGRESS;
use crate::options::PART_PREFIX;
use crate::storage::NewFile;
use crate::{Codec, Context, Options, OutputFormat, Result};

pub(super) const WRITE_SIZE: usize = 512 << 10;

/// The file is made by the first write.
pub(super) struct PartFile {
    name: String,
    codec: Option<Codec>,
    open: Option<(NewFile, Option<Box<dyn Packer>>)>,
}

impl PartFile {
    /// `folder` is empty, or ends with a slash.
    pub fn new<F: OutputFormat>(context: &Context, options: &Options, folder: &str) -> Result<Self> {
        let codec = options.output_codec()?.filter(|_| !F::COMPRESSES_ITSELF);
        let prefix = options.get(PART_PREFIX)?.unwrap_or_else(|| "part-".into());
        if !prefix.starts_with("part-") || prefix.contains('/') {
            return Err(format!("{} must start with part- and have no /", PART_PREFIX.name()).into());
        }
        let mut name = format!("{folder}{prefix}{:05}{}", context.attempt.task.index, F::SUFFIX);
        name.extend(codec.iter().flat_map(|codec| [".", codec.suffix()]));
        Ok(Self { name, codec, open: None })
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    fn take_open(&mut self, context: &Context) -> Result<(NewFile, Option<Box<dyn Packer>>)> {
        match self.open.take() {
            Some(open) => Ok(open),
            None if context.storage.has_output => {
                Ok((context.storage.create(self.name.clone())?, self.codec.map(codecs::packer).transpose()?))
            }
            None => Err("the job wrote a record but has no output; give it --output".into()),
        }
    }

    pub fn append(&mut self, context: &Context, bytes: &[u8]) -> Result {
        PROGRESS.tick();
        let open = self.take_open(context)?;
        match self.open.insert(open) {
            (file, None) => file.append(bytes),
            (file, Some(packer)) => {
                packer.write_all(bytes)?;
                file.append(packer.packed()).map(|()| packer.packed().clear())
            }
        }
    }

    /// Returns once the file is durable.
    pub fn finish(&mut self, context: &Context) -> Result<OutputFile> {
        let (mut file, packer) = self.take_open(context)?;
        if let Some(packer) = packer {
            file.append(&packer.end()?)?;
        }
        file.finish()
    }
}
