"""Running jobs on DuckDB, Spark and Hadoop.

Each program in peers/ takes JOB OUTPUT INPUT..., prints a line once it has started up, and then the
seconds that the job took.
"""

import select
import shlex
from pathlib import Path

from harness.jobs import Job, Side
from harness.process import Command, output_of, start
from harness.workspace import SOURCES, Bench


class TooSlow(Exception):
    """A peer was stopped at its time limit."""


def _self_timed(name: str, program: Command, limit: float | None = None) -> Side:
    def run(job: Job, output: Path) -> float:
        with start([*program, job.name, output, *job.inputs]) as child:
            child.stdout.readline()
            if not select.select([child.stdout], [], [], limit)[0]:
                raise TooSlow
            return float(child.finish())

    return Side(name, run)


def duckdb_program(bench: Bench) -> Command:
    return [bench.python, SOURCES / "peers/duckdb_job.py"]


def duckdb(bench: Bench, memory: str = "") -> Side:
    return _self_timed("DuckDB", ["env", f"DUCKDB_MEMORY={memory}", *duckdb_program(bench)])


class Jvm:
    """Spark, and the Hadoop that comes with it."""

    NAMES = ("Spark SQL", "Spark RDD", "Hadoop")
    HEAP = "8g"

    def __init__(self, bench: Bench) -> None:
        self._scratch = bench.scratch
        self._spark = next(bench.python.parent.parent.glob("lib/*/site-packages/pyspark"))
        self._libraries = self._spark / "jars/*"
        sources = sorted((SOURCES / "peers").glob("*.java"))

        def compile_jobs(folder: Path) -> None:
            output_of(["javac", "-proc:none", "-cp", self._libraries, "-d", folder / "classes", *sources])
            output_of(["jar", "--create", "--file", folder / "jobs.jar", "-C", folder / "classes", "."])

        self._jar = bench.cached("jar", [*sources, SOURCES / "requirements.txt"], compile_jobs) / "jobs.jar"

    def versions(self) -> str:
        hadoop = next(self._spark.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
        return f"Hadoop {hadoop}, {output_of(['java', '--version']).splitlines()[0]}"

    def side(self, name: str, limit: float | None) -> Side:
        options = ["-XX:+UseParallelGC", f"-Djava.io.tmpdir={self._scratch}"]
        if name == "Hadoop":
            options += [f"-Xmx{self.HEAP}", "-Dlog4j2.level=off", "-cp", f"{self._jar}:{self._libraries}"]
            return _self_timed(name, ["java", *options, "HadoopJob"], limit)
        submit = ["env", f"SPARK_HOME={self._spark}", "SPARK_LOCAL_IP=127.0.0.1"]
        submit += [f"{self._spark}/bin/spark-submit", "--driver-memory", self.HEAP]
        submit += ["--driver-java-options", shlex.join(options), "--class", "SparkJob", str(self._jar)]
        return _self_timed(name, [*submit, name.removeprefix("Spark ").lower()], limit)
