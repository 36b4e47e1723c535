//! The JobTracker, killed at each phase of a job while a client waits.

use std::fs;

use mrs_proto::job_tracker_client::JobTrackerClient;
use mrs_proto::submit_reply::Reply;
use mrs_proto::transport::ClusterFile;
use mrs_proto::{JobSpec, Program, Submission, program};

use crate::harness::{
    Cluster, Process, QUICK_EXPIRY, Sandbox, counter, entries, is_alive, job_program, wait_until,
};

#[test]
fn during_planning_the_client_submits_again_and_there_is_one_job() {
    let sandbox = Sandbox::new();
    // The first call lasts as long as the JobTracker that made it.
    sandbox.write("blocks", "[ -e planning ] && exit; touch planning; while kill -0 $1; do sleep 0.05; done");
    let mut cluster = Cluster::start_in(sandbox, "--block-map 'sh blocks $PPID'");
    cluster.add_tracker("node1", "--slots 1");
    let job = cluster.start_count(2, "");
    wait_until("planning to start", || cluster.path("planning").exists());
    cluster.restart_jobtracker();
    cluster.assert_counted(job);
    assert_eq!(cluster.json("job list").as_array().unwrap().len(), 1);
}

#[test]
fn a_wait_that_starts_while_it_is_down_lasts_until_the_job_ends() {
    let mut cluster = Cluster::of(0);
    let id = cluster.detach("sleep -- --each 1ms");
    cluster.jobtracker = None;
    let waiting = cluster.start(&format!("job wait {id}"));
    waiting.wait_for_message("trying again for 10 minutes");
    cluster.run(&format!("job status {id}")).exits(75);
    cluster.restart_jobtracker();
    cluster.add_tracker("node1", "");
    waiting.finish().succeeds();
}

#[test]
fn a_submission_whose_answer_was_lost_yields_the_same_job() {
    let mut cluster = Cluster::of(0);
    let file = ClusterFile::load(&cluster.path("state/cluster.toml")).unwrap();
    let submit = |key: &str| {
        let program =
            Program { source: Some(program::Source::BuiltIn("sleep".into())), ..Program::default() };
        let spec = JobSpec { program: Some(program), generated_maps: Some(1), ..JobSpec::default() };
        let reply = tokio::runtime::Runtime::new().unwrap().block_on(async {
            let submission = Submission { key: key.into(), spec: Some(spec) };
            JobTrackerClient::new(file.connect().unwrap()).submit_job(submission).await
        });
        let Some(Reply::Accepted(accepted)) = reply.unwrap().into_inner().reply else { panic!("refused") };
        accepted.job
    };
    let first = submit("a");
    cluster.restart_jobtracker();
    assert_eq!(submit("a"), first);
    cluster.run(&format!("job kill {first}")).succeeds();
    cluster.restart_jobtracker();
    assert_eq!(submit("a"), first);
    assert_ne!(submit("b"), first);
}

#[test]
fn a_queued_job_is_not_lost() {
    let mut cluster = Cluster::of(0);
    let job = cluster.start_count(2, "");
    job.wait_for_message("submitted");
    cluster.restart_jobtracker();
    cluster.add_tracker("node1", "--slots 1");
    cluster.assert_counted(job);
}

#[test]
fn finished_tasks_stay_finished_and_a_running_one_carries_on() {
    for (kind, finishes_meanwhile) in [("map", false), ("reduce", false), ("reduce", true)] {
        let mut cluster = Cluster::of(1);
        let hold = cluster.hold(kind);
        // Every attempt signs the roll, whatever the journal remembers of it.
        let roll = cluster.path("roll");
        fs::create_dir(&roll).unwrap();
        let signing = format!("-D probe.map.roll={0} -D probe.reduce.roll={0}", roll.display());
        let job = cluster
            .start_count(3, &format!("--reducers 3 {signing} {} -D probe.{kind}.only=_000001_", hold.option));
        let (attempt, worker) = hold.wait_for(1).remove(0);
        // Answered only once all that came before is in the journal.
        assert_eq!(cluster.json("job list")[0][format!("{kind}s")]["done"], 1);
        cluster.jobtracker = None;
        job.wait_for_message("lost the JobTracker");
        if finishes_meanwhile {
            hold.release();
            let part = cluster.staging().unwrap().join("attempts").join(attempt).join("part-00001");
            wait_until("the reduce to write", || part.metadata().is_ok_and(|file| file.len() > 0));
        }
        assert!(is_alive(worker));
        cluster.restart_jobtracker();
        hold.release();
        cluster.assert_counted(job);
        assert_eq!(cluster.names("roll").len(), 6);
    }
}

#[test]
fn a_tracker_that_died_meanwhile_is_waited_for_and_then_replaced() {
    let mut cluster = Cluster::with_settings(1, "tracker_expiry = '1h'");
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(2, &hold.option);
    hold.wait_for(1);
    cluster.trackers.clear();
    cluster.restart_jobtracker();
    cluster.add_tracker("node2", "--slots 1");
    job.wait_for_message("the JobTracker restarted, and 1 of its trackers have yet to report");
    hold.release();
    cluster.write("conf.toml", QUICK_EXPIRY);
    assert!(counter(&cluster.assert_counted(job), "TOTAL_LAUNCHED_MAPS") >= 4);
}

/// A cluster with no daemon left, whose JobTracker was killed while it gathered the winners' files.
fn interrupt_a_commit() -> Option<(Cluster, Process)> {
    let mut cluster = Cluster::of(1);
    let hold = cluster.hold("reduce");
    let job = cluster.start_count(2, &format!("--reducers 40 {} -D probe.reduce.only=_000039_", hold.option));
    hold.wait_for(1);
    let (first, output) = (cluster.staging().unwrap().join("result/part-00000"), cluster.path("out"));
    hold.release();
    // The commit takes too little time to sleep between looks.
    wait_until("the commit to begin", || (0..1_000_000).any(|_| first.exists() || output.exists()));
    cluster.jobtracker = None;
    cluster.trackers.clear();
    (!output.exists()).then_some((cluster, job))
}

#[test]
fn a_half_done_commit_completes_without_any_tracker() {
    for was_renamed in [false, true] {
        let (mut cluster, job) =
            (0..50).find_map(|_| interrupt_a_commit()).expect("every kill came too late");
        if was_renamed {
            // As if it had died a few steps later: with the output in place, and that not yet in the journal.
            let staging = cluster.staging().unwrap();
            let result = staging.join("result");
            for part in entries(staging.join("attempts")).flat_map(entries) {
                fs::rename(&part, result.join(part.file_name().unwrap())).unwrap();
            }
            fs::write(result.join("_SUCCESS"), "").unwrap();
            fs::rename(result, cluster.path("out")).unwrap();
        }
        cluster.restart_jobtracker();
        cluster.assert_counted(job);
    }
}

#[test]
fn history_survives_and_only_the_latest_jobs_and_their_logs_are_kept() {
    let mut cluster = Cluster::with_settings(1, "history_jobs = 2");
    cluster.write("in", "!print\n");
    let run =
        |output| cluster.json(&format!("submit-job {} --input in --output {output}", job_program("probe")));
    let [oldest, kept @ ..] = ["a", "b", "c"].map(run);
    cluster.restart_jobtracker();
    assert_eq!(cluster.json("job list").as_array().unwrap(), &kept);
    cluster.run(&format!("job status {}", oldest["id"])).exits(2).says("there is no job");
    assert!(cluster.run(&format!("job logs {}", kept[0]["id"])).stdout.contains("printed by a map"));
    assert_eq!(cluster.names("state/logs").len(), 2);
    assert!(cluster.detach("sleep").as_str() > kept[1]["id"].as_str().unwrap());
}
