//! The one HDFS that the tests share. It ends when this process does, because its input then closes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use mrs_proto::FileLayout;
use mrs_storage::{Block, Listing, Location, NewFile};
use tempfile::NamedTempFile;

use crate::harness::Finished;

pub const MIB: u64 = 1 << 20;
pub const HOSTS: [&str; 4] = ["node1", "node2", "node3", "node4"];
/// Small enough that little data has several blocks, and few files several pages of a listing.
const SETTINGS: [&str; 3] = ["dfs.blocksize=1m", "dfs.ls.limit=5", "dfs.block.access.token.enable=true"];

struct Server {
    process: Child,
    answers: BufReader<ChildStdout>,
    log: std::fs::File,
}

static SERVER: LazyLock<Mutex<Server>> = LazyLock::new(|| Mutex::new(Server::start()));
static IN_USE: RwLock<()> = RwLock::new(());

impl Server {
    fn start() -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut process = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/servers/hdfs/start"))
            .args(SETTINGS)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { process, answers, log: log.into_file() };
        let configuration = server.answer();
        #[allow(unsafe_code)]
        // SAFETY: every test starts by waiting for this function, so no other thread reads the environment.
        unsafe {
            std::env::set_var("HADOOP_CONF_DIR", configuration);
            std::env::remove_var("HADOOP_USER_NAME");
        }
        server
    }

    fn answer(&mut self) -> String {
        let answer = (&mut self.answers).lines().next().map(Result::unwrap);
        answer.unwrap_or_else(|| panic!("HDFS has ended: {}", self.news()))
    }

    /// What it has logged since the last call.
    fn news(&self) -> String {
        std::io::read_to_string(&self.log).unwrap()
    }
}

#[track_caller]
fn tell(words: &[&str]) {
    let mut server = SERVER.lock().unwrap_or_else(PoisonError::into_inner);
    server.news();
    writeln!(server.process.stdin.as_ref().unwrap(), "{}", words.join("\t")).unwrap();
    assert_eq!(server.answer(), "ok", "{words:?}: {}", server.news());
}

/// A test's own folder on HDFS, shown as its URI.
pub struct Hdfs {
    pub folder: Location,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    alone: Option<RwLockWriteGuard<'static, ()>>,
}

impl Hdfs {
    pub fn shared() -> Self {
        Self::new(Some(IN_USE.read().unwrap_or_else(PoisonError::into_inner)), None)
    }

    /// For a test that breaks something.
    pub fn alone() -> Self {
        Self::new(None, Some(IN_USE.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn new(
        _shared: Option<RwLockReadGuard<'static, ()>>,
        alone: Option<RwLockWriteGuard<'static, ()>>,
    ) -> Self {
        static FOLDERS: AtomicUsize = AtomicUsize::new(0);
        LazyLock::force(&SERVER);
        let folder =
            Location::parse(format!("hdfs://test/{}", FOLDERS.fetch_add(1, Ordering::Relaxed))).unwrap();
        folder.make_folders().unwrap();
        Self { folder, _shared, alone }
    }

    pub fn kill_datanode(&self, host: &str) {
        assert!(self.alone.is_some());
        tell(&["kill-datanode", host]);
    }

    /// Kills the active NameNode, and promotes the other.
    pub fn fail_over(&self) {
        assert!(self.alone.is_some());
        tell(&["fail-over"]);
    }

    /// What Hadoop's own `fs` or `ec` command prints.
    #[track_caller]
    pub fn hadoop(&self, tool: &str, line: &str) -> String {
        self.try_hadoop(tool, line).succeeds().stdout
    }

    #[track_caller]
    pub fn try_hadoop(&self, tool: &str, line: &str) -> Finished {
        let folder = tempfile::tempdir().unwrap();
        let words = shell_words::split(line).unwrap();
        tell(&Vec::from_iter(
            [tool, folder.path().to_str().unwrap()].into_iter().chain(words.iter().map(|word| &**word)),
        ));
        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        Finished { code: read("status").parse().ok(), stdout: read("stdout"), stderr: read("stderr") }
    }

    /// A published output's part files end to end, as Hadoop's own client reads them.
    #[track_caller]
    pub fn output(&self, folder: &str) -> String {
        assert_eq!(self.names(folder)[0], "_SUCCESS");
        self.hadoop("fs", &format!("-cat {self}/{folder}/part-*"))
    }

    pub fn create(&self, name: &str, block_size: u64, replication: u32) -> Box<dyn NewFile> {
        let file = self.folder.join(name);
        file.parent().make_folders().unwrap();
        file.file_system.create(&file.path, FileLayout { block_size, replication }).unwrap()
    }

    /// With the cluster's block size and replication.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        finish(self.create(name, 0, 0), content.as_ref());
    }

    pub fn open(&self, name: &str) -> impl Read + use<> {
        let file = self.folder.join(name);
        file.open(&file.existing().unwrap()).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        std::io::read_to_string(self.open(name)).unwrap()
    }

    /// Hidden ones too.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = self.folder.join(folder).read_folder().unwrap();
        entries.into_iter().map(|(name, _)| name.into_string().unwrap()).collect()
    }

    pub fn blocks(&self, name: &str) -> Vec<Block> {
        let mut listing = Listing::new(usize::MAX);
        listing.add_input(&self.folder.join(name)).unwrap();
        self.folder.file_system.locate(&mut Vec::from_iter(&mut listing.files)).unwrap();
        listing.files.into_iter().flat_map(|file| file.blocks).collect()
    }
}

pub fn finish(mut file: Box<dyn NewFile>, rest: &[u8]) {
    file.write_all(rest).unwrap();
    file.finish().unwrap();
}

/// Text of exactly this length, in which no stretch repeats.
pub fn numbers(length: u64) -> String {
    let mut text: String = (0..length.div_ceil(64)).map(|line| format!("{line:<63}\n")).collect();
    text.truncate(length as usize);
    text
}

impl std::fmt::Display for Hdfs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.folder.fmt(f)
    }
}

impl Drop for Hdfs {
    fn drop(&mut self) {
        // Or the NameNode would spend the other tests' time on repairing its blocks.
        let _ = self.folder.remove();
        if self.alone.is_some() {
            tell(&["restart-datanodes"]);
        }
    }
}
