"""Sort of ten times the input with `--memory 256m`."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from harness import mrs
from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import BenchError, start
from harness.report import Row, slowdown
from harness.workspace import Bench

BUDGET_MIB = 256
SCALE = 10
SLOWDOWN_LIMIT = 15


def prepare(bench: Bench) -> None:
    bench.table("records")
    bench.table("records", SCALE)


def worker_peaks(parent: int) -> Iterator[float]:
    """The most that each live worker has had resident, in MiB. The kernel keeps the mark between looks."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has just ended.
            if b"\0run-built-in\0" in (process / "cmdline").read_bytes():
                status = (process / "status").read_text()
                if found := re.search(rf"PPid:\s+{parent}\n.*VmHWM:\s+(\d+)", status, re.DOTALL):
                    yield int(found[1]) / 1024


def sort(bench: Bench, scale: int) -> tuple[float, float]:
    """The seconds, and the highest peak of any worker in any run."""
    peaks: list[float] = []

    def watched(job: Job, output: Path) -> float:
        started = time.perf_counter()
        command = [*mrs.submission(bench, job, output), f"--memory={BUDGET_MIB}m"]
        with ThreadPoolExecutor() as pool, start(command) as child:
            ending = pool.submit(child.finish)
            while not wait([ending], timeout=0.1).done:
                peaks.extend(worker_peaks(child.process.pid))
            ending.result()
            return time.perf_counter() - started

    seconds = Contest(bench, Job("sort", [bench.table("records", scale)])).median(Side("mrs", watched))
    if not peaks:
        raise BenchError("the sort ended before a worker was seen: raise --megabytes")
    return seconds, max(peaks)


def run(bench: Bench) -> Iterator[Row]:
    (small, small_peak), (large, large_peak) = sort(bench, 1), sort(bench, SCALE)
    small_size, large_size = (f"{bench.megabytes * scale / 1000:g} GB" for scale in (1, SCALE))
    yield slowdown(f"Time for {large_size}", large, f"{small_size} in", small, SLOWDOWN_LIMIT)
    peak = max(small_peak, large_peak)
    target = f"at most {BUDGET_MIB} MiB"
    yield Row("Highest peak of a worker", f"{peak:.0f} MiB", target=target, is_met=peak <= BUDGET_MIB)
