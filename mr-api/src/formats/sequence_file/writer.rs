//! Writes keys and values that are already bytes.

use std::hash::{BuildHasher, RandomState};

use super::writable::{put_sized, put_varint};
use super::{CompressionType, MAGIC, SYNC_ESCAPE};
use crate::options::COMPRESSION_TYPE;
use crate::{Codec, Options, Result, codecs};

/// Hadoop's own distance between markers, and size of a block.
const SYNC_INTERVAL: usize = 100 << 10;
const BLOCK_SIZE: usize = 1_000_000;

pub struct Writer {
    codec: Option<Codec>,
    has_blocks: bool,
    sync: Vec<u8>,
    since_sync: usize,
    /// Key lengths, keys, value lengths and values that are not yet in the file.
    block: [Vec<u8>; 4],
    records_in_block: i64,
}

impl Writer {
    pub(super) fn create(classes: [&str; 2], options: &Options, file: &mut Vec<u8>) -> Result<Self> {
        let kind = options.get(COMPRESSION_TYPE)?.unwrap_or(CompressionType::Record);
        let codec = options.output_codec()?.filter(|_| kind != CompressionType::None);
        let has_blocks = codec.is_some() && kind == CompressionType::Block;
        // Random, so that no record can hold it.
        let marker = [0, 1].map(|half| RandomState::new().hash_one(half).to_be_bytes()).concat();
        file.extend(MAGIC);
        classes.iter().for_each(|class| put_sized(class.as_bytes(), file));
        file.extend([codec.is_some(), has_blocks].map(u8::from));
        codec.iter().for_each(|codec| put_sized(codec.hadoop_class().as_bytes(), file));
        let metadata_entries = 0u32;
        file.extend(metadata_entries.to_be_bytes());
        file.extend(&marker);
        let sync = [&SYNC_ESCAPE, &marker[..]].concat();
        Ok(Self { codec, has_blocks, sync, since_sync: 0, block: Default::default(), records_in_block: 0 })
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        append_key: impl FnOnce(&mut Vec<u8>),
        append_value: impl FnOnce(&mut Vec<u8>),
        file: &mut Vec<u8>,
    ) -> Result {
        let [key_lengths, keys, value_lengths, values] = &mut self.block;
        let (key_start, value_start) = (keys.len(), values.len());
        append_key(keys);
        append_value(values);
        if !self.has_blocks {
            return self.end_record(file);
        }
        put_varint((keys.len() - key_start) as i64, key_lengths);
        put_varint((values.len() - value_start) as i64, value_lengths);
        self.records_in_block += 1;
        if self.held_bytes() >= BLOCK_SIZE { self.end_block(file) } else { Ok(()) }
    }

    fn end_record(&mut self, file: &mut Vec<u8>) -> Result {
        let [_, key, _, value] = &mut self.block;
        if let Some(codec) = self.codec {
            *value = codecs::pack(codec, value)?;
        }
        if self.since_sync >= SYNC_INTERVAL {
            file.extend(&self.sync);
            self.since_sync = 0;
        }
        let length = i32::try_from(key.len() + value.len())
            .map_err(|_| "a SequenceFile's record must be under 2 GiB")?;
        self.since_sync += 8 + length as usize;
        file.extend(length.to_be_bytes());
        file.extend((key.len() as u32).to_be_bytes());
        file.append(key);
        file.append(value);
        Ok(())
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.block.iter().map(Vec::len).sum()
    }

    pub(super) fn end_block(&mut self, file: &mut Vec<u8>) -> Result {
        let Some(codec) = self.codec.filter(|_| self.records_in_block > 0) else { return Ok(()) };
        file.extend(&self.sync);
        put_varint(std::mem::take(&mut self.records_in_block), file);
        for part in std::mem::take(&mut self.block) {
            put_sized(&codecs::pack(codec, &part)?, file);
        }
        Ok(())
    }
}
