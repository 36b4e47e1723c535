"""Sort of ten times the input: within 1 GB of memory, and in a great many tasks."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness import mrs, peers
from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import seconds_of
from harness.report import Row, slowdown, speedup
from harness.workspace import Bench

SCALE = 10
# Each worker's. The rest of the gigabyte is for the JobTracker and the TaskTracker.
TASK_MEMORY = f"{800 // len(os.sched_getaffinity(0))}m"
MAPS, REDUCERS = 2000, 500


def prepare(bench: Bench) -> Path:
    return bench.table("records", SCALE)


def coreutils(job: Job, output: Path) -> float:
    output.mkdir()
    sort = ["env", "LC_ALL=C", "sort", "--buffer-size=1000000000b", f"--output={output}/part-0"]
    return seconds_of([*sort, *job.inputs[0].iterdir()])


def run(bench: Bench) -> Iterator[Row]:
    contest = Contest(bench, Job("sort", [prepare(bench)]))
    split_size = bench.megabytes * SCALE * 10**6 // MAPS
    usual = contest.median(mrs.embedded(bench, f"--memory={TASK_MEMORY}"))
    many = mrs.embedded(
        bench, f"--memory={TASK_MEMORY}", f"--split-size={split_size}", f"--reducers={REDUCERS}"
    )
    yield slowdown(f"{MAPS} maps by {REDUCERS} reducers", contest.median(many), "default counts", usual, 1.5)
    yield speedup("Within 1 GB", usual, "DuckDB", contest.median(peers.duckdb(bench, memory="1GB")), 2)
    yield speedup("Within 1 GB", usual, "GNU sort", contest.once(Side("GNU sort", coreutils)), 3)
