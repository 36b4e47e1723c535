"""A JobTracker killed and restarted with 10,000 tasks running, on trackers that only pretend."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import mrs
from harness.measure import median
from harness.process import start, wait_until
from harness.report import Row, duration
from harness.workspace import Bench

TRACKERS, SLOTS, TASK_MILLISECONDS = 100, 100, 1000
MAPS = 3 * TRACKERS * SLOTS
# Just before the first wave ends, when an absent JobTracker costs most.
KILL_AFTER = 0.95
COST_LIMIT = 2


def prepare(bench: Bench) -> None:
    """Needs no input."""


def run_job(cluster: mrs.Cluster, restart: bool) -> float:
    submitted = time.perf_counter()
    command = cluster.command(
        "submit-job", "sleep", "-Dmapreduce.map.speculative=false", "--", f"--maps={MAPS}"
    )
    with start(command) as client:
        if restart:
            time.sleep(KILL_AFTER)
            cluster.jobtracker.kill()
            cluster.start_jobtracker()
        client.finish()
    return time.perf_counter() - submitted


def run(bench: Bench) -> Iterator[Row]:
    with mrs.cluster(bench, trackers=0, slots=0) as cluster, ThreadPoolExecutor() as threads:
        sizes = map(str, (TRACKERS, SLOTS, TASK_MILLISECONDS))
        with start([bench.programs["bench-pretend"], cluster.tracker_file, *sizes]) as trackers:
            launches = threads.submit(trackers.stdout.readlines)
            wait_until("the trackers register", lambda: len(cluster.ask("tracker", "list")) == TRACKERS)
            calm = median(bench, "no restart", lambda: run_job(cluster, restart=False))
            disturbed = median(bench, "restart", lambda: run_job(cluster, restart=True))
            trackers.kill()
            tasks = [attempt.rsplit("_", 1)[0] for attempt in launches.result()]
    cost, repeated = disturbed - calm, len(tasks) - len(set(tasks))
    cells = duration(disturbed), f"no restart {duration(calm)}", f"costs {duration(cost)}"
    yield Row("Job time", *cells, f"under {COST_LIMIT} s", cost < COST_LIMIT)
    yield Row("Maps that ran twice, in all runs", str(repeated), target="none", is_met=not repeated)
