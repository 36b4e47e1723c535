"""Replication's lag while jobs commit 500 files a second."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

from harness.process import BenchError, output_of, start
from harness.report import Row, duration
from harness.sites import OUTPUTS, sites, warehouses
from harness.workspace import Bench

FILES = 100_000
# As in programs/files.rs.
FILES_IN_JOB = 50
JOBS, PERIOD = 300, 0.1
PATIENCE, LIMIT = 120, 2


def prepare(bench: Bench) -> None:
    warehouses(bench, FILES)


def run(bench: Bench) -> Iterator[Row]:
    committed: dict[int, float] = {}
    arrived: dict[int, float] = {}
    with sites(bench, FILES) as pair, pair.replicating(), ExitStack() as stack:
        submit = pair.old.cluster.command("submit-job", bench.programs["bench-files"])
        began, submitted = time.perf_counter(), 0
        while len(arrived) < JOBS:
            now = time.perf_counter()
            if now > began + PATIENCE:
                raise BenchError(f"{len(committed)} of {JOBS} jobs committed, and {len(arrived)} arrived")
            if submitted < JOBS and now >= began + submitted * PERIOD:
                stack.enter_context(start([*submit, f"--output=warehouse:///{OUTPUTS}/{submitted}"]))
                submitted += 1
            for seen, site, expected in (
                (committed, pair.old, range(submitted)),
                (arrived, pair.new, committed),
            ):
                for job in set(expected) - seen.keys():
                    if (site.outputs / f"{job}/_SUCCESS").exists():
                        seen[job] = time.perf_counter()
            time.sleep(0.01)
        output_of(["diff", "-r", pair.old.outputs, pair.new.outputs])
    rate = (JOBS - 1) * FILES_IN_JOB / (max(committed.values()) - min(committed.values()))
    lags = [arrived[job] - committed[job] for job in committed]
    worst = statistics.quantiles(lags, n=100, method="inclusive")[98]
    yield Row("Files committed a second", f"{rate:.0f}")
    yield Row("Lag, median", duration(statistics.median(lags)))
    yield Row("Lag, 99th percentile", duration(worst), target=f"under {LIMIT} s", is_met=worst < LIMIT)
