//! The messages that the scheduler is fed, for its tests and simulations.

use mrs_proto::attempt_result::Outcome;
use mrs_proto::{
    AcceptedJob, AttemptId, AttemptResult, Heartbeat, JobBrief, JobSetup, OutputPlace, Part, Split,
    TaskPolicy, TrackerIdentity,
};

/// The size of every split that is built here.
pub const SPLIT_BYTES: u64 = 128 << 20;

/// A tracker that is named after its host.
pub fn identity(host: &str, slots: u32) -> TrackerIdentity {
    let (name, host) = (host.to_owned(), host.to_owned());
    TrackerIdentity { name, host, slots, memory: 1 << 30, ..TrackerIdentity::default() }
}

/// A split that is wholly at each of these hosts, given with their racks.
pub fn split<Name: AsRef<str>>(homes: impl IntoIterator<Item = (Name, Name)>) -> Split {
    let owned = |(host, rack): (Name, Name)| (host.as_ref().to_owned(), rack.as_ref().to_owned());
    let (mut hosts, mut racks): (Vec<_>, Vec<_>) = homes.into_iter().map(owned).unzip();
    for names in [&mut hosts, &mut racks] {
        names.sort();
        names.dedup();
    }
    Split {
        parts: vec![Part { length: SPLIT_BYTES, ..Part::default() }],
        best_hosts: hosts.len() as u32,
        best_racks: racks.len() as u32,
        hosts,
        racks,
        rack_bytes: Vec::new(),
    }
}

/// A split on storage servers, with these shares of its bytes in these racks.
pub fn striped_split(shares: impl IntoIterator<Item = (String, f64)>) -> Split {
    let mut shares: Vec<_> = shares.into_iter().filter(|(_, share)| *share > 0.0).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    Split {
        parts: vec![Part { length: SPLIT_BYTES, ..Part::default() }],
        best_hosts: 0,
        best_racks: shares.iter().filter(|(_, share)| *share == shares[0].1).count() as u32,
        hosts: shares.iter().map(|(rack, _)| format!("server{rack}")).collect(),
        rack_bytes: shares.iter().map(|(_, share)| (share * SPLIT_BYTES as f64) as u64).collect(),
        racks: shares.into_iter().map(|(rack, _)| rack).collect(),
    }
}

/// A job in the default queue that gives a task four attempts and does not speculate.
pub fn job(key: &str, splits: Vec<Split>, reducers: u32) -> AcceptedJob {
    let setup = JobSetup { maps: splits.len() as u32, reducers, ..JobSetup::default() };
    let policy = Some(TaskPolicy { max_attempts: 4, speculate: false });
    AcceptedJob {
        key: key.to_owned(),
        queue: mrs_jobtracker::config::DEFAULT_QUEUE.to_owned(),
        brief: Some(JobBrief { setup: Some(setup), ..JobBrief::default() }),
        splits,
        output: Some(OutputPlace::default()),
        maps: policy,
        reduces: policy,
        ..AcceptedJob::default()
    }
}

/// The heartbeat that tells of these attempts' ends.
pub fn report(ended: impl IntoIterator<Item = (AttemptId, Outcome)>) -> Heartbeat {
    let result =
        |(id, outcome): (AttemptId, _)| AttemptResult { attempt: id.to_string(), outcome: Some(outcome) };
    Heartbeat { ended: ended.into_iter().map(result).collect(), ..Heartbeat::default() }
}
