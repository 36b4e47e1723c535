//! What the tests share: a sandbox folder, processes, and a cluster of them.

mod cluster;
mod faults;
pub mod manual;
mod process;
mod sandbox;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use faults::{QUICK_EXPIRY, counter, entries, flip_byte};
pub use process::{Finished, Process, is_alive, signal, wait_until_dead};
pub use sandbox::Sandbox;

/// Far beyond what anything should take, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `probe` finds what it looks for.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// The path of a job in `tests/jobs`. Builds them first, which `cargo test --test …` does not.
pub fn job_program(name: &str) -> String {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let folder = BUILT.get_or_init(|| {
        let profile = if cfg!(debug_assertions) { "dev" } else { "release" };
        let mut build = std::process::Command::new(env!("CARGO"));
        build
            .args(["build", "--quiet", "--workspace", "--examples", "--profile", profile])
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        // What cargo set for this test would make it rebuild dependencies whose build scripts watch it.
        for (name, _) in std::env::vars()
            .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            build.env_remove(name);
        }
        assert!(build.status().unwrap().success(), "cannot build the test jobs");
        Path::new(env!("CARGO_BIN_EXE_mrs")).with_file_name("examples")
    });
    folder.join(name).display().to_string()
}

/// Seeded lines of words, of which a few are common and many are rare.
pub fn prose(seed: u64, lines: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut word = || {
        format!(
            "{}{:x}",
            ["w", "a-word-of-more-than-16-bytes-"][rng.usize(..8) / 7],
            rng.u32(..) >> rng.u32(12..32)
        )
    };
    (0..lines).map(|_| format!("{} {}\t{}  {}\n", word(), word(), word(), word())).collect()
}

/// What word count should give, in order, worked out without `mrs`.
pub fn word_counts(text: &str) -> Vec<String> {
    let mut counts = BTreeMap::new();
    text.split_ascii_whitespace().for_each(|word| *counts.entry(word).or_insert(0) += 1);
    sorted(counts.iter().map(|(word, count)| format!("{word}\t{count}")))
}

pub fn sorted<T: Into<String>>(lines: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut lines: Vec<_> = lines.into_iter().map(Into::into).collect();
    lines.sort();
    lines
}
