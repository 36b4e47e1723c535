"""40,000 trackers with 400,000 running tasks, pretended: five minutes, then a restart of the JobTracker."""

import time
from collections.abc import Iterator

from harness import mrs, pretend
from harness.report import Row, duration, size
from harness.workspace import Bench

TRACKERS, SLOTS = 40_000, 10
SECONDS = 300
# Enough to keep every slot busy throughout, with tasks that take one to three minutes.
JOBS, MAPS = 100, 16_000
TASKS = "--task-time=120s", "--spread=50"
ANSWER_LIMIT, MEMORY_LIMIT, RESTART_LIMIT = 0.1, 2e9, 30


def prepare(bench: Bench) -> None:
    """Needs no input."""


def expiries(cluster: mrs.Cluster) -> int:
    return cluster.jobtracker.logged().count("a tracker is lost")


def steady(bench: Bench, cluster: mrs.Cluster, fleet: pretend.Fleet) -> Iterator[Row]:
    first = fleet.wait_until("every slot is busy", lambda now: now.launched >= TRACKERS * SLOTS)
    busy = pretend.processor_seconds(cluster.jobtracker)
    time.sleep(SECONDS * bench.megabytes / 1000)
    last = fleet.fresh()
    seconds, busy = last.at - first.at, pretend.processor_seconds(cluster.jobtracker) - busy
    beats, ends = last.heartbeats - first.heartbeats, last.succeeded - first.succeeded
    rates = f"{beats / seconds:,.0f} heartbeats and {ends / seconds:,.0f} results a second"
    yield Row(f"Load for {seconds:.0f} s", rates, result=f"{last.running:,} running at the end")
    yield Row("The JobTracker's processor time", f"{busy / seconds:.2f} cores")
    lost = expiries(cluster) + last.broken_streams
    yield Row("Expiries and broken streams", str(lost), target="none", is_met=not lost)
    half, most, every = (last.answer_seconds(first, share) for share in (0.5, 0.99, 1))
    cells = duration(most), "", f"half in {duration(half)}, all in {duration(every)}"
    yield Row("99% of heartbeats answered in", *cells, duration(ANSWER_LIMIT), most <= ANSWER_LIMIT)
    peak = pretend.peak_bytes(cluster.jobtracker)
    yield Row("The JobTracker's peak memory", size(peak), target="under 2 GB", is_met=peak < MEMORY_LIMIT)


def restart(cluster: mrs.Cluster, fleet: pretend.Fleet) -> Iterator[Row]:
    killed = time.perf_counter()
    cluster.jobtracker.kill()
    cluster.start_jobtracker()
    before = fleet.wait_until("every stream breaks", lambda now: now.broken_streams >= TRACKERS)
    back = fleet.wait_until("all are back", lambda now: now.connected == TRACKERS, patience=120)
    yield Row("From the kill until every tracker has its stream", duration(back.at - killed))
    resumed = fleet.wait_until("tasks start", lambda now: now.launched > before.launched, patience=120)
    took = resumed.at - killed
    yield Row("From the kill to a launch", duration(took), "", "", f"{RESTART_LIMIT} s", took < RESTART_LIMIT)
    # A task that was given up goes before those that have never run.
    after = fleet.wait_until("more tasks start", lambda now: now.launched > resumed.launched + 10_000, 120)
    lost = after.repeated + after.discarded + expiries(cluster)
    yield Row("Tasks discarded or run twice, and expiries", str(lost), target="none", is_met=not lost)
    yield Row("The new JobTracker's peak memory", size(pretend.peak_bytes(cluster.jobtracker)))


def run(bench: Bench) -> Iterator[Row]:
    with pretend.cluster(bench, TRACKERS, [f"--slots={SLOTS}", *TASKS]) as (cluster, fleet):
        fleet.submit(f"--jobs={JOBS}", f"--maps={MAPS}", "--speculate")
        yield from steady(bench, cluster, fleet)
        yield from restart(cluster, fleet)
