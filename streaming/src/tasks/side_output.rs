//! The folder that `mapreduce_task_output_dir` names. What a command leaves there joins the job's output,
//! if its attempt wins. A map that has no share in the output sends its files through the shuffle.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use mr_api::{Context, Output, OutputFormat, Result};

use super::shuffle::{Shuffled, emit_file_piece};

const FOLDER: &str = ".task-output";
const PIECE_SIZE: u64 = 1 << 20;
/// A piece is one of these, then a name or some content.
const NEW_FILE: u8 = 0;
const CONTENT: u8 = 1;

pub struct SideOutput {
    folder: PathBuf,
    /// The file that a map's pieces are going to.
    arriving: Option<File>,
}

impl SideOutput {
    pub fn create(context: &Context) -> Result<Self> {
        let folder = context.working_folder().join(FOLDER);
        fs::create_dir(&folder)?;
        Ok(Self { folder, arriving: None })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn publish<F: OutputFormat>(self, out: &mut Output<F>) -> Result {
        self.for_each_file(|name, file| out.add_file(name, file))
    }

    pub fn send(self, out: &mut Shuffled) -> Result {
        self.for_each_file(|name, file| {
            emit_file_piece(&[&[NEW_FILE], name.as_bytes()].concat(), out);
            let mut piece = vec![CONTENT];
            while (&file).take(PIECE_SIZE).read_to_end(&mut piece)? > 0 {
                emit_file_piece(&piece, out);
                piece.truncate(1);
            }
            Ok(())
        })
    }

    pub fn receive(&mut self, piece: &[u8]) -> Result {
        match (piece, &mut self.arriving) {
            ([CONTENT, content @ ..], Some(file)) => Ok(file.write_all(content)?),
            ([NEW_FILE, name @ ..], _) => {
                let name = str::from_utf8(name)?;
                let path = self.folder.join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                self.arriving = Some(File::create_new(path).map_err(|cause| match cause.kind() {
                    ErrorKind::AlreadyExists => {
                        format!("two tasks wrote the side file {name:?}; put $mapreduce_task_id in its name")
                    }
                    _ => format!("cannot keep the side file {name:?}: {cause}"),
                })?);
                Ok(())
            }
            _ => Err("a side file came through the shuffle without its name".into()),
        }
    }

    /// In name order, so that a map's output is the same on each run.
    fn for_each_file(&self, mut each: impl FnMut(&str, File) -> Result) -> Result {
        let mut pending = vec![self.folder.clone()];
        while let Some(path) = pending.pop() {
            let name = path.strip_prefix(&self.folder)?;
            if path.is_dir() && !path.is_symlink() {
                let mut inside =
                    path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
                inside.sort_by(|a, b| b.cmp(a));
                pending.extend(inside);
            } else if let (true, Some(name)) = (path.is_file(), name.to_str()) {
                each(name, File::open(&path)?)?;
            } else if path.symlink_metadata().is_ok() {
                return Err(format!("the side file {name:?} must be a regular file with a UTF-8 name").into());
            }
        }
        Ok(())
    }
}
