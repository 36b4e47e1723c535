"""50,000 empty maps on real workers."""

from collections.abc import Iterator

from harness import mrs, peers
from harness.jobs import Job
from harness.measure import median
from harness.process import seconds_of
from harness.report import Row, speedup
from harness.workspace import Bench

# As in peers/SparkJob.java.
TASKS = 50_000
TARGET = 5


def prepare(bench: Bench) -> None:
    peers.Jvm(bench)


def run(bench: Bench) -> Iterator[Row]:
    job = "submit-job", "sleep", "--", f"--maps={TASKS}"
    embedded = median(bench, "embedded", lambda: seconds_of([bench.programs["mrs"], *job]))
    with mrs.cluster(bench, trackers=2, slots=1) as cluster:
        on_cluster = median(bench, "on a cluster", lambda: seconds_of(cluster.command(*job)))
    spark = peers.Jvm(bench).side("Spark RDD", limit=None)
    theirs = spark.run(Job("tasks", []), bench.scratch / "unused")
    yield speedup("Embedded", embedded, spark.name, theirs, TARGET)
    yield speedup("On a cluster", on_cluster, spark.name, theirs, TARGET)
