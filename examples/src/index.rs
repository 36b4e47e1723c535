//! An inverted index: `word<TAB>file<TAB>file…`, with the files that hold the word in name order.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use mr_api::{Emitter, Lines, Program, Stage, words};

/// Forgetting costs only a repeated posting, which the reduce drops.
const MAX_REMEMBERED: usize = 500_000;

/// The words that a map has already posted for its current file.
#[derive(Default)]
struct Posted {
    file: PathBuf,
    words: HashSet<Vec<u8>>,
}

pub fn program() -> Program {
    Stage::read::<Lines>()
        .map_with(
            |(), _| Ok(Posted::default()),
            |posted, line, out: &mut Emitter<[u8], [u8]>| {
                let (file, _) = out.position().ok_or("no file")?;
                if file.as_os_str() != posted.file.as_os_str() || posted.words.len() > MAX_REMEMBERED {
                    *posted = Posted { file: file.into(), words: HashSet::new() };
                }
                for word in words(line) {
                    if !posted.words.contains(word) {
                        posted.words.insert(word.into());
                        out.emit(word, posted.file.as_os_str().as_encoded_bytes());
                    }
                }
                Ok(())
            },
        )
        .reduce(|word, mut postings, out| {
            let mut files = BTreeSet::new();
            while let Some(file) = postings.next_value() {
                files.insert(file.to_vec());
            }
            out.write((word, Vec::from_iter(files).join(&b'\t')));
            Ok(())
        })
        .into()
}
