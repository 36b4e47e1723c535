"""Word count, sort and join on two TaskTrackers of one slot each, shuffling over TLS."""

from collections.abc import Iterator
from dataclasses import replace

from harness import mrs, peers
from harness.jobs import standard_jobs
from harness.measure import Contest
from harness.report import Row, duration, speedup
from harness.workspace import Bench

TARGET = 5


def prepare(bench: Bench) -> None:
    standard_jobs(bench)
    peers.Jvm(bench)


def race(jvm: peers.Jvm, contest: Contest) -> dict[str, float]:
    """The times of those that finish. Only the fastest counts, so one that falls behind it is stopped."""
    times: dict[str, float] = {}
    for name in jvm.NAMES:
        try:
            times[name] = contest.once(jvm.side(name, limit=min(times.values(), default=None)))
        except peers.TooSlow:
            continue
    return times


def run(bench: Bench) -> Iterator[Row]:
    jvm = peers.Jvm(bench)
    for job in standard_jobs(bench):
        contest = Contest(bench, job)
        with mrs.cluster(bench, trackers=2, slots=1) as cluster:
            ours = contest.median(cluster.side())
        duckdb = contest.median(peers.duckdb(bench))
        times = race(jvm, contest)
        fastest = min(times, key=times.__getitem__)
        yield speedup(job.name, ours, fastest, times[fastest], TARGET)
        others = [name for name in jvm.NAMES if name != fastest]
        yield Row("", "", ", ".join(f"{n} {duration(times[n]) if n in times else 'slower'}" for n in others))
        yield replace(speedup("", ours, "DuckDB", duckdb, 1), ours="")
    yield Row("Versions", "", jvm.versions())
