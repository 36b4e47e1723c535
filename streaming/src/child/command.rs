//! A command line, split as Hadoop splits it.

use std::fmt;

use serde::{Deserialize, Serialize};

const SHELL_OPERATORS: [&str; 10] = ["|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"];
/// The options of `cut`, `awk` and `sort` after which a bar is a delimiter.
const DELIMITER_OPTIONS: [&str; 3] = ["-d", "-F", "-t"];
const INTERPRETERS: [&str; 8] = ["Rscript", "bash", "lua", "node", "perl", "php", "ruby", "sh"];

/// A mapper, a combiner or a reducer that is a program. It shows as "the mapper `cat`".
#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    role: String,
    line: String,
    /// The program, then its arguments.
    pub(super) words: Vec<String>,
    /// The first unquoted word that only a shell would understand.
    operator: Option<String>,
}

impl Command {
    /// Spaces part words, and so does each quote that opens or closes. Nothing is escaped or expanded.
    pub(crate) fn parse(role: &str, line: &str) -> Option<Self> {
        let (mut words, mut operator, mut quote, mut start) = (Vec::<String>::new(), None, None, 0);
        for (at, character) in line.char_indices().map(|(at, it)| (at, Some(it))).chain([(line.len(), None)])
        {
            let was_quoted = quote.is_some();
            match (character, quote) {
                (Some('\'' | '"'), None) => quote = character,
                (Some(_), Some(_)) if character == quote => quote = None,
                (Some(' '), None) | (None, _) => {}
                _ => continue,
            }
            let word = &line[std::mem::replace(&mut start, at + 1)..at];
            let is_delimiter = words.last().is_some_and(|last| DELIMITER_OPTIONS.contains(&&last[..]));
            if !was_quoted && !is_delimiter && SHELL_OPERATORS.contains(&word) {
                operator.get_or_insert_with(|| word.to_owned());
            }
            words.extend((!word.is_empty()).then(|| word.into()));
        }
        (!words.is_empty()).then(|| Self { role: role.into(), line: line.into(), words, operator })
    }

    /// Keeps the arguments out of every message, if `holds_secret` says so of the command line.
    pub fn hide_arguments_if(&mut self, holds_secret: impl FnOnce(&str) -> bool) {
        if holds_secret(&self.line) {
            self.line = format!("{} …", self.words[0]);
        }
    }

    /// The words that may name a file to run: the program, and then the script of a well-known interpreter.
    pub fn scripts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let script = self.script_index();
        self.words
            .iter_mut()
            .enumerate()
            .filter(move |(at, _)| *at == 0 || Some(*at) == script)
            .map(|it| it.1)
    }

    pub(super) fn script_index(&self) -> Option<usize> {
        let program =
            self.words[0].rsplit('/').next()?.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        let mut words = self.words.iter().enumerate().skip(1);
        let (at, word) = match program {
            "awk" | "gawk" | "mawk" | "sed" | "jq" => words.find(|(at, _)| self.words[at - 1] == "-f")?,
            "python" | "pypy" => words.find(|(at, word)| {
                !word.starts_with('-') && !["-W", "-X"].contains(&&self.words[at - 1][..])
            })?,
            _ if INTERPRETERS.contains(&program) => words.find(|(_, word)| !word.starts_with('-'))?,
            _ => return None,
        };
        // What follows -c or -e is the script itself.
        (!word.contains([' ', '(', ';']) && !["-c", "-e", "-m"].contains(&&self.words[at - 1][..]))
            .then_some(at)
    }

    /// What to say if the command seems to expect a shell.
    pub(crate) fn shell_advice(&self) -> Option<String> {
        let (operator, role) = (self.operator.as_ref()?, &self.role);
        let (program, line) = (&self.words[0], &self.line);
        let example = if line.contains('"') { "…" } else { line };
        Some(format!(
            "the {role} runs without a shell, so `{operator}` is an argument of `{program}`; for a shell, make it: sh -c \"{example}\""
        ))
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 200;
        let shown = self.line[..self.line.floor_char_boundary(SHOWN_BYTES)].replace('\n', " ");
        write!(f, "the {} `{shown}{}`", self.role, if self.line.len() > SHOWN_BYTES { "…" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_end_words_and_only_a_bare_operator_is_noticed() {
        let parse = |line| Command::parse("mapper", line).unwrap();
        assert_eq!(
            parse(r#" a"b c"d  '' 'e"f'\ g	h "i"#).words,
            ["a", "b c", "d", "e\"f", "\\", "g\th", "i"]
        );
        for (line, operator) in [("sort -n | uniq", Some("|")), ("tr '|' x", None), ("cut -d | -f1", None)] {
            assert_eq!(parse(line).operator.as_deref(), operator);
        }
        assert_eq!(parse("python3 -W ignore -u map.py").script_index(), Some(4));
        assert!(Command::parse("mapper", " '' ").is_none());
    }
}
