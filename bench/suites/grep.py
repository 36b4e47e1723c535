"""The lines of the word count's text that match a pattern."""

from collections.abc import Iterator
from pathlib import Path

from harness import mrs
from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import seconds_of
from harness.report import Row, slowdown
from harness.workspace import Bench

LIMIT = 3
PATTERNS = {"A rare word": "zebr", "Alternatives": "(cat|dog|owl)[a-f]+s", "No literal": "[a-m]{4}[n-z]{7} "}


def prepare(bench: Bench) -> tuple[Path, Path]:
    return bench.table("text"), bench.conda("ripgrep") / "rg"


def contest(bench: Bench, case: str, pattern: str) -> Row:
    text, program = prepare(bench)

    def ripgrep(_: Job, output: Path) -> float:
        output.mkdir()
        line = '"$0" --no-config --no-filename "$1" "$2" >"$3"'
        return seconds_of(["sh", "-c", line, program, pattern, text, output / "part-0"])

    race = Contest(bench, Job("grep", [text]))
    ours = race.median(
        Side("mrs", lambda job, out: seconds_of([*mrs.submission(bench, job, out), "--", pattern]))
    )
    return slowdown(case, ours, "ripgrep", race.median(Side("ripgrep", ripgrep)), LIMIT)


def run(bench: Bench) -> Iterator[Row]:
    return (contest(bench, case, pattern) for case, pattern in PATTERNS.items())
