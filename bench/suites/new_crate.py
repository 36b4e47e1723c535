"""The first release build of a new job crate."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from harness.process import output_of, seconds_of
from harness.report import Row, duration
from harness.workspace import SOURCES, Bench

LIMIT = 60
MAIN = "mod wordcount;\n\nfn main() -> std::process::ExitCode {\n    wordcount::program().run()\n}\n"


def prepare(bench: Bench) -> Path:
    """Makes the crate and downloads its dependencies. Returns its manifest."""
    crate = bench.scratch / "new-job"
    manifest = crate / "Cargo.toml"
    if not crate.exists():
        output_of(["cargo", "new", "--vcs=none", crate])
        output_of(["cargo", "add", "--manifest-path", manifest, "--path", SOURCES.parent / "mr-api"])
        shutil.copy(SOURCES.parent / "examples/src/wordcount.rs", crate / "src")
        (crate / "src/main.rs").write_text(MAIN)
        output_of(["cargo", "fetch", "--manifest-path", manifest])
    return manifest


def run(bench: Bench) -> Iterator[Row]:
    manifest = prepare(bench)
    # A target folder of its own and no compiler cache, so that nothing is built already.
    cargo = ["env", "RUSTC_WRAPPER=", f"CARGO_TARGET_DIR={manifest.parent / 'target'}", "cargo"]
    seconds = seconds_of([*cargo, "build", "--release", "--manifest-path", manifest])
    yield Row(
        "Word count, default features", duration(seconds), target=f"under {LIMIT} s", is_met=seconds < LIMIT
    )
