"""Word count of 100 lines, start-up included."""

from collections.abc import Iterator
from itertools import islice

from harness import mrs, peers
from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import seconds_of
from harness.report import Row, duration, speedup
from harness.workspace import Bench

LIMIT = 0.025


def prepare(bench: Bench) -> None:
    bench.table("text")


def run(bench: Bench) -> Iterator[Row]:
    folder = bench.scratch / "100-lines"
    folder.mkdir(exist_ok=True)
    with (bench.table("text") / "part-0").open("rb") as text:
        (folder / "part-0").write_bytes(b"".join(islice(text, 100)))
    contest = Contest(bench, Job("wordcount", [folder]))
    duckdb = peers.duckdb_program(bench)
    python = Side("Python with DuckDB", lambda job, out: seconds_of([*duckdb, job.name, out, *job.inputs]))
    yield speedup("Embedded", contest.median(mrs.embedded(bench)), python.name, contest.median(python), 2)
    with mrs.cluster(bench, trackers=2, slots=1) as cluster:
        seconds = contest.median(cluster.side())
    yield Row("On a running cluster", duration(seconds), "", "", f"under {duration(LIMIT)}", seconds < LIMIT)
