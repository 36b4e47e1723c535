//! Runs formats over files in memory.

use mrs_proto::{AttemptId, Part};

use crate::storage::{MemoryFiles, Storage};
use crate::{InputFormat, Options, OutputFormat, Result, Source};

pub struct TestFile {
    pub name: String,
    pub content: Vec<u8>,
    pub options: Options,
    pub record_limit: usize,
}

impl TestFile {
    pub fn new(content: impl AsRef<[u8]>) -> Self {
        Self {
            name: "input".into(),
            content: content.as_ref().into(),
            options: Options::default(),
            record_limit: 8 << 20,
        }
    }

    pub fn written<Format: OutputFormat>(options: Options, records: &[Format::Record<'_>]) -> Self
    where
        for<'a> Format::Record<'a>: Sized,
    {
        let mut content = Vec::new();
        let mut writer = Format::create(&options, &mut content).unwrap();
        records.iter().for_each(|record| Format::write(&mut writer, record, &mut content).unwrap());
        Format::finish(writer, &mut content).unwrap();
        Self { options, ..Self::new(content) }
    }

    pub fn with<T: std::fmt::Display>(mut self, option: crate::FormatOption<T>, value: T) -> Self {
        self.options.set(option, value);
        self
    }

    /// Reads the file in ranges that end at `cuts` and at its end.
    pub fn read_cut<Format: InputFormat, T>(
        &self,
        cuts: impl IntoIterator<Item = usize>,
        keep: impl Fn(Format::Record<'_>) -> T,
    ) -> Result<Vec<T>> {
        let files = MemoryFiles::default();
        let whole = files.add(&self.name, self.content.clone());
        let task = "attempt_202701021530_0001_m_000000_0".parse::<AttemptId>()?.task;
        let (mut all, mut offset, size) = (Vec::new(), 0, self.content.len());
        for end in cuts.into_iter().filter(|&cut| 0 < cut && cut < size).chain([size]) {
            let part = Part { offset, length: end as u64 - offset, ..whole.clone() };
            let storage = Storage::in_memory(files.clone());
            let source = Source::new(part, storage, self.options.clone(), task, self.record_limit);
            if let Some(mut reader) = source.open::<Format>()? {
                while let Some(record) = Format::next_record(&mut reader, &mut 0)? {
                    all.push(keep(record));
                }
            }
            offset = end as u64;
        }
        Ok(all)
    }
}
