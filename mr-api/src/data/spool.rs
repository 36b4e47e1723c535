//! Values that a reduce must see more than once, in bounded memory.

use std::fs::File;
use std::io::Write;
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use mrs_engine::Error as EngineError;

use crate::context::PROGRESS;
use crate::{Context, Result, Value};

/// A list of values that moves to the task's scratch folder when it outgrows a sixteenth of the task's
/// memory. A join keeps one side of a key's rows in it, however many they are.
pub struct Spool<V: Value + ?Sized> {
    folder: PathBuf,
    budget: usize,
    /// The latest values, each after its length in four bytes.
    held: Vec<u8>,
    /// Earlier values, as the lengths of chunks of `file`.
    chunks: Vec<usize>,
    file: Option<File>,
    scratch: Vec<u8>,
    kind: PhantomData<V>,
}

impl<V: Value + ?Sized> Spool<V> {
    /// An empty list. Make one for the task, and [`clear`](Self::clear) it for each key.
    pub fn new(context: &Context) -> Self {
        Self {
            folder: context.scratch.clone(),
            // Reading back holds a chunk beside the latest values.
            budget: (context.memory / 32) as usize,
            held: Vec::new(),
            chunks: Vec::new(),
            file: None,
            scratch: Vec::new(),
            kind: PhantomData,
        }
    }

    /// Empties the list.
    #[inline]
    pub fn clear(&mut self) {
        self.held.clear();
        self.chunks.clear();
        self.file = None;
    }

    /// Whether the list holds no values.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.chunks.is_empty()
    }

    /// Adds a value at the end.
    #[inline]
    pub fn push(&mut self, value: V::Item<'_>) -> Result {
        let bytes = V::encode(&value, &mut self.scratch)?;
        self.held.extend_from_slice(&u32::try_from(bytes.len())?.to_le_bytes());
        self.held.extend_from_slice(bytes);
        if self.held.len() > self.budget {
            self.spill().map_err(EngineError::scratch(&self.folder))?;
        }
        Ok(())
    }

    #[cold]
    fn spill(&mut self) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all(&self.held)?;
        self.chunks.push(self.held.len());
        self.held.clear();
        Ok(())
    }

    /// Calls `each` with every value, in the order pushed.
    #[inline]
    pub fn for_each(&mut self, mut each: impl FnMut(V::Item<'_>)) -> Result {
        self.try_for_each(|value| {
            each(value);
            Ok(())
        })
    }

    /// Like [`for_each`](Self::for_each), up to the first error.
    #[inline]
    pub fn try_for_each(&mut self, mut each: impl FnMut(V::Item<'_>) -> Result) -> Result {
        let mut replay = |mut bytes: &[u8]| -> Result {
            while let Some((length, rest)) = bytes.split_first_chunk() {
                let value;
                (value, bytes) = rest.split_at(u32::from_le_bytes(*length) as usize);
                each(V::decode(value)?)?;
            }
            Ok(())
        };
        if let Some(file) = &self.file {
            let mut offset = 0;
            for &length in &self.chunks {
                self.scratch.resize(length, 0);
                file.read_exact_at(&mut self.scratch, offset).map_err(EngineError::scratch(&self.folder))?;
                offset += length as u64;
                PROGRESS.tick();
                replay(&self.scratch)?;
            }
        }
        replay(&self.held)
    }
}
