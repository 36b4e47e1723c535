"""Word count of real prose: the GCIDE dictionary."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from harness import mrs, peers
from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import BenchError, seconds_of
from harness.report import Row, speedup
from harness.workspace import Bench

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
PIPELINE = """export LC_ALL=C; tr -s '[:space:]' '\\n' <"$1" | sort | uniq -c >"$2" """


def prepare(bench: Bench) -> Path:
    if not DICTIONARY.exists():
        raise BenchError(f"{DICTIONARY} is missing: install Debian's dict-gcide")

    def unpack(folder: Path) -> None:
        # Three of its bytes are not UTF-8, which DuckDB would refuse.
        (folder / "part-0").write_bytes(gzip.decompress(DICTIONARY.read_bytes()).decode("latin-1").encode())

    return bench.cached("dictionary", [DICTIONARY], unpack)


def coreutils(job: Job, output: Path) -> float:
    output.mkdir()
    counts = output / "counts"
    seconds = seconds_of(["bash", "-o", "pipefail", "-c", PIPELINE, "-", job.inputs[0] / "part-0", counts])
    # Untimed: into our format, less the empty word that leading white space makes.
    rows = map(bytes.split, counts.read_bytes().splitlines())
    (output / "part-0").write_bytes(b"".join(b"%s\t%s\n" % (row[1], row[0]) for row in rows if len(row) == 2))
    return seconds


def run(bench: Bench) -> Iterator[Row]:
    folder = prepare(bench)
    contest = Contest(bench, Job("wordcount", [folder]))
    pipeline = Side(r"`tr \| sort \| uniq -c`", coreutils)
    size = f"{(folder / 'part-0').stat().st_size / 1e6:.0f} MB"
    ours = contest.median(mrs.embedded(bench))
    yield speedup(size, ours, "DuckDB", contest.median(peers.duckdb(bench)), 1)
    yield speedup(size, ours, pipeline.name, contest.median(pipeline))
