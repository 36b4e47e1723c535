//! What bounds the core's work and messages on a large cluster, by counting them.

use mrs_jobtracker::Config;
use mrs_jobtracker::scheduler::{Action, Command, Saved, Scheduler, SessionId};
use mrs_proto::attempt_result::Outcome;
use mrs_proto::{Heartbeat, Hello, JobState, Priority, Progress, TrackerState};

use crate::builders;
use crate::cluster::{Cluster, SECOND, job};

fn scheduler_with(trackers: u64, slots: u32) -> Scheduler {
    let mut scheduler = Scheduler::new(Config::default(), Saved::default(), 1, 0);
    for number in 0..trackers {
        let identity = Some(builders::identity(&format!("node{number}"), slots));
        scheduler.on_hello(SessionId(number), Hello { identity, ..Hello::default() }, "/rack".into());
    }
    scheduler.take_actions();
    scheduler
}

/// The actions of each batch, until the core has caught up.
fn batches(scheduler: &mut Scheduler) -> Vec<Vec<Action>> {
    let mut batches = vec![scheduler.take_actions()];
    while scheduler.is_behind() {
        batches.push(scheduler.take_actions());
    }
    batches
}

#[test]
fn a_large_job_starts_and_is_killed_in_small_batches() {
    let mut scheduler = scheduler_with(1000, 3);
    let orders = |scheduler: &mut Scheduler| {
        let count =
            |batch: &Vec<Action>| batch.iter().filter(|action| matches!(action, Action::Send(..))).count();
        let counts: Vec<_> = batches(scheduler).iter().map(count).collect();
        scheduler.check_invariants();
        (counts.iter().sum::<usize>(), counts.into_iter().max())
    };
    let id = scheduler.on_submit(job(5000, 0), Priority::Normal).unwrap();
    assert_eq!(orders(&mut scheduler), (3000, Some(128)));
    scheduler.on_kill(id, "admin").unwrap();
    assert_eq!(orders(&mut scheduler), (1000, Some(128)));
}

#[test]
fn a_job_takes_an_order_for_each_task_and_tracker_and_a_record_for_each_reduce() {
    let (trackers, maps, reduces) = (200, 4000, 300);
    let mut scheduler = scheduler_with(trackers as u64, 2);
    scheduler.on_submit(job(maps, reduces as u32), Priority::Normal).unwrap();
    let (mut orders, mut records, mut is_published) = (0, 0, false);
    while !is_published {
        for action in batches(&mut scheduler).into_iter().flatten() {
            orders += usize::from(matches!(action, Action::Send(..)));
            records += usize::from(action.as_record().is_some());
            is_published |= matches!(action, Action::Publish { .. });
            if let Action::Send(session, Command::Launch { attempt, .. }) = action {
                let success = Outcome::Succeeded(Default::default());
                scheduler.on_heartbeat(session, builders::report([(attempt, success)]));
            }
        }
    }
    assert_eq!((orders, records), (maps + reduces + trackers, reduces + 5));
}

#[test]
fn a_small_jobs_reduce_runs_where_its_map_did() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 1);
    cluster.submit(job(1, 1));
    let host = cluster.host_of(cluster.running()[0]);
    cluster.finish_wave();
    assert_eq!(cluster.host_of(cluster.running()[0]), host);
}

#[test]
fn a_heartbeat_is_answered_only_if_it_asks() {
    let mut scheduler = scheduler_with(1, 1);
    for echo in [None, Some(7)] {
        scheduler.on_heartbeat(SessionId(0), Heartbeat { echo, ..Heartbeat::default() });
    }
    assert!(matches!(scheduler.take_actions()[..], [Action::Send(SessionId(0), Command::Echo(7))]));
}

#[test]
fn many_jobs_that_fit_no_tracker_hold_up_no_other_and_start_when_one_comes() {
    let mut cluster = Cluster::new("", &["small"], 1);
    let mut large = job(1, 0);
    large.brief.as_mut().unwrap().program = Some(Default::default());
    large.brief.as_mut().unwrap().setup.as_mut().unwrap().memory = 2 << 30;
    cluster.start_tracker("large", "/rack", 0);
    cluster.tracker("large").identity.memory = 2 << 30;
    cluster.connect("large");
    let waiting: Vec<_> = (0..200).map(|_| cluster.submit(large.clone())).collect();
    let small = cluster.submit(job(1, 0));
    assert_eq!(cluster.shares([small]), [1]);
    cluster.finish();

    cluster.tracker("large").identity.slots = 200;
    cluster.connect("large");
    cluster.pass(SECOND);
    assert!(waiting.into_iter().all(|id| cluster.status(id).state() == JobState::Running));
}

#[test]
fn resting_jobs_keep_their_priority_for_a_slot_that_comes_free() {
    let mut cluster = Cluster::new("", &["small"], 1);
    let needing_much = |maps| {
        let mut large = job(maps, 0);
        large.brief.as_mut().unwrap().program = Some(Default::default());
        large.brief.as_mut().unwrap().setup.as_mut().unwrap().memory = 2 << 30;
        large
    };
    cluster.start_tracker("large", "/rack", 1);
    cluster.tracker("large").identity.memory = 2 << 30;
    cluster.connect("large");
    let low = cluster.submit_as(needing_much(10), Priority::VeryLow);
    let high: Vec<_> = (0..200).map(|_| cluster.submit_as(needing_much(1), Priority::VeryHigh)).collect();
    high.iter().for_each(|_| cluster.finish_wave());
    let order: Vec<_> = cluster.launches.iter().map(|attempt| attempt.job()).collect();
    assert_eq!(order, [&[low], &high[..]].concat());
}

#[test]
fn after_a_restart_trackers_get_more_time_while_others_come_back_but_not_for_ever() {
    let hosts = ["a", "b", "c", "d", "e", "f", "g"];
    let mut cluster = Cluster::new("", &hosts, 1);
    cluster.submit(job(hosts.len(), 0));
    cluster.restart();
    for host in &hosts[..6] {
        cluster.pass(9 * SECOND);
        cluster.connect(host);
    }
    cluster.pass(6 * SECOND - 1);
    assert_eq!((cluster.launches.len(), cluster.running().len()), (7, 7));
    assert_eq!(cluster.state_of("g"), TrackerState::Disconnected);
    cluster.pass(1);
    assert_eq!(cluster.state_of("g"), TrackerState::Lost);
}

#[test]
fn a_sample_of_the_running_attempts_speaks_for_all() {
    let mut cluster = Cluster::new("", &["a", "b", "c"], 1000);
    let id = cluster.submit(job(6000, 0));
    for (host, done) in [("a", 10), ("b", 40), ("c", 70)] {
        cluster.tracker(host).running.values_mut().for_each(|it| *it = Some(Progress { done, total: 100 }));
    }
    cluster.pass(3 * SECOND);
    assert_eq!(cluster.running().len(), 3000);
    let share = cluster.status(id).progress.unwrap().maps;
    assert!((0.19..0.21).contains(&share), "{share}");
}
