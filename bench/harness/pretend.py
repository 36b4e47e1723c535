"""A real JobTracker under the load of programs/load, whose trackers only pretend to run tasks."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from harness import mrs
from harness.process import BenchError, Child, Command, output_of, start, wait_until
from harness.workspace import Bench

# Some heartbeats are always on their way.
ANSWERED_SHARE = 0.9


@dataclass(frozen=True)
class Figures:
    """As in programs/load/figures.rs."""

    at: float
    connected: int
    running: int
    broken_streams: int
    launched: int
    repeated: int
    succeeded: int
    discarded: int
    orders: int
    order_bytes: int
    files_from_peers: int
    files_from_jobtracker: int
    file_bytes: int
    heartbeats: int
    answered: dict[str, int]

    def answer_seconds(self, since: "Figures", share: float) -> float:
        """The time within which this share of the heartbeats since then were answered."""
        limits = sorted(self.answered, key=int)
        totals = list(accumulate(self.answered[limit] - since.answered.get(limit, 0) for limit in limits))
        if not totals or totals[-1] < ANSWERED_SHARE * (self.heartbeats - since.heartbeats):
            raise BenchError("many heartbeats were never answered")
        enough = (limit for limit, total in zip(limits, totals, strict=True) if total >= share * totals[-1])
        return int(next(enough, 0)) / 1000


class Fleet:
    def __init__(self, bench: Bench, cluster: mrs.Cluster, trackers: Child) -> None:
        self._submit: Command = [bench.programs["bench-load"], "jobs", cluster.admin_file]
        self._trackers, self._latest = trackers, (0.0, "")
        self.reader = threading.Thread(target=self._read)
        self.reader.start()

    def _read(self) -> None:
        for line in self._trackers.stdout:
            self._latest = time.perf_counter(), line

    def fresh(self) -> Figures:
        """The next figures that the trackers print."""
        asked = time.perf_counter()
        wait_until("the trackers print their figures", lambda: self._latest[0] > asked)
        at, line = self._latest
        return Figures(at, **json.loads(line))

    def wait_until(self, what: str, has_happened: Callable[[Figures], bool], patience: float = 60) -> Figures:
        wait_until(what, lambda: has_happened(self.fresh()), patience)
        return self.fresh()

    def submission(self, *options: str) -> Command:
        return [*self._submit, *options]

    def submit(self, *options: str) -> list[str]:
        """Returns the jobs' ids."""
        return output_of(self.submission(*options)).split()


def peak_bytes(child: Child) -> int:
    status = Path(f"/proc/{child.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) * 1024


def processor_seconds(child: Child) -> float:
    user, system = Path(f"/proc/{child.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def cluster(
    bench: Bench, trackers: int, options: Command, jobtracker_options: Command = ()
) -> Iterator[tuple[mrs.Cluster, Fleet]]:
    with mrs.cluster(bench, trackers=0, slots=0, options=jobtracker_options) as running:
        command: Command = [bench.programs["bench-load"], "trackers", running.tracker_file]
        with start([*command, f"--trackers={trackers}", *options]) as child:
            fleet = Fleet(bench, running, child)
            try:
                fleet.wait_until("the trackers connect", lambda now: now.connected == trackers)
                yield running, fleet
            finally:
                child.kill()
                fleet.reader.join()
