//! Where maps run, and how long they wait for a nearer slot.

use mrs_proto::{AcceptedJob, Blame, JobId};

use crate::builders::{self, SPLIT_BYTES};
use crate::cluster::{Cluster, SECOND, job};

/// From the nearest to the data on `home` to the furthest.
const LADDER: [(&str, &str); 4] =
    [("home", "/dc1/a"), ("rack", "/dc1/a"), ("dc", "/dc1/b"), ("far", "/dc2/a")];
const WAIT: u64 = 2 * SECOND;

fn with_trackers(settings: &str, trackers: &[(&str, &str)], slots: u32) -> Cluster {
    let mut cluster = Cluster::new(settings, &[], 0);
    trackers.iter().for_each(|(host, rack)| cluster.start_tracker(host, rack, slots));
    cluster
}

fn job_at(home: (&str, &str), maps: usize) -> AcceptedJob {
    builders::job("", vec![builders::split([home]); maps], 0)
}

/// Fills the one slot of each of these trackers.
fn occupy(cluster: &mut Cluster, trackers: &[(&str, &str)]) {
    for &home in trackers {
        cluster.submit(job_at(home, 1));
    }
}

fn hosts_of(cluster: &Cluster, job: JobId) -> Vec<String> {
    let attempts = cluster.running().into_iter().filter(|attempt| attempt.job() == job);
    attempts.map(|attempt| cluster.host_of(attempt)).collect()
}

#[test]
fn a_map_goes_one_level_further_for_each_wait_and_is_counted_there() {
    for (busy, level) in ["DATA", "RACK", "DATACENTER", "OTHER"].into_iter().enumerate() {
        let mut cluster = with_trackers("", &LADDER, 1);
        occupy(&mut cluster, &LADDER[..busy]);
        let id = cluster.submit(job_at(LADDER[0], 1));
        if busy > 0 {
            cluster.pass(busy as u64 * WAIT - 1);
            assert_eq!(cluster.reason(id), "the slots near its data are busy");
            cluster.pass(1);
        }
        assert_eq!(hosts_of(&cluster, id), [LADDER[busy].0]);
        let counters = ["MAPS", "BYTES"].map(|unit| cluster.counter(id, &format!("{level}_LOCAL_{unit}")));
        assert_eq!(counters, [1, SPLIT_BYTES as i64]);
    }
}

#[test]
fn a_waiting_map_lets_others_by_and_takes_its_slot_the_moment_it_frees() {
    let mut cluster = with_trackers("", &LADDER, 1);
    occupy(&mut cluster, &LADDER[..1]);
    let [waiting, other] = [job_at(LADDER[0], 1), job(1, 0)].map(|job| cluster.submit(job));
    assert_eq!(cluster.shares([waiting, other]), [0, 1]);
    cluster.succeed(cluster.on("home")[0]);
    assert_eq!(hosts_of(&cluster, waiting), ["home"]);
}

#[test]
fn nobody_waits_for_a_level_that_has_no_tracker() {
    for absent in 1..4 {
        let mut cluster = with_trackers("", &LADDER[absent..], 1);
        let id = cluster.submit(job_at(LADDER[0], 1));
        assert_eq!(hosts_of(&cluster, id), [LADDER[absent].0]);
    }
}

#[test]
fn racks_of_one_component_share_no_data_centre() {
    let trackers = [("home", "/a"), ("other", "/b")];
    let mut cluster = with_trackers("", &trackers, 1);
    occupy(&mut cluster, &trackers[..1]);
    let id = cluster.submit(job_at(trackers[0], 1));
    cluster.pass(2 * WAIT);
    assert_eq!(cluster.counter(id, "OTHER_LOCAL_MAPS"), 1);
}

#[test]
fn data_with_no_location_neither_waits_nor_counts() {
    let mut cluster = with_trackers("", &LADDER, 1);
    let mut mixed = job_at(LADDER[0], 3);
    mixed.splits[2] = builders::split::<&str>([]);
    let id = cluster.submit(mixed);
    assert_eq!(cluster.running().iter().map(|attempt| attempt.task.index).collect::<Vec<_>>(), [0, 2]);
    assert_eq!(["DATA_LOCAL_MAPS", "OTHER_LOCAL_MAPS"].map(|name| cluster.counter(id, name)), [1, 0]);
}

#[test]
fn with_the_delay_off_the_nearest_free_slots_fill_at_once() {
    let mut cluster = with_trackers("locality_wait = '0s'", &LADDER, 1);
    let id = cluster.submit(job_at(LADDER[0], 3));
    assert_eq!(hosts_of(&cluster, id), ["home", "rack", "dc"]);
}

#[test]
fn maps_spread_evenly_over_a_rack_and_over_replicas() {
    let trackers = [("a1", "/a"), ("a2", "/a"), ("a3", "/a"), ("b1", "/b")];
    for homes in [&[("server", "/a")][..], &trackers[..3]] {
        let mut cluster = with_trackers("", &trackers, 8);
        cluster.submit(builders::job("", vec![builders::split(homes.iter().copied()); 6], 0));
        assert_eq!(trackers.map(|(host, _)| cluster.on(host).len()), [2, 2, 2, 0]);
    }
}

#[test]
fn maps_with_a_choice_of_racks_make_way_for_those_with_none() {
    let mut cluster = with_trackers("", &[("a1", "/a"), ("b1", "/b")], 1);
    let homes = [("server-a", "/a"), ("server-b", "/b")];
    let id = cluster.submit(builders::job("", vec![builders::split(homes), builders::split([homes[0]])], 0));
    assert_eq!(cluster.counter(id, "RACK_LOCAL_MAPS"), 2);
}

#[test]
fn the_map_that_leaves_a_full_rack_is_the_one_that_loses_least_where_it_goes() {
    let mut cluster = with_trackers("", &[("a1", "/a"), ("b1", "/b")], 1);
    let shares = [(0.55, "/c"), (0.8, "/b"), (1.0, "/b"), (0.6, "/b"), (0.7, "/b")];
    let split = |(in_a, other): (f64, &str)| {
        builders::striped_split([("/a".into(), in_a), (other.into(), 1.0 - in_a)])
    };
    cluster.submit(builders::job("", shares.map(split).into(), 0));
    cluster.pass(WAIT);
    assert_eq!(["a1", "b1"].map(|host| cluster.on(host)[0].task.index), [2, 3]);
}

#[test]
fn a_job_does_not_keep_to_one_busy_node_while_the_rest_are_idle() {
    let mut cluster = with_trackers("", &[("home", "/a"), ("a2", "/a"), ("a3", "/a"), ("a4", "/a")], 1);
    cluster.submit(job_at(("home", "/a"), 100));
    for wave in 1..10 {
        cluster.pass(WAIT / 4);
        cluster.finish_wave();
        assert_eq!(cluster.running().len(), if wave < 4 { 1 } else { 4 });
    }
}

#[test]
fn a_retry_goes_at_once_to_the_nearest_other_tracker() {
    let mut cluster = with_trackers("", &[LADDER[3], LADDER[1], LADDER[0]], 1);
    let id = cluster.submit(job_at(LADDER[0], 1));
    cluster.fail(cluster.on("home")[0], Blame::Code);
    assert_eq!(hosts_of(&cluster, id), ["rack"]);
}

#[test]
fn a_new_topology_moves_trackers_at_once() {
    let mut cluster = with_trackers("", &[("a1", "/a"), ("moved", "/b")], 1);
    let id = cluster.submit(job_at(("server", "/a"), 2));
    assert_eq!(hosts_of(&cluster, id), ["a1"]);
    cluster.ask(|scheduler| scheduler.on_topology(|_| "/a".into()));
    assert_eq!(cluster.counter(id, "RACK_LOCAL_MAPS"), 2);
    assert!(cluster.scheduler.tracker_statuses().iter().all(|tracker| tracker.rack == "/a"));
}
