"""The command line."""

import argparse
import importlib
import os
import pkgutil
import signal
import tempfile
from pathlib import Path

import suites
from harness import report
from harness.process import BenchError
from harness.workspace import Bench, build, note

SUITES = {
    module.name: importlib.import_module(f"suites.{module.name}")
    for module in pkgutil.iter_modules(suites.__path__)
}


def heading(suite: str) -> str:
    return str(SUITES[suite].__doc__).splitlines()[0].rstrip(".")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Times mrs beside its peers, checks that their outputs agree, and prints Markdown.",
        epilog="suites:\n" + "\n".join(f"  {name:13}{heading(name)}" for name in SUITES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    parser.add_argument("--megabytes", type=int, default=1000, help="each job's input (default: 1000)")
    parser.add_argument("--seed", type=int, default=7, help="of the inputs (default: 7)")
    parser.add_argument("--warm-ups", type=int, default=1, help="runs that do not count (default: 1)")
    parser.add_argument("--runs", type=int, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--prepare", action="store_true", help="only build, install and make the inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(sorted(unknown))}; there are {', '.join(SUITES)}")
    if min(arguments.megabytes, arguments.runs) < 1 or min(arguments.seed, arguments.warm_ups) < 0:
        parser.error("--megabytes and --runs must be at least 1, --seed and --warm-ups at least 0")
    return arguments


def run(arguments: argparse.Namespace, cache: Path, scratch: Path) -> None:
    bench = Bench(
        build(), cache, scratch, arguments.megabytes, arguments.seed, arguments.warm_ups, arguments.runs
    )
    os.environ.pop("MRS_CLUSTER", None)
    # Every side spills to the same disk.
    os.environ["TMPDIR"] = str(scratch)
    os.chdir(scratch)
    names = arguments.suites or list(SUITES)
    for name in names:
        SUITES[name].prepare(bench)
    if not arguments.prepare:
        print(report.conditions(bench), flush=True)
        for name in names:
            print(report.table(heading(name), SUITES[name].run(bench)), flush=True)


def main() -> int:
    arguments = parse_arguments()
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mrs-bench"
    cache = Path(os.environ.get("MRS_BENCH_CACHE") or default).resolve()
    cache.mkdir(parents=True, exist_ok=True)
    # Unwind as for Ctrl-C, so that no cluster is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=cache) as scratch:
            run(arguments, cache, Path(scratch))
    except BenchError as error:
        note(f"error: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
