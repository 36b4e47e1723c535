//! A test's own folder, in which `mrs` runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Finished, Process, sorted, wait_for};

pub struct Sandbox {
    folder: TempDir,
    /// For what `mrs` keeps in a user's home.
    home: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap(), home: tempfile::tempdir().unwrap() };
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// `mrs` with the arguments in `line`, which is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        self.command_under("", line)
    }

    /// As [`Self::command`], started by a `wrapper` such as `nohup`.
    pub fn command_under(&self, wrapper: &str, line: &str) -> Command {
        let mrs = shell_words::quote(env!("CARGO_BIN_EXE_mrs"));
        let words = shell_words::split(&format!("{wrapper} {mrs} {line}")).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(&self.folder);
        command.env("TMPDIR", self.path("tmp")).env_remove("MRS_CLUSTER").env_remove("RUST_BACKTRACE");
        command.env("XDG_STATE_HOME", self.home.path());
        command
    }

    pub fn start(&self, line: &str) -> Process {
        Process::start(&mut self.command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        self.start(line).finish()
    }

    /// The names in a folder, hidden ones too.
    pub fn names(&self, folder: &str) -> Vec<String> {
        sorted(
            fs::read_dir(self.path(folder))
                .unwrap()
                .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()),
        )
    }

    /// A published output's part files, end to end.
    #[track_caller]
    pub fn output(&self, folder: &str) -> Vec<u8> {
        let names = self.names(folder);
        let parts: Vec<_> = (0..names.len() - 1).map(|index| format!("part-{index:05}")).collect();
        assert_eq!(names, [&["_SUCCESS".to_owned()], &parts[..]].concat());
        parts.iter().flat_map(|part| fs::read(self.path(folder).join(part)).unwrap()).collect()
    }

    #[track_caller]
    pub fn lines(&self, folder: &str) -> Vec<String> {
        String::from_utf8(self.output(folder)).unwrap().split_terminator('\n').map(str::to_owned).collect()
    }

    /// Checks that no staging, claim or scratch folder is left.
    #[track_caller]
    pub fn assert_tidy(&self) {
        let hidden = self.names(".").into_iter().filter(|name| name.starts_with('.'));
        assert_eq!(hidden.chain(self.names("tmp")).collect::<Vec<_>>(), [""; 0]);
    }

    /// A way to hold the `map` or `reduce` tasks of the probe job at their start.
    pub fn hold(&self, kind: &str) -> Hold {
        let folder = tempfile::Builder::new().prefix("hold").tempdir_in(&self.folder).unwrap().keep();
        Hold { option: format!("-D probe.{kind}.hold={}", folder.display()), folder }
    }
}

pub struct Hold {
    /// For the job's command line.
    pub option: String,
    folder: PathBuf,
}

impl Hold {
    /// Waits until `count` attempts have started, and returns the id and process of each that has.
    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<(String, u32)> {
        wait_for("attempts to start", || {
            let names = fs::read_dir(&self.folder)
                .unwrap()
                .map(|entry| entry.unwrap().file_name().into_string().unwrap());
            let process =
                |attempt: &String| fs::read_to_string(self.folder.join(attempt)).unwrap().parse().unwrap();
            let attempts = sorted(names.filter(|name| name.starts_with("attempt")));
            (attempts.len() >= count)
                .then(|| attempts.iter().map(|attempt| (attempt.clone(), process(attempt))).collect())
        })
    }

    pub fn release(&self) {
        fs::write(self.folder.join("go"), "").unwrap();
    }
}
