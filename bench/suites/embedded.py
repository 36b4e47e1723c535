"""Word count, sort and join on the embedded cluster."""

from collections.abc import Iterator

from harness import mrs, peers
from harness.jobs import standard_jobs
from harness.measure import Contest
from harness.report import Row, speedup
from harness.workspace import Bench

TARGETS = {"wordcount": 3, "sort": 2, "join": 2}


def prepare(bench: Bench) -> None:
    standard_jobs(bench)


def run(bench: Bench) -> Iterator[Row]:
    for job in standard_jobs(bench):
        contest = Contest(bench, job)
        ours = contest.median(mrs.embedded(bench))
        yield speedup(job.name, ours, "DuckDB", contest.median(peers.duckdb(bench)), TARGETS[job.name])
