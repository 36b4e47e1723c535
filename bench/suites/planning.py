"""Planning a job over 1,000,000 local files."""

import time
from collections.abc import Iterator
from pathlib import Path

from harness import mrs
from harness.measure import median
from harness.process import output_of, seconds_of, start
from harness.report import Row, duration, slowdown
from harness.workspace import Bench

FOLDERS = FILES_IN_EACH = 1000


def tree(bench: Bench) -> Path:
    def fill(root: Path) -> None:
        for number in range(FOLDERS):
            folder = root / f"day={number:04}"
            folder.mkdir()
            for part in range(FILES_IN_EACH):
                (folder / f"part-{part:05}").touch()

    return bench.cached("million-files", [], fill)


def prepare(bench: Bench) -> None:
    tree(bench)


def run(bench: Bench) -> Iterator[Row]:
    root = tree(bench)
    find = median(bench, "find", lambda: seconds_of(["find", root, "-printf", "%s"]))
    with mrs.cluster(bench, trackers=0, slots=0) as cluster:
        job = cluster.command(
            "submit-job", "wordcount", "--input", root, "--output", bench.scratch / "planned"
        )

        def submit() -> float:
            started = time.perf_counter()
            accepted = output_of([*job, "--detach"]).strip()
            seconds = time.perf_counter() - started
            cluster.ask("job", "kill", accepted)
            return seconds

        yield slowdown("Planned and journalled", median(bench, "submit", submit), "find", find, 2)
        dry_run = median(bench, "dry run", lambda: seconds_of([*job, "--dry-run", "--json"]))
        yield slowdown("Planned and printed as JSON", dry_run, "find", find, 2)

        # This call waits in the same queue as heartbeats do.
        ask = cluster.command("gate", "status")
        idle, slowest = median(bench, "idle", lambda: seconds_of(ask)), 0.0
        with start([*job, "--detach"]) as client:
            while client.process.poll() is None:
                slowest = max(slowest, seconds_of(ask))
            client.finish()
        yield Row("Slowest `mrs gate status` meanwhile", duration(slowest), f"idle {duration(idle)}")
