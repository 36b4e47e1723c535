"""Tasks started and finished a second through gRPC, on trackers that only pretend."""

import time
from collections.abc import Iterator

from harness import pretend
from harness.measure import median
from harness.process import output_of
from harness.report import Row
from harness.workspace import Bench

MAPS, TARGET = 200_000, 20_000
# Trackers, and how many share a connection.
FLEETS = (400, 1), (40_000, 10)


def prepare(bench: Bench) -> None:
    """Needs no input."""


def rate(bench: Bench, trackers: int, sharing: int) -> float:
    with pretend.cluster(bench, trackers, ["--task-time=0s", f"--sharing={sharing}"]) as (cluster, fleet):

        def run_job() -> float:
            started = time.perf_counter()
            output_of(cluster.command("job", "wait", *fleet.submit(f"--maps={MAPS}")))
            return time.perf_counter() - started

        return MAPS / median(bench, f"{trackers} trackers", run_job)


def run(bench: Bench) -> Iterator[Row]:
    for trackers, sharing in FLEETS:
        ours = rate(bench, trackers, sharing)
        case = f"{trackers:,} trackers, {sharing} to a connection"
        yield Row(case, f"{ours:,.0f}", target=f"{TARGET:,}", is_met=ours >= TARGET)
