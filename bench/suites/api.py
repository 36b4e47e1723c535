"""The job API: typed records, a loop of jobs, and a key with a great many values."""

import json
import math
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from harness import mrs, peers
from harness.jobs import Job, Side
from harness.measure import Contest, median
from harness.process import BenchError, Command, output_of, seconds_of
from harness.report import Row, duration, slowdown, speedup
from harness.workspace import SOURCES, Bench

TYPED_LIMIT = 1.5
PAGERANK_TARGET = 5
PAGES_PER_MEGABYTE = 1000
VALUES_PER_MEGABYTE = 100_000
BUDGET_MIB = 256


def submission(bench: Bench, output: Path, *words: str | Path) -> Command:
    return [bench.programs["mrs"], "submit-job", bench.programs["bench-api"], "--output", output, *words]


def graph(bench: Bench) -> Path:
    pages, seed = str(bench.megabytes * PAGES_PER_MEGABYTE), str(bench.seed)
    folder = bench.cached(
        f"graph-{pages}-seed{seed}",
        [SOURCES / "programs/api.rs"],
        lambda folder: output_of(submission(bench, folder / "links", "--", "graph", pages, seed)),
    )
    return folder / "links"


def prepare(bench: Bench) -> None:
    bench.table("orders")
    graph(bench)
    peers.Jvm(bench)


def typed_and_raw(bench: Bench) -> Row:
    def side(name: str) -> Side:
        return Side(
            name, lambda job, out: seconds_of(submission(bench, out, "--input", *job.inputs, "--", name))
        )

    contest = Contest(bench, Job("totals", [bench.table("orders")]))
    typed, raw = contest.median(side("typed")), contest.median(side("raw"))
    return slowdown("Struct keys and serde values", typed, "raw bytes", raw, TYPED_LIMIT)


def pagerank(bench: Bench) -> Row:
    """Sums of floats differ in their last digits, so the outputs are compared as numbers."""
    job, output = Job("pagerank", [graph(bench)]), bench.scratch / "ranks"

    def timed(side: Side) -> float:
        shutil.rmtree(output, ignore_errors=True)
        return side.run(job, output)

    def ranks() -> dict[str, float]:
        rows = (line.split() for part in output.glob("part-*") for line in part.read_text().splitlines())
        return {page: float(rank) for page, rank in rows}

    ours, our_ranks = median(bench, "pagerank, mrs", lambda: timed(mrs.embedded(bench))), ranks()
    theirs, their_ranks = timed(peers.Jvm(bench).side("Spark RDD", limit=None)), ranks()
    if our_ranks.keys() != their_ranks.keys() or not all(
        math.isclose(rank, their_ranks[page], rel_tol=1e-6) for page, rank in our_ranks.items()
    ):
        raise BenchError("the ranks of mrs and Spark differ")
    return speedup(f"Ten PageRank rounds, {len(our_ranks)} pages", ours, "Spark RDD", theirs, PAGERANK_TARGET)


def hot_key(bench: Bench) -> Row:
    values, output = bench.megabytes * VALUES_PER_MEGABYTE, bench.scratch / "sum"
    command = submission(bench, output, "--json", f"--memory={BUDGET_MIB}m", "--", "hot-key", str(values))
    started = time.perf_counter()
    peak = max(json.loads(output_of(command))["counters"]["peak KiB"].values()) / 1024
    seconds = time.perf_counter() - started
    if int((output / "part-00000").read_text()) != values * (values - 1) // 2:
        raise BenchError("the sum of the hot key's values is wrong")
    cells = f"One key with {values} values", duration(seconds), "", f"a peak of {peak:.0f} MiB"
    return Row(*cells, f"at most {BUDGET_MIB} MiB", peak <= BUDGET_MIB)


def run(bench: Bench) -> Iterator[Row]:
    yield typed_and_raw(bench)
    yield pagerank(bench)
    yield hot_key(bench)
