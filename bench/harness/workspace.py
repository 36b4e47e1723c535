"""One run of the benchmark: its options, its programs, and the cache of tools and inputs."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness.process import output_of

SOURCES = Path(__file__).resolve().parent.parent


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def build() -> dict[str, Path]:
    """Builds mrs and the benchmark's own programs, and returns each by name."""
    note("building")
    cargo = ["cargo", "build", "--release", "--workspace", "--message-format=json-render-diagnostics"]
    cargo += ["--manifest-path", str(SOURCES.parent / "Cargo.toml")]
    messages = map(json.loads, output_of(cargo).splitlines())
    return {each["target"]["name"]: Path(each["executable"]) for each in messages if each.get("executable")}


@dataclass
class Bench:
    programs: dict[str, Path]
    cache: Path
    scratch: Path
    megabytes: int
    seed: int
    warm_ups: int
    runs: int

    def cached(self, name: str, sources: list[Path], fill: Callable[[Path], object]) -> Path:
        """A folder that `fill` makes once for each version of `sources`."""
        version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:8]
        folder, whole = self.cache / f"{name}-{version}", self.cache / f"{name}-{version}.whole"
        if not (whole.exists() and folder.exists()):
            note(f"making {folder}")
            whole.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            whole.touch()
        return folder

    @cached_property
    def python(self) -> Path:
        """An interpreter with the packages of requirements.txt."""
        requirements = SOURCES / "requirements.txt"

        def install(folder: Path) -> None:
            output_of([sys.executable, "-m", "venv", folder])
            output_of([folder / "bin/pip", "install", "-r", requirements])

        return self.cached("peers", [requirements], install) / "bin/python"

    def conda(self, *packages: str) -> Path:
        """The folder that has the programs of these packages from conda-forge."""

        def install(folder: Path) -> None:
            output_of(["micromamba", "create", "-y", "-p", folder / "env", "-c", "conda-forge", *packages])

        return self.cached("-".join(packages), [], install) / "env/bin"

    def table(self, name: str, scale: int = 1) -> Path:
        """The folder of one of generate.py's tables, at `scale` times the usual size."""
        script, size, seed = SOURCES / "generate.py", str(self.megabytes * scale), str(self.seed)
        return self.cached(
            f"{name}-{size}mb-seed{seed}",
            [script],
            lambda folder: output_of([self.python, script, name, size, seed, folder]),
        )
