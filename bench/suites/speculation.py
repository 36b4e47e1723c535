"""One of four TaskTrackers runs tasks 10 times slower."""

from collections.abc import Iterator
from functools import partial

from harness import mrs
from harness.measure import median
from harness.process import BenchError, seconds_of
from harness.report import Row, slowdown
from harness.workspace import Bench

MAPS, EACH = 12, "500ms"
SLOWDOWN_LIMIT = 1.5
# The name by which programs/sleep.rs knows it.
SLOW_HOST = "slow"


def prepare(bench: Bench) -> None:
    """Needs no input."""


def with_straggler(cluster: mrs.Cluster, speculate: bool) -> float:
    seconds = seconds_of(cluster.sleep_job(MAPS, EACH, speculate))
    if all(attempt.host != SLOW_HOST for attempt in cluster.attempts()):
        raise BenchError("the slow tracker got no task, so the run shows nothing")
    return seconds


def run(bench: Bench) -> Iterator[Row]:
    with mrs.cluster(bench, trackers=3, slots=1) as cluster:
        good = median(bench, "three good", lambda: seconds_of(cluster.sleep_job(MAPS, EACH, speculate=True)))
        cluster.add_tracker(SLOW_HOST, slots=1)
        for case, speculate, limit in (
            ("Speculation on", True, SLOWDOWN_LIMIT),
            ("Speculation off", False, None),
        ):
            seconds = median(bench, case, partial(with_straggler, cluster, speculate))
            yield slowdown(case, seconds, "the three good ones", good, limit)
