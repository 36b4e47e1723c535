"""Child processes, none of which outlives the block that started it."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]


class BenchError(Exception):
    """A measurement could not be made, or an answer was wrong."""


@dataclass
class Child:
    command: Command
    process: subprocess.Popen[str]
    stdout: IO[str]
    log: IO[str]

    def finish(self) -> str:
        """Waits for success, and returns what is left of standard output."""
        printed = self.stdout.read()
        if status := self.process.wait():
            command = shlex.join(map(str, self.command))
            raise BenchError(f"{command} ended with status {status}:\n{self.logged()[-4000:]}")
        return printed

    def logged(self) -> str:
        """Its standard error so far. Leaves alone the file's position, which the child shares."""
        file = self.log.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@contextmanager
def start(command: Command) -> Iterator[Child]:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                process_group=0,
            )
        except FileNotFoundError as error:
            raise BenchError(f"{command[0]} is not installed") from error
        assert process.stdout
        child = Child(command, process, process.stdout, log)
        with process:
            try:
                yield child
            finally:
                child.kill()


def output_of(command: Command) -> str:
    with start(command) as child:
        return child.finish()


def seconds_of(command: Command) -> float:
    """From starting the process to its exit."""
    started = time.perf_counter()
    output_of(command)
    return time.perf_counter() - started


def wait_until(what: str, has_happened: Callable[[], bool], patience: float = 60) -> None:
    deadline = time.monotonic() + patience
    while not has_happened():
        if time.monotonic() > deadline:
            raise BenchError(f"waited {patience} s in vain until {what}")
        time.sleep(0.01)
