"""Hadoop Streaming jobs."""

import ctypes
import os
import re
import resource
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.jobs import Job, Side
from harness.measure import Contest
from harness.process import BenchError, Command, output_of, seconds_of
from harness.report import Row, speedup
from harness.workspace import SOURCES, Bench

SERVERS = SOURCES.parent / "tests/servers"
CORES = len(os.sched_getaffinity(0))
HADOOP_TARGET = 5
OWN_SHARE_TARGET = 0.15
PR_SET_CHILD_SUBREAPER = 36

CAT = ["-mapper", "cat", "-reducer", "cat"]
SECONDARY_SORT = [
    "-Dstream.num.map.output.key.fields=2",
    "-Dmapreduce.partition.keypartitioner.options=-k1,1",
    "-Dmapreduce.partition.keycomparator.options=-k1,1 -k2,2nr",
    "-Dmapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator",
    *["-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"],
    *CAT,
]
# Every core, and the buffers and splits that Hadoop has in the other suites.
HADOOP_TUNING = [
    f"-Dmapreduce.local.map.tasks.maximum={CORES}",
    f"-Dmapreduce.local.reduce.tasks.maximum={CORES}",
    "-Dmapreduce.task.io.sort.mb=400",
    f"-Dio.file.buffer.size={1 << 17}",
    f"-Dmapreduce.input.fileinputformat.split.minsize={1 << 27}",
]


def hadoop_folder(bench: Bench) -> Path:
    installer = SERVERS / "install-hadoop_streaming"
    sources = [SERVERS / "hadoop_streaming" / name for name in ("pom.xml", "StreamingJobs.java")]
    return bench.cached("hadoop-streaming", sources, lambda folder: output_of([installer, folder]))


def prepare(bench: Bench) -> None:
    hadoop_folder(bench)
    bench.conda("parallel")
    for name in ("records", "orders", "text"):
        bench.table(name)


def arguments(options: list[str], job: Job, output: Path) -> list[str]:
    return [*options, "-numReduceTasks", str(CORES), "-input", str(job.inputs[0]), "-output", str(output)]


def on_mrs(bench: Bench, options: list[str]) -> Side:
    mrs: Command = [bench.programs["mrs"], "streaming"]
    return Side("mrs", lambda job, output: seconds_of([*mrs, *arguments(options, job, output)]))


def on_hadoop(bench: Bench, options: list[str]) -> Side:
    def run_job(job: Job, output: Path) -> float:
        file, folder = bench.scratch / "arguments", hadoop_folder(bench)
        file.write_text("\0".join(arguments([*HADOOP_TUNING, *options], job, output)))
        java = ["java", "-Xmx8g", "-XX:+UseParallelGC", f"-Djava.io.tmpdir={bench.scratch}"]
        printed = output_of([*java, "-cp", f"{folder}/classes:{folder}/jars/*", "StreamingJobs", file])
        _, code, seconds = printed.splitlines()[-1].split()
        if code != "0":
            raise BenchError(f"Hadoop Streaming ended with status {code}")
        return float(seconds)

    return Side("Hadoop", run_job)


def in_shell(name: str, pipeline: Callable[[list[str]], str]) -> Side:
    """`pipeline` makes a shell's command of the input's quoted files."""

    def run_job(job: Job, output: Path) -> float:
        output.mkdir()
        line = pipeline([shlex.quote(str(file)) for file in sorted(job.inputs[0].iterdir())])
        return seconds_of(["bash", "-o", "pipefail", "-c", f"{line} > {shlex.quote(str(output / 'part-0'))}"])

    return Side(name, run_job)


def processor_seconds(work: Callable[[], object]) -> float:
    """Of every process that `work` starts, also those that their parents do not wait for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    work()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    prctl(PR_SET_CHILD_SUBREAPER, 0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def word_count(bench: Bench) -> Iterator[Row]:
    # With it, Python writes each line by itself, and is three times as slow.
    os.environ.pop("PYTHONUNBUFFERED", None)
    scripts = [SOURCES / f"peers/streaming/{role}.py" for role in ("mapper", "reducer")]
    mapper, reducer = (shlex.join([sys.executable, str(script)]) for script in scripts)
    times, totals = bench.scratch / "times", []
    # Bash's `times` gives what the script used.
    timed = [f'bash -c "{script} && times >> {shlex.quote(str(times))}"' for script in (mapper, reducer)]
    mrs = on_mrs(bench, ["-mapper", timed[0], "-reducer", timed[1]])

    def run_job(job: Job, output: Path) -> float:
        seconds = []
        totals.append(processor_seconds(lambda: seconds.append(mrs.run(job, output))))
        return seconds[0]

    def pipeline(files: list[str]) -> str:
        programs = shlex.quote(str(bench.conda("parallel")))
        sources = " ".join(f"-a {file}" for file in files)
        parallel = f"PATH={programs}:$PATH parallel --will-cite --pipepart --block 32m {sources}"
        return f"{parallel} {shlex.quote(mapper)} | LC_ALL=C sort -S 8g | {reducer}"

    contest = Contest(bench, Job("word count", [bench.table("text")]))
    ours = contest.once(Side("mrs", run_job))
    theirs = contest.once(in_shell("parallel", pipeline))
    yield speedup("Python word count", ours, "parallel and sort", theirs, 1)
    spans = re.findall(r"(\d+)m(.+?)s", times.read_text())
    of_scripts = sum(60 * int(minutes) + float(seconds) for minutes, seconds in spans)
    own = totals[0] - of_scripts
    cells = f"{own:.1f} s", f"The scripts {of_scripts:.1f} s", f"{own / totals[0]:.1%} of all"
    is_met = own < OWN_SHARE_TARGET * totals[0]
    yield Row("Its processor time", *cells, f"under {OWN_SHARE_TARGET:.0%}", is_met)


def run(bench: Bench) -> Iterator[Row]:
    contest = Contest(bench, Job("cat", [bench.table("records")]))
    ours = contest.median(on_mrs(bench, CAT))
    yield speedup("cat and cat", ours, "Hadoop", contest.once(on_hadoop(bench, CAT)), HADOOP_TARGET)
    sort = in_shell("sort", lambda files: f"LC_ALL=C sort {' '.join(files)}")
    yield speedup("cat and cat", ours, "sort", contest.median(sort), 1)

    contest = Contest(bench, Job("secondary sort", [bench.table("orders")]))
    ours = contest.median(on_mrs(bench, SECONDARY_SORT))
    theirs = contest.once(on_hadoop(bench, SECONDARY_SORT))
    yield speedup("Numeric secondary sort", ours, "Hadoop", theirs, HADOOP_TARGET)
    yield from word_count(bench)
