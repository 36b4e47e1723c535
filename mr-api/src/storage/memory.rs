//! Files in memory, for the tests of formats.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Cursor, ErrorKind};
use std::rc::Rc;

use mrs_proto::{Bytes, Part};

/// Contents by name. Clones share them. A name must not start with a slash, as a plain path does.
#[derive(Clone, Default)]
pub(crate) struct MemoryFiles(Rc<RefCell<BTreeMap<String, Bytes>>>);

impl MemoryFiles {
    /// Stores a file, and returns the part that covers it.
    pub fn add(&self, name: &str, content: impl Into<Bytes>) -> Part {
        let content = content.into();
        let length = content.len() as u64;
        self.0.borrow_mut().insert(name.into(), content);
        Part { path: name.into(), length, file_size: length, ..Part::default() }
    }

    pub fn get(&self, name: &str) -> Option<Bytes> {
        self.0.borrow().get(name).cloned()
    }

    pub(super) fn read_from(&self, part: &Part, offset: u64) -> io::Result<Cursor<Bytes>> {
        let mut file =
            Cursor::new(self.get(&String::from_utf8_lossy(&part.path)).ok_or(ErrorKind::NotFound)?);
        file.set_position(offset);
        Ok(file)
    }
}
