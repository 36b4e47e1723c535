"""The web UI's pages, with 40,000 trackers and with a job of 100,000 tasks, on trackers that only pretend."""

import statistics
import time
from collections.abc import Iterator
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from harness import mrs, pretend
from harness.process import BenchError, output_of, start
from harness.report import Row, duration
from harness.workspace import Bench

TRACKERS, SLOTS, RACK_SIZE = 40_000, 10, 40
SMALL_JOBS = 1000
MAPS, REDUCES = 100_000, 1000
ROUNDS = 20
# The JobTracker reuses its count of the trackers for a second, so each round's first page counts anew.
PAUSE = 1.05
# For the heartbeats that the launches held up.
SETTLE = 3
LIMIT = 0.2

# By label, an address and text that must be found there.
Pages = dict[str, tuple[str, str]]


def prepare(bench: Bench) -> None:
    """Needs no input."""


class Browser:
    def __init__(self, link: str) -> None:
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        with self._opener.open(link) as first_page:
            self._folder = first_page.url.removesuffix("cluster")

    def fetch(self, page: str, wanted: str) -> tuple[float, int]:
        """The seconds until the last byte, and the bytes."""
        started = time.perf_counter()
        with self._opener.open(self._folder + page) as answer:
            text = answer.read()
        seconds = time.perf_counter() - started
        if wanted.encode() not in text:
            raise BenchError(f"the page {page} lacks {wanted!r}")
        return seconds, len(text)


def time_pages(case: str, cluster: mrs.Cluster, pages: Pages) -> Iterator[Row]:
    with start(cluster.command("ui")) as ui:
        browser, rounds = Browser(ui.stdout.readline().strip()), []
        for _ in range(ROUNDS):
            time.sleep(PAUSE)
            rounds.append([browser.fetch(*page) for page in pages.values()])
    for label, fetches in zip(pages, zip(*rounds, strict=True), strict=True):
        times = [seconds for seconds, _ in fetches]
        typical = f"median {duration(statistics.median(times))}, {fetches[-1][1] / 1000:.0f} kB"
        cells = duration(max(times)), "", typical, duration(LIMIT)
        yield Row(f"{case}: {label}, slowest of {ROUNDS}", *cells, max(times) <= LIMIT)


def job_pages(job: str) -> Pages:
    return {
        "job": (f"job?id={job}", "<title>attempt_"),
        "longest attempts": (f"attempts?id={job}&show=longest", ">attempt_"),
    }


def busy_cluster(bench: Bench) -> Iterator[Row]:
    """One job has all its maps running, and small ones fill the other slots."""
    topology = bench.scratch / "topology"
    topology.write_text("".join(f"pretend-{at} /dc1/rack{at // RACK_SIZE}\n" for at in range(TRACKERS)))
    load = [f"--slots={SLOTS}", "--task-time=1h"]
    with pretend.cluster(bench, TRACKERS, load, ["--topology", topology]) as (cluster, fleet):
        [job] = fleet.submit(f"--maps={MAPS}")
        fleet.submit(f"--jobs={SMALL_JOBS}", f"--maps={(TRACKERS * SLOTS - MAPS) // SMALL_JOBS}")
        fleet.wait_until("every slot is busy", lambda now: now.launched >= TRACKERS * SLOTS)
        pages = {
            "cluster": ("cluster", f"in {TRACKERS // RACK_SIZE:,} racks"),
            "tracker search": ("trackers?q=pretend-399", "111 trackers"),
            "job search": ("jobs?q=load&page=3", f"of {SMALL_JOBS + 1:,}"),
        }
        time.sleep(SETTLE)
        first = fleet.fresh()
        time.sleep(ROUNDS * PAUSE)
        unwatched = fleet.fresh()
        yield from time_pages(f"{TRACKERS:,} busy trackers", cluster, pages | job_pages(job))
        watched = fleet.fresh()
    for label, share in ("99% of heartbeats", 0.99), ("All heartbeats", 1):
        baseline = f"with no UI {duration(unwatched.answer_seconds(first, share))}"
        yield Row(
            f"{label} meanwhile answered in", duration(watched.answer_seconds(unwatched, share)), baseline
        )


def finished_job(bench: Bench) -> Iterator[Row]:
    load = ["--slots=2", "--task-time=500ms", "--spread=50"]
    with pretend.cluster(bench, TRACKERS // 4, load) as (cluster, fleet):
        [job] = fleet.submit(f"--maps={MAPS}", f"--reduces={REDUCES}")
        output_of(cluster.command("job", "wait", job))
        yield from time_pages(f"{MAPS:,} finished maps", cluster, job_pages(job))


def run(bench: Bench) -> Iterator[Row]:
    yield from busy_cluster(bench)
    yield from finished_job(bench)
