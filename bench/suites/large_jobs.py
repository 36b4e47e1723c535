"""A job of a million maps, 10,000 queued jobs, and shipping an executable, on trackers that only pretend."""

import random
from collections.abc import Callable, Iterator

from harness import mrs, pretend
from harness.process import BenchError, output_of, seconds_of
from harness.report import Row, duration, size
from harness.workspace import Bench

# Maps and reduces. The second has ten times the first's sum, and a hundred times its product.
SHAPES = (100_000, 100), (1_000_000, 1000)
TRACKERS = 10_000
QUEUED_JOBS = 10_000
EXECUTABLE_BYTES = 10_000_000
# Without peers, every one of them is sent the whole file.
LONE_TRACKERS = 1000
GATE_LIMIT = 0.05


def prepare(bench: Bench) -> None:
    """Needs no input."""


def close_gate_until(case: str, cluster: mrs.Cluster, is_over: Callable[[int], bool]) -> Row:
    """Times the whole `mrs gate close` process, again and again. `is_over` is told how often so far."""
    times: list[float] = []
    while not (times and is_over(len(times))):
        times.append(seconds_of(cluster.command("gate", "close")))
        output_of(cluster.command("gate", "open"))
    slowest, typical = max(times), sorted(times)[len(times) // 2]
    cells = duration(slowest), "", f"median {duration(typical)} of {len(times)}", duration(GATE_LIMIT)
    return Row(f"{case}: slowest `gate close`", *cells, slowest <= GATE_LIMIT)


def one_job(bench: Bench, maps: int, reduces: int) -> Iterator[Row]:
    case = f"{maps:,} maps and {reduces:,} reduces"
    with pretend.cluster(bench, TRACKERS, ["--slots=2", "--task-time=1s", "--spread=50"]) as (cluster, fleet):
        [job] = fleet.submit(f"--maps={maps}", f"--reduces={reduces}")
        states = []

        def has_ended(_: int) -> bool:
            states.append(cluster.ask("job", "status", job)["state"])
            return states[-1] not in ("queued", "running")

        yield close_gate_until(case, cluster, has_ended)
        if states[-1] != "succeeded":
            raise BenchError(f"{job} has {states[-1]}")
        seen, peak = fleet.fresh(), pretend.peak_bytes(cluster.jobtracker)
    sent = f"{seen.orders:,} orders of {size(seen.order_bytes)}, files of {size(seen.file_bytes)}"
    yield Row(f"{case}: peak memory, and all sent", size(peak), result=sent)


def queued(bench: Bench) -> Iterator[Row]:
    case = f"{QUEUED_JOBS:,} jobs of 100 maps"
    with pretend.cluster(bench, 100, ["--task-time=1s", "--spread=50"]) as (cluster, fleet):
        submitting = seconds_of(fleet.submission(f"--jobs={QUEUED_JOBS}", "--maps=100", "--reduces=10"))
        yield close_gate_until(case, cluster, lambda closings: closings == 100)
        peak = pretend.peak_bytes(cluster.jobtracker)
    yield Row(f"{case}: peak memory", size(peak), result=f"submitted in {duration(submitting)}")


def shipping(bench: Bench, trackers: int, has_peers: bool) -> Iterator[Row]:
    case = f"{size(EXECUTABLE_BYTES)} to {trackers:,} trackers" + ("" if has_peers else " without peers")
    executable = bench.scratch / "executable"
    executable.write_bytes(random.Random(bench.seed).randbytes(EXECUTABLE_BYTES))
    options = ["--slots=1", "--task-time=1h", *([] if has_peers else ["--no-peers"])]
    with pretend.cluster(bench, trackers, options) as (_, fleet):
        first = fleet.fresh()
        fleet.submit(f"--maps={trackers}", f"--executable={executable}")
        last = fleet.wait_until(
            "all have the file", lambda now: now.files_from_peers + now.files_from_jobtracker == trackers, 300
        )
    slowest = duration(last.answer_seconds(first, 1))
    sent = f"{size(last.file_bytes)} sent in {duration(last.at - first.at)}"
    yield Row(f"{case}: slowest heartbeat", slowest, result=sent)


def run(bench: Bench) -> Iterator[Row]:
    for maps, reduces in SHAPES:
        yield from one_job(bench, maps * bench.megabytes // 1000, reduces)
    yield from queued(bench)
    yield from shipping(bench, TRACKERS, has_peers=True)
    yield from shipping(bench, LONE_TRACKERS, has_peers=False)
