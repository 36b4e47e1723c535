"""A cluster and its replica, over warehouses of many files."""

import itertools
import json
import shutil
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import mrs
from harness.process import BenchError, Command, output_of, start, wait_until
from harness.report import Row, duration
from harness.workspace import Bench

FILES_IN_FOLDER, FOLDERS_IN_TABLE = 100, 100
SLOTS = 2
# Where jobs write. It is emptied after each use, so that the warehouses can be kept.
OUTPUTS = "out"


def warehouses(bench: Bench, files: int) -> Path:
    """A folder with the warehouse `a`, and `b`, which DistCp has made a copy of it."""

    def fill(folder: Path) -> None:
        for number in range(files // FILES_IN_FOLDER):
            day = folder / f"a/table{number // FOLDERS_IN_TABLE}/day{number % FOLDERS_IN_TABLE}"
            day.mkdir(parents=True)
            for part in range(FILES_IN_FOLDER):
                (day / f"part-{part:05}").write_text(f"{number} {part}\n")
        output_of([bench.programs["mrs"], "distcp", folder / "a", folder / "b"])

    return bench.cached(f"warehouses-{files}", [], fill)


@dataclass
class Site:
    cluster: mrs.Cluster
    outputs: Path


@dataclass
class Sites:
    old: Site
    new: Site

    def command(self, *words: str) -> Command:
        ends = f"--from={self.old.cluster.admin_file}", f"--to={self.new.cluster.admin_file}"
        return self.new.cluster.command("--json", *words, *ends)

    @contextmanager
    def replicating(self) -> Iterator[None]:
        output_of(self.command("replicate", "--once"))
        with start(self.command("replicate")) as replicator:
            replicator.stdout.readline()
            yield


@contextmanager
def sites(bench: Bench, files: int) -> Iterator[Sites]:
    a, b = (warehouses(bench, files) / name for name in "ab")
    for warehouse in a, b:
        shutil.rmtree(warehouse / OUTPUTS, ignore_errors=True)
    with (
        mrs.cluster(bench, 1, SLOTS, ["--warehouse", a]) as old,
        mrs.cluster(bench, 1, SLOTS, ["--warehouse", b, "--replica-of", old.admin_file]) as new,
    ):
        yield Sites(Site(old, a / OUTPUTS), Site(new, b / OUTPUTS))


def switch_under_load(pair: Sites, name: str) -> tuple[float, float]:
    """The time from drained to open, and the longest that a client's job took."""
    is_over, seconds = threading.Event(), list[float]()

    def submit_all_the_time() -> None:
        job = "submit-job", "wordcount", "--wait-for-gate", "--input=warehouse:///table0/day0/part-00000"
        for number in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
            began = time.perf_counter()
            output_of(pair.old.cluster.command(*job, f"--output=warehouse:///{OUTPUTS}/{name}/{number}"))
            seconds.append(time.perf_counter() - began)

    with pair.replicating(), ThreadPoolExecutor() as pool:
        client = pool.submit(submit_all_the_time)
        try:
            switched = json.loads(output_of(pair.command("switchover")))
            so_far = len(seconds)
            wait_until("jobs run at the new site", lambda: len(seconds) > so_far + 2 or client.done())
        finally:
            is_over.set()
        client.result()
    commits = output_of(pair.new.cluster.command("audit", "tail", "--after=0")).count(f"/{OUTPUTS}/{name}/")
    before, after = (len(list((site.outputs / name).glob("*/_SUCCESS"))) for site in (pair.old, pair.new))
    if not before + commits == after == len(seconds):
        raise BenchError(f"{len(seconds)} jobs made {before} + {commits} commits and {after} outputs")
    return switched["drained_to_open_seconds"], max(seconds)


def switchover_rows(bench: Bench, files: int, limit: float | None) -> Iterator[Row]:
    switches = []
    with sites(bench, files) as pair:
        for run in range(bench.warm_ups + bench.runs):
            switches.append(switch_under_load(pair, f"run{run}"))
            pair.old, pair.new = pair.new, pair.old
    downtime, longest = map(statistics.median, zip(*switches[bench.warm_ups :], strict=True))
    case = f"Drained to open, {files:,} files"
    if limit is None:
        yield Row(case, duration(downtime))
    else:
        yield Row(case, duration(downtime), target=f"under {limit} s", is_met=downtime < limit)
    yield Row(f"The client's longest job, with its wait, {files:,} files", duration(longest))
