"""The method: how a side is timed, and how its answer is checked."""

import json
import os
import shutil
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.jobs import Job, Side
from harness.process import BenchError, output_of
from harness.workspace import Bench, note


@dataclass(frozen=True)
class Digest:
    """Equal for the same lines in any order."""

    lines: int
    hash: int


def digest(bench: Bench, folder: Path, must_be_sorted: bool = False) -> Digest:
    summary = json.loads(output_of([bench.programs["bench-digest"], folder]))
    if not summary["lines"]:
        raise BenchError(f"{folder} has no lines")
    if must_be_sorted and not summary["is_sorted"]:
        raise BenchError(f"{folder} is not in order")
    return Digest(summary["lines"], summary["hash"])


def median(bench: Bench, label: str, run: Callable[[], float]) -> float:
    times = [run() for _ in range(bench.warm_ups + bench.runs)]
    note(f"{label}: " + " ".join(f"{seconds:.3f}" for seconds in times))
    return statistics.median(times[bench.warm_ups :])


class Contest:
    """Times sides on one job. Each side's last output must agree with all the others'."""

    def __init__(self, bench: Bench, job: Job) -> None:
        self.bench, self.job = bench, job
        # Reading the inputs also brings them into the page cache.
        inputs = [digest(bench, folder) for folder in job.inputs]
        self.answers = {"the input": inputs[0]} if job.name == "sort" else {}

    def median(self, side: Side) -> float:
        seconds = median(self.bench, f"{self.job.name}, {side.name}", lambda: self._run(side))
        self._check(side)
        return seconds

    def once(self, side: Side) -> float:
        seconds = self._run(side)
        note(f"{self.job.name}, {side.name}: {seconds:.3f}")
        self._check(side)
        return seconds

    @property
    def _output(self) -> Path:
        return self.bench.scratch / "output"

    def _run(self, side: Side) -> float:
        shutil.rmtree(self._output, ignore_errors=True)
        os.sync()
        return side.run(self.job, self._output)

    def _check(self, side: Side) -> None:
        self.answers[side.name] = digest(self.bench, self._output, must_be_sorted=self.job.name == "sort")
        shutil.rmtree(self._output)
        if len(set(self.answers.values())) > 1:
            raise BenchError(f"the outputs of {self.job.name} differ: {self.answers}")
