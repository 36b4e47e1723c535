//! What the tests of faults share: settings, a job whose answer is known, and the daemons' files.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Cluster, Process, Sandbox, job_program, prose, sorted, wait_until, word_counts};

/// Settings under which a test need not wait long for a tracker to be declared lost.
pub const QUICK_EXPIRY: &str = "tracker_expiry = '1500ms'\nheartbeat = '100ms'\n";

impl Cluster {
    /// As [`Cluster::of`], with these settings in `conf.toml`.
    pub fn with_settings(trackers: usize, settings: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("conf.toml", settings);
        let mut cluster = Self::start_in(sandbox, "--conf conf.toml");
        (1..=trackers).for_each(|number| cluster.add_tracker(&format!("node{number}"), "--slots 1"));
        cluster
    }

    pub fn jobtracker(&self) -> &Process {
        self.jobtracker.as_ref().expect("the JobTracker runs")
    }

    /// Kills a tracker if it runs, and starts it on the same folder, with one slot.
    pub fn restart_tracker(&mut self, host: &str) {
        self.trackers.remove(host);
        self.add_tracker(host, "--slots 1");
    }

    /// Writes `in`, and starts the probe's word count of it, from exactly `maps` maps into `out`.
    pub fn start_count(&self, maps: usize, options: &str) -> Process {
        let text = prose(1, 40 * maps);
        self.write("in", &text);
        self.start_probe(&format!("--split-size {} {options}", text.len().div_ceil(maps)))
    }

    /// Starts the probe from `in` to `out`. Unless `options` say otherwise, no attempt is speculative.
    pub fn start_probe(&self, options: &str) -> Process {
        self.start(&format!(
            "--json submit-job {} --input in --output out -D mapreduce.map.speculative=false \
             -D mapreduce.reduce.speculative=false {options}",
            job_program("probe")
        ))
    }

    /// Checks the output and counters of [`Self::start_count`], and returns the job's status.
    #[track_caller]
    pub fn assert_counted(&self, job: Process) -> Value {
        let (status, text) = (job.finish().succeeds().json(), fs::read_to_string(self.path("in")).unwrap());
        let expected = word_counts(&text);
        assert!(sorted(self.lines("out")) == expected);
        let counters = &status["counters"];
        assert_eq!(counters["probe"]["words"], text.split_whitespace().count());
        assert_eq!(counters["task"]["REDUCE_OUTPUT_RECORDS"], expected.len());
        self.assert_tidy();
        status
    }

    /// The line of `mrs tracker list` for a host, or null.
    pub fn tracker(&self, host: &str) -> Value {
        let trackers = self.json("tracker list");
        trackers
            .as_array()
            .unwrap()
            .iter()
            .find(|tracker| tracker["host"] == host)
            .cloned()
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_state(&self, host: &str, state: &str) {
        wait_until(&format!("{host} to be {state}"), || self.tracker(host)["state"] == state);
    }
}

impl Sandbox {
    /// The map outputs in a work folder, finished or not.
    pub fn map_outputs(&self, work: &str) -> Vec<PathBuf> {
        let attempts = entries(self.path(work).join("mrs-scratch")).flat_map(entries);
        let mut files: Vec<_> = attempts.map(|attempt| attempt.join(mrs_proto::MAP_OUTPUT_FILE)).collect();
        files.retain(|file| file.exists());
        files.sort();
        files
    }

    /// The staging folder of the one job that runs.
    pub fn staging(&self) -> Option<PathBuf> {
        let mut hidden = self.names(".").into_iter().filter(|name| name.starts_with(".mrs-"));
        hidden.find(|name| !name.starts_with(".mrs-claim")).map(|name| self.path(name))
    }
}

/// One of the counters that the JobTracker keeps.
pub fn counter(status: &Value, name: &str) -> u64 {
    status["counters"]["job"][name].as_u64().unwrap_or(0)
}

/// Inverts the byte at `place`, counted around the file. Says whether there was one.
pub fn flip_byte(path: &Path, place: u64) -> bool {
    let flip = || {
        let file = fs::File::options().read(true).write(true).open(path).ok()?;
        let (at, mut byte) = (place.checked_rem(file.metadata().ok()?.len())?, [0]);
        file.read_exact_at(&mut byte, at).ok()?;
        file.write_all_at(&[!byte[0]], at).ok()
    };
    flip().is_some()
}

/// Empty if the folder is not there.
pub fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
