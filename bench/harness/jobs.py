"""The jobs that every side runs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.workspace import Bench


@dataclass(frozen=True)
class Job:
    name: str
    inputs: list[Path]


@dataclass(frozen=True)
class Side:
    """mrs or a peer. `run` writes a job's output to a new folder, and returns its seconds."""

    name: str
    run: Callable[[Job, Path], float]


def standard_jobs(bench: Bench) -> list[Job]:
    tables = {"wordcount": ["text"], "sort": ["records"], "join": ["users", "orders"]}
    return [Job(job, [bench.table(name) for name in names]) for job, names in tables.items()]
