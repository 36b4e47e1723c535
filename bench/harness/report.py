"""The report, in Markdown."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.process import output_of
from harness.workspace import SOURCES, Bench


@dataclass(frozen=True)
class Row:
    case: str
    ours: str
    against: str = ""
    result: str = ""
    target: str = ""
    is_met: bool | None = None


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if abs(seconds) < 1 else f"{seconds:.2f} s"


def size(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


def speedup(case: str, ours: float, peer: str, theirs: float, target: float | None = None) -> Row:
    """How many times the peer's speed we have. A target of 1 is to be faster."""
    cells = case, duration(ours), f"{peer} {duration(theirs)}", f"{theirs / ours:.2f}x"
    if target is None:
        return Row(*cells)
    return Row(*cells, "faster" if target == 1 else f"{target:g}x", theirs > target * ours)


def slowdown(case: str, ours: float, baseline: str, theirs: float, limit: float | None = None) -> Row:
    """How many times the baseline's time we take."""
    cells = case, duration(ours), f"{baseline} {duration(theirs)}", f"{ours / theirs:.2f} times as long"
    return Row(*cells) if limit is None else Row(*cells, f"at most {limit:g}", ours <= limit * theirs)


def table(heading: str, rows: Iterable[Row]) -> str:
    lines = [f"## {heading}", "", "| Case | mrs | Against | Result | Target |", "|---|---|---|---|---|"]
    for row in rows:
        verdict = {None: "", True: ": met", False: ": **missed**"}[row.is_met]
        lines.append(f"| {row.case} | {row.ours} | {row.against} | {row.result} | {row.target}{verdict} |")
    return "\n".join(lines) + "\n"


def conditions(bench: Bench) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    peers = ", ".join((SOURCES / "requirements.txt").read_text().split()).replace("==", " ")
    return (
        f"- Hardware: {len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB, Linux {platform.release()}\n"
        f"- Versions: {output_of([bench.programs['mrs'], '--version']).strip()}, {peers}, "
        f"Python {platform.python_version()}\n"
        f"- Inputs: {bench.megabytes} MB, seed {bench.seed}. The targets are set for 1000 MB\n"
        f"- Runs: {bench.warm_ups} to warm up, then the median of {bench.runs}\n"
    )
