"""Inputs of awkward shapes."""

import os
import shutil
from collections.abc import Iterator

from harness import mrs, peers
from harness.jobs import Job
from harness.measure import Contest
from harness.process import output_of
from harness.report import Row, speedup
from harness.workspace import SOURCES, Bench

# With the job and its tables. A table is made when its turn comes, since together they are large.
CASES = {
    "All keys distinct": ("wordcount", "distinct-words"),
    "A handful of keys": ("wordcount", "handful-words"),
    "One hot key": ("wordcount", "hot-words"),
    "URLs": ("wordcount", "urls-words"),
    "Small files": ("wordcount", "scattered-words"),
    "A handful of keys, sorted": ("sort", "handful-rows"),
    "One hot key, sorted": ("sort", "hot-rows"),
    "URLs, sorted": ("sort", "urls-rows"),
    "Sorted input": ("sort", "ascending-rows"),
    "Reversed input": ("sort", "descending-rows"),
    "Values of 1 MB": ("sort", "large-rows"),
}


def prepare(bench: Bench) -> None:
    output_of([bench.python, "--version"])


def run(bench: Bench) -> Iterator[Row]:
    folder = bench.scratch / "shape"
    wanted = os.environ.get("MRS_BENCH_SHAPES", "").split()
    for case, (job, table) in CASES.items():
        if wanted and table not in wanted:
            continue
        folder.mkdir()
        size, seed = str(bench.megabytes), str(bench.seed)
        output_of([bench.python, SOURCES / "generate_shapes.py", table, size, seed, folder])
        contest = Contest(bench, Job(job, [folder]))
        ours = contest.median(mrs.embedded(bench))
        yield speedup(case, ours, "DuckDB", contest.median(peers.duckdb(bench)), 1)
        shutil.rmtree(folder)
