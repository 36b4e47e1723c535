"""A JobTracker killed and restarted with 10,000 tasks running, on trackers that only pretend."""

import time
from collections.abc import Iterator

from harness import mrs, pretend
from harness.measure import median
from harness.process import start
from harness.report import Row, duration
from harness.workspace import Bench

TRACKERS, SLOTS, TASK_TIME = 100, 100, "1s"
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
    options = f"--slots={SLOTS}", f"--task-time={TASK_TIME}", "--sharing=1"
    with pretend.cluster(bench, TRACKERS, options) as (cluster, fleet):
        calm = median(bench, "no restart", lambda: run_job(cluster, restart=False))
        disturbed = median(bench, "restart", lambda: run_job(cluster, restart=True))
        repeated = fleet.fresh().repeated
    cost = disturbed - calm
    cells = duration(disturbed), f"no restart {duration(calm)}", f"costs {duration(cost)}"
    yield Row("Job time", *cells, f"under {COST_LIMIT} s", cost < COST_LIMIT)
    yield Row("Maps that ran twice, in all runs", str(repeated), target="none", is_met=not repeated)
