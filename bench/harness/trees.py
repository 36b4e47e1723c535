"""Trees of random bytes to copy."""

import random
from pathlib import Path

from harness.workspace import Bench

FILES_PER_FOLDER = 500


def small_files(bench: Bench, count: int) -> Path:
    """Of 4 KiB each."""
    root, source = bench.scratch / "tree", random.Random(bench.seed)
    for number in range(count):
        folder = root / str(number // FILES_PER_FOLDER)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file-{number}").write_bytes(source.randbytes(4096))
    return root


def large_file(bench: Bench, megabytes: int) -> Path:
    root, source = bench.scratch / "tree", random.Random(bench.seed)
    root.mkdir()
    block = source.randbytes(2_000_000)
    with (root / "file").open("wb") as file:
        for start in source.choices(range(1_000_000), k=megabytes):
            file.write(block[start : start + 1_000_000])
    return root
