"""Copying from HDFS to HDFS."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import trees
from harness.measure import median
from harness.process import Command, output_of, seconds_of
from harness.report import Row, speedup
from harness.workspace import SOURCES, Bench
from suites.hdfs import SERVERS, hdfs

TARGET = 3
# As many files at once as mrs has on two cores. Its client would otherwise look for the end every 5 s.
SETTINGS = ["mapreduce.local.map.tasks.maximum=16", "mapreduce.client.completion.pollinterval=50"]
SETTINGS += ["mapreduce.client.progressmonitor.pollinterval=50"]


def jars(bench: Bench) -> Path:
    pom = SOURCES / "peers/distcp-pom.xml"

    def install(folder: Path) -> None:
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        folders = [f"-D{kind}Directory={folder}" for kind in ("output", "markers")]
        output_of(["mvn", "--batch-mode", "--quiet", "--file", pom, goal, *folders])

    return bench.cached("distcp", [pom], install)


def prepare(bench: Bench) -> None:
    jars(bench)
    output_of([SERVERS / "run", "true"])


def contest(bench: Bench, root: str, case: str, tree: Path) -> Row:
    mrs, source, copies = bench.programs["mrs"], f"{root}/source", f"{root}/copies"
    output_of([mrs, "distcp", tree, source])
    java = ["java", "-XX:+UseParallelGC", "-cp", f"{jars(bench)}/*", "org.apache.hadoop.tools.DistCp"]
    settings = [*SETTINGS, f"hadoop.tmp.dir={bench.scratch}"]
    hadoop = [*java, *(f"-D{setting}" for setting in settings), "-pbugpt", "-m", "16", "-bandwidth", "100000"]

    def copy(command: Command) -> float:
        output_of([mrs, "fs", "mkdir", copies])
        output_of([mrs, "fs", "rm", "-r", copies])
        return seconds_of([*command, source, f"{copies}/copy"])

    def measure(name: str, command: Command) -> float:
        seconds = median(bench, f"{case}, {name}", partial(copy, command))
        output_of([mrs, "verify", tree, f"{copies}/copy"])
        return seconds

    ours, theirs = measure("mrs", [mrs, "distcp"]), measure("Hadoop", hadoop)
    shutil.rmtree(tree)
    output_of([mrs, "fs", "rm", "-r", source, copies])
    return speedup(case, ours, "Hadoop", theirs, TARGET)


def run(bench: Bench) -> Iterator[Row]:
    files, megabytes = 2 * bench.megabytes, bench.megabytes
    with hdfs() as root:
        yield contest(bench, root, f"{files:,} files of 4 KiB", trees.small_files(bench, files))
        yield contest(bench, root, f"One file of {megabytes} MB", trees.large_file(bench, megabytes))
