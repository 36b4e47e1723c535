"""A switchover of a million files."""

from collections.abc import Iterator

from harness.report import Row
from harness.sites import switchover_rows, warehouses
from harness.workspace import Bench

FILES = 1_000_000


def prepare(bench: Bench) -> None:
    warehouses(bench, FILES)


def run(bench: Bench) -> Iterator[Row]:
    return switchover_rows(bench, FILES, None)
