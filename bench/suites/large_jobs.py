"""A job of a million maps, 10,000 queued jobs, and shipping an executable, on trackers that only pretend."""

import json
import random
import shlex
from collections.abc import Callable, Generator, Iterator

from harness import mrs, pretend
from harness.process import BenchError, output_of, seconds_of, start
from harness.report import Row, duration, size
from harness.workspace import Bench

# Maps and reduces. The second has ten times the first's sum, and a hundred times its product.
SHAPES = (100_000, 100), (1_000_000, 1000)
TRACKERS, RACK, BLOCK = 10_000, 40, 1 << 20
OTHER_QUEUE = "--queue=other"
# Sizes that follow the sum grow tenfold, and a little with longer numbers.
GROWTH_LIMIT = 11
QUEUED_JOBS = 10_000
EXECUTABLE_BYTES = 10_000_000
# Without peers, every one of them is sent the whole file.
LONE_TRACKERS = 1000
GATE_LIMIT = 0.05


def prepare(bench: Bench) -> None:
    """Needs no input."""


def close_gate_until(case: str, cluster: mrs.Cluster, is_over: Callable[[int], bool], *which: str) -> Row:
    """Times the whole `mrs gate close` process, again and again. `is_over` is told how often so far."""
    times: list[float] = []
    while not (times and is_over(len(times))):
        times.append(seconds_of(cluster.command("gate", "close", *which)))
        output_of(cluster.command("gate", "open", *which))
    slowest, typical = max(times), sorted(times)[len(times) // 2]
    cells = duration(slowest), "", f"median {duration(typical)} of {len(times)}", duration(GATE_LIMIT)
    return Row(f"{case}: slowest `gate close`", *cells, slowest <= GATE_LIMIT)


def located_input(bench: Bench, maps: int) -> list[str]:
    """Makes a sparse file with three replicas of each block. Returns the JobTracker's options for it."""
    names = "sparse", "blocks", "topology", "config.toml"
    file, blocks, topology, config = (bench.scratch / name for name in names)
    hosts, rng = [f"pretend-{number}" for number in range(TRACKERS)], random.Random(bench.seed)
    with file.open("wb") as sparse, blocks.open("w") as lines:
        sparse.truncate(maps * BLOCK)
        for offset in range(0, maps * BLOCK, BLOCK):
            block = {"path": str(file), "offset": offset, "length": BLOCK, "hosts": rng.sample(hosts, 3)}
            print(json.dumps(block), file=lines)
    topology.write_text("".join(f"{host} /rack{at // RACK}\n" for at, host in enumerate(hosts)))
    config.write_text("[queues.other]\n")
    return [f"--conf={config}", f"--topology={topology}", f"--block-map=cat {shlex.quote(str(blocks))} #"]


def one_job(bench: Bench, maps: int, reduces: int) -> Generator[Row, None, tuple[int, int]]:
    """Returns the JobTracker's peak memory, and all the bytes that it sent."""
    case = f"{maps:,} maps and {reduces:,} reduces"
    tasks = ["--slots=2", "--task-time=1s", "--spread=50"]
    shape = [f"--maps={maps}", f"--reduces={reduces}", "--speculate"]
    shape += [f"--input={bench.scratch / 'sparse'}", f"--output={bench.scratch / str(maps)}"]
    with pretend.cluster(bench, TRACKERS, tasks, located_input(bench, maps)) as (cluster, fleet):
        with start(fleet.submission(*shape)) as submission:
            # Another queue's, since the job's own would refuse it.
            yield close_gate_until(
                f"{case}, while planned",
                cluster,
                lambda _: submission.process.poll() is not None,
                OTHER_QUEUE,
            )
            [job] = submission.finish().split()
        statuses = []

        def has_ended(_: int) -> bool:
            statuses.append(cluster.ask("job", "status", job))
            return statuses[-1]["state"] not in ("queued", "running")

        yield close_gate_until(case, cluster, has_ended)
        if (statuses[-1]["state"], statuses[-1]["maps"]["done"]) != ("succeeded", maps):
            raise BenchError(f"{job} has not run {maps} maps: {statuses[-1]}")
        seen, peak = fleet.fresh(), pretend.peak_bytes(cluster.jobtracker)
    sent = f"{seen.orders:,} orders of {size(seen.order_bytes)}, files of {size(seen.file_bytes)}"
    yield Row(f"{case}: peak memory, and all sent", size(peak), result=sent)
    return peak, seen.order_bytes + seen.file_bytes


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
    costs = []
    for maps, reduces in SHAPES:
        costs.append((yield from one_job(bench, maps * bench.megabytes // 1000, reduces)))
    for name, smaller, larger in zip(("memory", "bytes sent"), *costs, strict=True):
        cells = f"{larger / smaller:.1f} times", "", "", f"at most {GROWTH_LIMIT}"
        yield Row(f"Growth of {name}", *cells, larger <= GROWTH_LIMIT * smaller)
    yield from queued(bench)
    yield from shipping(bench, TRACKERS, has_peers=True)
    yield from shipping(bench, LONE_TRACKERS, has_peers=False)
