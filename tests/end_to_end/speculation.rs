//! Second attempts at stragglers.

use crate::harness::{Cluster, counter, wait_until_dead};

#[test]
fn a_task_that_would_never_finish_is_overtaken_and_killed() {
    for (kind, launches) in [("map", "TOTAL_LAUNCHED_MAPS"), ("reduce", "TOTAL_LAUNCHED_REDUCES")] {
        let cluster = Cluster::with_settings(2, "heartbeat = '100ms'");
        let hold = cluster.hold(kind);
        let straggling = format!("{} -D probe.{kind}.only=_000001_0", hold.option);
        let job = cluster
            .start_count(4, &format!("--reducers 4 -D mapreduce.{kind}.speculative=true {straggling}"));
        assert!(counter(&cluster.assert_counted(job), launches) >= 5);
        wait_until_dead(hold.wait_for(1)[0].1);
    }
}
