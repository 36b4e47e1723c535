"""Word count and sort from and to HDFS."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast
from xml.etree import ElementTree

from harness import mrs, peers
from harness.jobs import Job, Side, standard_jobs
from harness.measure import Contest
from harness.process import BenchError, output_of
from harness.report import Row, speedup
from harness.workspace import SOURCES, Bench

TARGET = 5
SERVERS = SOURCES.parent / "tests/servers"


def prepare(bench: Bench) -> None:
    standard_jobs(bench)
    peers.Jvm(bench)
    output_of([SERVERS / "run", "true"])


@contextmanager
def hdfs() -> Iterator[str]:
    """The tests' HDFS with Hadoop's default settings. Yields the URI of its active NameNode."""
    os.environ.pop("HADOOP_CONF_DIR", None)
    os.environ.pop("HADOOP_HOME", None)
    command = [SERVERS / "run", SERVERS / "hdfs/start"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        if not (folder := server.stdout.readline().strip()):
            raise BenchError("HDFS did not start; tests/servers/run tests/servers/hdfs/start shows why")
        settings = ElementTree.parse(Path(folder) / "core-site.xml")
        address = settings.findtext("*[name='dfs.namenode.rpc-address.test.nn0']/value")
        yield f"hdfs://{address}"


def on_hdfs(bench: Bench, side: Side, source: str, target: str) -> Side:
    """Runs `side` from `source` to `target`, then fetches its output, untimed, to be checked."""

    def run_and_fetch(job: Job, output: Path) -> float:
        # A side only puts its paths on a command line, and a real Path would drop a slash of the URI.
        seconds = side.run(Job(job.name, [cast(Path, source)]), cast(Path, target))
        output_of([bench.programs["mrs"], "fs", "mv", target, output])
        return seconds

    return Side(side.name, run_and_fetch)


def run(bench: Bench) -> Iterator[Row]:
    sides = mrs.embedded(bench), peers.Jvm(bench).side("Hadoop", limit=None)
    with hdfs() as root:
        source = f"{root}/input"
        ours, theirs = (on_hdfs(bench, side, source, f"{root}/output") for side in sides)
        for job in standard_jobs(bench)[:2]:
            output_of([bench.programs["mrs"], "fs", "put", job.inputs[0], source])
            contest = Contest(bench, job)
            yield speedup(job.name, contest.median(ours), "Hadoop", contest.once(theirs), TARGET)
            output_of([bench.programs["mrs"], "fs", "rm", "-r", source])
