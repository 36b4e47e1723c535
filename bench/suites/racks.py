"""Shared storage in two racks, on real processes."""

import json
import random
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import Any

from harness import mrs
from harness.report import Row
from harness.workspace import Bench

BLOCK, BLOCKS_IN_A_SPLIT = 2 << 20, 8
SERVERS = {"store1": "/rack1", "store2": "/rack1", "store3": "/rack2", "store4": "/rack2"}
TRACKERS = {"node1": "/rack1", "node2": "/rack1", "node3": "/rack2", "node4": "/rack2"}
LIMIT = 1.05


def prepare(bench: Bench) -> None:
    bench.table("text")


def run(bench: Bench) -> Iterator[Row]:
    text, rng = bench.table("text"), random.Random(bench.seed)
    servers = {
        (str(file), offset): rng.choice(sorted(SERVERS))
        for file in sorted(text.iterdir())
        for offset in range(0, file.stat().st_size, BLOCK)
    }
    lines = (
        json.dumps({"path": path, "offset": offset, "length": BLOCK, "hosts": [server]}) + "\n"
        for (path, offset), server in servers.items()
    )
    blocks, topology = bench.scratch / "blocks", bench.scratch / "topology"
    blocks.write_text("".join(lines))
    topology.write_text("".join(f"{host} {rack}\n" for host, rack in (SERVERS | TRACKERS).items()))

    def bytes_by_rack(split: dict[str, Any]) -> Counter[str]:
        held: Counter[str] = Counter()
        for part in split["parts"]:
            end = part["offset"] + part["length"]
            for offset in range(part["offset"], end, BLOCK):
                held[SERVERS[servers[part["path"], offset]]] += min(BLOCK, end - offset)
        return held

    options = [f"--topology={topology}", f"--block-map=cat {shlex.quote(str(blocks))} #"]
    with mrs.cluster(bench, trackers=0, slots=0, options=options) as cluster:
        for host in TRACKERS:
            cluster.add_tracker(host, slots=1)
        job = ["submit-job", str(bench.programs["bench-where"]), f"--input={text}"]
        job += [f"--output={bench.scratch / 'where'}", f"--split-size={BLOCK * BLOCKS_IN_A_SPLIT}"]
        splits = [bytes_by_rack(split) for split in cluster.ask(*job, "--dry-run")["splits"]]
        cluster.ask(*job)
    hosts = [part.read_text().split()[0] for part in sorted((bench.scratch / "where").glob("part-*"))]
    least = sum(held.total() - max(held.values()) for held in splits)
    crossed = sum(held.total() - held[TRACKERS[host]] for held, host in zip(splits, hosts, strict=True))
    cells = (
        f"{crossed >> 20} MiB",
        f"least possible {least >> 20} MiB",
        f"{crossed / least:.3f} times as many",
    )
    yield Row("Bytes read across racks", *cells, f"at most {LIMIT}", crossed <= LIMIT * least)
    yield Row("Maps on each tracker", ", ".join(f"{host} {hosts.count(host)}" for host in TRACKERS))
