"""A JobTracker killed and restarted with 10,000 tasks unfinished."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from harness import mrs
from harness.measure import median
from harness.process import BenchError, seconds_of, start, wait_until
from harness.report import Row, duration
from harness.workspace import Bench

TRACKERS, SLOTS = 4, 64
UNFINISHED = 10_000
MAPS, EACH = 11_000, "150ms"
# By now every slot has finished a map and started another.
KILL_AFTER = 3 * TRACKERS * SLOTS
COST_LIMIT = 2


@dataclass
class Restart:
    job_seconds: float
    recovery_seconds: float
    repeated_maps: int


def prepare(bench: Bench) -> None:
    """Needs no input."""


def run_with_restart(cluster: mrs.Cluster) -> Restart:
    def maps_done() -> int:
        return int(max(cluster.ask("job", "list"), key=lambda job: job["id"])["maps"]["done"])

    submitted = time.perf_counter()
    with start(cluster.sleep_job(MAPS, EACH, speculate=False)) as client:
        wait_until("the job is under way", lambda: len(cluster.attempts()) >= KILL_AFTER)
        killed = time.perf_counter()
        cluster.jobtracker.kill()
        begun = len(cluster.attempts())
        cluster.start_jobtracker()
        if MAPS - begun < UNFINISHED:
            raise BenchError(f"the kill came too late, with {begun} maps begun")
        # Only a map that began after the kill can take the count this high.
        wait_until("maps finish again", lambda: maps_done() > begun)
        recovery = time.perf_counter() - killed
        client.finish()
    seconds = time.perf_counter() - submitted
    starts = Counter(attempt.map for attempt in cluster.attempts())
    if len(starts) != MAPS:
        raise BenchError(f"the job succeeded, but only {len(starts)} of {MAPS} maps ran")
    return Restart(seconds, recovery, starts.total() - MAPS)


def run(bench: Bench) -> Iterator[Row]:
    restarts: list[Restart] = []
    with mrs.cluster(bench, TRACKERS, SLOTS) as cluster:

        def restarted() -> float:
            restarts.append(run_with_restart(cluster))
            return restarts[-1].job_seconds

        calm = median(bench, "no restart", lambda: seconds_of(cluster.sleep_job(MAPS, EACH, speculate=False)))
        disturbed = median(bench, "restart", restarted)
    cost = disturbed - calm
    cells = duration(disturbed), f"no restart {duration(calm)}", f"costs {duration(cost)}"
    yield Row("Job time", *cells, f"under {COST_LIMIT} s", cost < COST_LIMIT)
    recovery = statistics.median(restart.recovery_seconds for restart in restarts[bench.warm_ups :])
    yield Row("From the kill until a map begun after it is counted as done", duration(recovery))
    repeated = sum(restart.repeated_maps for restart in restarts)
    yield Row("Maps that ran twice, in all runs", str(repeated), target="none", is_met=not repeated)
