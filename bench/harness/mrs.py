"""Running jobs on mrs, embedded or on a cluster of real processes."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harness.jobs import Job, Side
from harness.process import Command, output_of, seconds_of, start, wait_until
from harness.workspace import Bench


def submission(bench: Bench, job: Job, output: Path) -> Command:
    inputs = [f"--input={folder}" for folder in job.inputs]
    return [bench.programs["mrs"], "submit-job", job.name, *inputs, "--output", output]


def embedded(bench: Bench, *options: str) -> Side:
    return Side("mrs", lambda job, output: seconds_of([*submission(bench, job, output), *options]))


class Attempt(NamedTuple):
    map: str
    host: str


class Cluster:
    """A JobTracker and its TaskTrackers on loopback."""

    def __init__(self, bench: Bench, stack: ExitStack, options: Command) -> None:
        self._bench, self._stack, self._mrs = bench, stack, bench.programs["mrs"]
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=bench.scratch)))
        self._state = self._folder / "state"
        self.admin_file = self._state / "cluster.toml"
        self._admin = f"--cluster={self.admin_file}"
        self._trace, self._options = self._folder / "trace", options
        self.tracker_file = self._state / "tracker.toml"
        self.start_jobtracker()
        wait_until("the JobTracker listens", self.admin_file.exists)

    def start_jobtracker(self) -> None:
        command: Command = [self._mrs, "jobtracker", "--state", self._state, *self._options]
        self.jobtracker = self._stack.enter_context(start(command))

    def add_tracker(self, host: str, slots: int) -> None:
        options = [f"--host={host}", f"--slots={slots}", f"--work={self._folder / host}"]
        options.append(f"--cluster={self.tracker_file}")
        self._stack.enter_context(start([self._mrs, "tasktracker", *options]))
        wait_until(f"{host} registers", lambda: any(t["host"] == host for t in self.ask("tracker", "list")))

    def command(self, *words: str | Path) -> Command:
        return [self._mrs, self._admin, *words]

    def ask(self, *words: str) -> Any:  # noqa: ANN401
        return json.loads(output_of(self.command("--json", *words)))

    def side(self) -> Side:
        return Side(
            "mrs on a cluster",
            lambda job, output: seconds_of([*submission(self._bench, job, output), self._admin]),
        )

    def sleep_job(self, maps: int, each: str, speculate: bool) -> Command:
        """The command that submits programs/sleep.rs. Starts a new trace."""
        self._trace.write_text("")
        setting = f"mapreduce.map.speculative={str(speculate).lower()}"
        job = self._bench.programs["bench-sleep"]
        return [self._mrs, self._admin, "submit-job", job, "-D", setting, "--", str(maps), each, self._trace]

    def attempts(self) -> list[Attempt]:
        """Those that the latest sleep job has started so far."""
        return [Attempt(*line.split()) for line in self._trace.read_text().split("\n")[:-1]]


@contextmanager
def cluster(bench: Bench, trackers: int, slots: int, options: Command = ()) -> Iterator[Cluster]:
    with ExitStack() as stack:
        running = Cluster(bench, stack, options)
        for number in range(trackers):
            running.add_tracker(f"tracker-{number}", slots)
        yield running
