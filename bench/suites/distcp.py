"""Copying between plain paths."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import trees
from harness.measure import median
from harness.process import Command, output_of, seconds_of
from harness.report import Row, speedup
from harness.workspace import Bench

TARGETS = {"rclone": 2, "rsync": 1}


def peers(bench: Bench) -> Path:
    return bench.conda(*TARGETS)


def prepare(bench: Bench) -> None:
    peers(bench)


def contest(bench: Bench, case: str, source: Path) -> Iterator[Row]:
    copies = bench.scratch / "copies"

    def copy(command: Command) -> float:
        shutil.rmtree(copies, ignore_errors=True)
        copies.mkdir()
        os.sync()
        return seconds_of([*command, f"{source}/", copies / "copy"]) + seconds_of(["sync"])

    sides: dict[str, Command] = {
        "mrs": [bench.programs["mrs"], "distcp"],
        "rclone": [peers(bench) / "rclone", "--config=", "copy"],
        "rsync": [peers(bench) / "rsync", "-a"],
    }
    seconds = {}
    for name, command in sides.items():
        seconds[name] = median(bench, f"{case}, {name}", partial(copy, command))
        output_of(["diff", "--recursive", "--brief", source, copies / "copy"])
    for folder in source, copies:
        shutil.rmtree(folder)
    for name, target in TARGETS.items():
        yield speedup(case, seconds["mrs"], name, seconds[name], target)


def run(bench: Bench) -> Iterator[Row]:
    files, megabytes = 50 * bench.megabytes, 2 * bench.megabytes
    yield from contest(bench, f"{files:,} files of 4 KiB", trees.small_files(bench, files))
    yield from contest(bench, f"One file of {megabytes} MB", trees.large_file(bench, megabytes))
