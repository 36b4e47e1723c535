//! The table of `hadoop fs`'s verbs.

use super::{Result, Shell, change, copy, help, list, measure, permissions, read};

const ANY: usize = usize::MAX;
const HEADING: &str = "Usage: hadoop fs [generic options]";
const PUT_FLAGS: &str = "f p l d t: q:";
const GET_FLAGS: &str = "f p crc ignoreCrc t: q:";

pub struct Verb {
    /// Starts with the name.
    synopsis: &'static str,
    /// As [`Flags::parse`](crate::hadoop::flags::Flags::parse) takes them.
    pub(super) flags: &'static str,
    /// The least and the most.
    pub(super) operands: (usize, usize),
    pub(super) run: fn(&Shell<'_>) -> Result<()>,
}

const fn verb(
    synopsis: &'static str,
    flags: &'static str,
    operands: (usize, usize),
    run: fn(&Shell<'_>) -> Result<()>,
) -> Verb {
    Verb { synopsis, flags, operands, run }
}

pub const VERBS: &[Verb] = &[
    verb("appendToFile <localsrc> ... <dst>", "", (2, ANY), copy::append),
    verb("cat <src> ...", "ignoreCrc", (1, ANY), read::cat),
    verb("chgrp [-R] GROUP PATH...", "R", (2, ANY), permissions::change_group),
    verb("chmod [-R] <MODE[,MODE]... | OCTALMODE> PATH...", "R", (2, ANY), permissions::change_mode),
    verb("chown [-R] [OWNER][:[GROUP]] PATH...", "R", (2, ANY), permissions::change_owner),
    verb("copyFromLocal [-f] [-p] <localsrc> ... <dst>", PUT_FLAGS, (1, ANY), copy::put),
    verb("copyToLocal [-f] [-p] <src> ... <localdst>", GET_FLAGS, (1, ANY), copy::get),
    verb("count [-h] [-v] <path> ...", "h v x", (0, ANY), measure::count),
    verb("cp [-f] [-p] <src> ... <dst>", "f p*top d t: q:", (2, ANY), copy::copy),
    verb("du [-s] [-h] [-v] <path> ...", "s h v x", (0, ANY), measure::usage),
    verb("dus <path> ...", "h", (0, ANY), measure::usage_in_sum),
    verb("find <path> ... [-name GLOB | -iname GLOB]... [-print | -print0]", "", (1, ANY), list::find),
    verb("get [-f] [-p] <src> ... <localdst>", GET_FLAGS, (1, ANY), copy::get),
    verb(
        "getmerge [-nl] [-skip-empty-file] <src> ... <localdst>",
        "nl skip-empty-file",
        (2, ANY),
        read::merge,
    ),
    verb("head <file>", "", (1, 1), read::head),
    verb("help [cmd ...]", "", (0, ANY), help),
    verb(
        "ls [-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [<path> ...]",
        "C d h q R t S r u",
        (0, ANY),
        list::list,
    ),
    verb("lsr [<path> ...]", "h", (0, ANY), list::list_to_any_depth),
    verb("mkdir [-p] <path> ...", "p", (1, ANY), change::make_folders),
    verb("moveFromLocal [-f] [-p] <localsrc> ... <dst>", PUT_FLAGS, (1, ANY), copy::put_and_delete),
    verb("mv <src> ... <dst>", "", (2, ANY), copy::rename),
    verb("put [-f] [-p] <localsrc> ... <dst>", PUT_FLAGS, (1, ANY), copy::put),
    verb("rm [-f] [-r|-R] [-skipTrash] <src> ...", "f r R skipTrash", (1, ANY), change::remove),
    verb(
        "rmdir [--ignore-fail-on-non-empty] <dir> ...",
        "-ignore-fail-on-non-empty",
        (1, ANY),
        change::remove_empty,
    ),
    verb("rmr [-skipTrash] <src> ...", "f skipTrash", (1, ANY), change::remove_to_any_depth),
    verb("setrep [-R] [-w] <rep> <path> ...", "R w", (2, ANY), change::set_replication),
    verb("stat [format] <path> ...", "", (1, ANY), list::stat),
    verb("tail <file>", "", (1, 1), read::tail),
    verb("test -[defsz] <path>", "d e f s z", (1, 1), list::test),
    verb("text <src> ...", "ignoreCrc", (1, ANY), read::text),
    verb("touch [-a] [-m] [-t yyyyMMdd:HHmmss] [-c] <path> ...", "a m t: c", (1, ANY), change::touch),
    verb("touchz <path> ...", "", (1, ANY), change::touch_empty),
    verb("usage [cmd ...]", "", (0, ANY), help),
];

impl Verb {
    pub fn name(&self) -> &'static str {
        self.synopsis.split(' ').next().unwrap_or_default()
    }

    pub fn usage(&self) -> String {
        format!("{HEADING} -{}", self.synopsis)
    }
}

pub fn usage() -> String {
    VERBS.iter().fold(HEADING.into(), |text, verb| format!("{text}\n\t[-{}]", verb.synopsis))
}
