//! Runs the commands of a page of the manual. CONTRIBUTING.md describes the comments that steer it.

use std::path::Path;
use std::process::Command;

use super::Sandbox;

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const PRELUDE: &str = include_str!("manual.sh");

/// A comment of the form `<!-- VERB [on STAGE][: DETAIL] -->`.
struct Marker<'a> {
    verb: &'a str,
    /// Names the test that obeys it. Empty for the one that needs nothing but `mrs`.
    stage: &'a str,
    detail: &'a str,
}

impl<'a> Marker<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let text = line.strip_prefix("<!--")?.trim_end_matches("-->").trim();
        let (head, detail) = text.split_once(": ").unwrap_or((text, ""));
        let (verb, stage) = head.split_once(" on ").unwrap_or((head, ""));
        Some(Self { verb, stage, detail })
    }

    fn substitute(&self, block: String) -> String {
        self.detail.split("; ").filter(|rule| !rule.is_empty()).fold(block, |block, rule| {
            let (shown, real) = rule.split_once(" => ").expect("a substitution reads SHOWN => REAL");
            assert!(block.contains(shown), "{shown:?} is not in:\n{block}");
            block.replace(shown, real)
        })
    }
}

/// The README and each page in `docs/`, relative to the repository.
pub fn pages() -> Vec<String> {
    let names = Path::new(SOURCE).join("docs").read_dir().unwrap();
    let names = names.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    super::sorted(names.filter(|name| name.ends_with(".md")).chain(["README.md".into()]))
}

/// One script of what the page has for `stage`. Panics at a block of commands that has no marker.
pub fn script(page: &str, stage: &str) -> String {
    let text = std::fs::read_to_string(Path::new(SOURCE).join(page)).unwrap();
    let (mut lines, mut script, mut marker) = (text.lines(), String::new(), None);
    while let Some(line) = lines.next() {
        // What is in a list is indented.
        let (indent, line) = line.split_at(line.len() - line.trim_start().len());
        let mut until = |end| -> String {
            let lines = lines.by_ref().map(|line| line.strip_prefix(indent).unwrap_or(line));
            lines.take_while(|line| *line != end).flat_map(|line| [line, "\n"]).collect()
        };
        let Some(language) = line.strip_prefix("```") else {
            marker = Marker::parse(line);
            if let Some(hidden) = marker.take_if(|marker| marker.verb == "hidden") {
                script.extend(Some(until("-->")).filter(|_| hidden.stage == stage));
            }
            continue;
        };
        let block = until("```");
        script += &match (marker.take(), language) {
            (None, "sh" | "console") => {
                panic!("{page}: put <!-- run --> or <!-- not run: WHY --> on the line before:\n{block}")
            }
            (None | Some(Marker { verb: "not run", .. }), _) => continue,
            (Some(marker), _) if marker.stage != stage => continue,
            (Some(Marker { verb: "save", detail: file, .. }), _) => {
                format!("cat >>{file} <<'END OF BLOCK'\n{block}END OF BLOCK\n")
            }
            (Some(marker @ Marker { verb: "run", .. }), "sh") => marker.substitute(block),
            (Some(marker @ Marker { verb: "run", .. }), "console") => session(&marker.substitute(block)),
            (Some(Marker { verb, .. }), _) => panic!("{page}: cannot {verb:?} a block of {language:?}"),
        };
    }
    script
}

/// A command whose output is shown must print just that. Any other must succeed.
fn session(block: &str) -> String {
    let step = |step: &str| match step.split_once('\n') {
        Some((command, shown)) => {
            format!("diff - <({command}) <<'END OF BLOCK'\n{shown}\nEND OF BLOCK\n")
        }
        None => format!("{step}\n"),
    };
    format!("\n{}", block.trim_end()).split("\n$ ").skip(1).map(step).collect()
}

/// A shell in the sandbox that follows the page. It inherits no cluster and no keys to storage.
pub fn shell(sandbox: &Sandbox, page: &str, stage: &str) -> Command {
    let script = script(page, stage);
    assert!(!script.is_empty(), "{page} has nothing to run on {stage:?}");
    let folder_of_mrs = Path::new(env!("CARGO_BIN_EXE_mrs")).parent().unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("{PRELUDE}{script}"), page]).current_dir(sandbox.path("."));
    shell.env("PATH", format!("{}:{}", folder_of_mrs.display(), std::env::var("PATH").unwrap()));
    let is_foreign = |name: &String| ["AWS_", "HADOOP_", "MRS_"].iter().any(|start| name.starts_with(start));
    for name in std::env::vars().map(|(name, _)| name).filter(is_foreign) {
        shell.env_remove(name);
    }
    shell.env("MRS_SOURCE", SOURCE).env("TMPDIR", sandbox.path("tmp"));
    shell.env("XDG_DATA_HOME", sandbox.path("data-home"));
    shell.env("XDG_STATE_HOME", sandbox.path("state-home"));
    shell
}
