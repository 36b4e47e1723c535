"""Grouping CSV, JSON Lines and gzipped text."""

from collections.abc import Iterator
from pathlib import Path

from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import Command, output_of, seconds_of
from harness.report import Row, speedup
from harness.workspace import SOURCES, Bench

PEER = SOURCES / "peers/duckdb_sales.py"
CASES = {"csv": "CSV", "jsonl": "JSON Lines", "gzip": "Gzipped text"}


def sales(bench: Bench, kind: str) -> Path:
    size, seed = str(bench.megabytes), str(bench.seed)
    return bench.cached(
        f"sales-{kind}-{size}mb-seed{seed}",
        [PEER],
        lambda folder: output_of([bench.python, PEER, kind, folder, size, seed]),
    )


def prepare(bench: Bench) -> list[Job]:
    return [Job(kind, [sales(bench, kind)]) for kind in CASES]


def run(bench: Bench) -> Iterator[Row]:
    def on_mrs(job: Job, output: Path) -> float:
        submit: Command = [bench.programs["mrs"], "submit-job", bench.programs["bench-group"]]
        return seconds_of([*submit, "--input", job.inputs[0], "--output", output, "--", job.name])

    def on_duckdb(job: Job, output: Path) -> float:
        return float(output_of([bench.python, PEER, job.name, output, *job.inputs]).split()[-1])

    for job in prepare(bench):
        contest = Contest(bench, job)
        ours, theirs = contest.median(Side("mrs", on_mrs)), contest.median(Side("DuckDB", on_duckdb))
        yield speedup(CASES[job.name], ours, "DuckDB", theirs, target=1)
