"""Writes one seeded table of an awkward shape: generate_shapes.py TABLE MEGABYTES SEED FOLDER.

A table named KEYS-words has lines of 12 keys, and one named KEYS-rows has a key, a tab and a value that
follows from the key. KEYS is one of:

distinct    14 random letters
handful     one of five words
hot         one word nine times in ten, and otherwise as distinct
urls        one of 5 million addresses of 90 bytes, which share their first 70
ascending   numbers that count up
descending  numbers that count down

large-rows has values of 1 MB, and scattered-words is generate.py's text in 100 files for each megabyte.
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from generate import PARTS, text

Bytes = np.typing.NDArray[np.uint8]

KEYS_AT_ONCE = 120_000
FILES_PER_MEGABYTE = 100
SITE = b"https://www.example.org/catalogue/department/household/kitchen/items/"


def letters(random: Generator, rows: int, width: int) -> Bytes:
    return random.integers(ord("a"), ord("z"), (rows, width), np.uint8, endpoint=True)


def digits(numbers: np.typing.NDArray[np.int64], width: int) -> Bytes:
    return (numbers[:, None] // 10 ** np.arange(width)[::-1] % 10 + ord("0")).astype(np.uint8)


def repeated(constant: bytes) -> Bytes:
    return np.tile(np.frombuffer(constant, np.uint8), (KEYS_AT_ONCE, 1))


def keys(kind: str, random: Generator) -> Iterator[Bytes]:
    """A key in each row."""
    few = letters(random, 5, 14)
    for first in itertools.count(0, KEYS_AT_ONCE):
        rising = np.arange(first, first + KEYS_AT_ONCE)
        match kind:
            case "distinct":
                yield letters(random, KEYS_AT_ONCE, 14)
            case "handful":
                yield few[random.integers(0, len(few), KEYS_AT_ONCE)]
            case "hot":
                is_hot = random.random((KEYS_AT_ONCE, 1)) < 0.9
                yield np.where(is_hot, few[0], letters(random, KEYS_AT_ONCE, 14))
            case "urls":
                page = digits(random.integers(0, 5 * 10**6, KEYS_AT_ONCE), 7)
                yield np.hstack([repeated(SITE + b"0"), page, repeated(b"/details.html")])
            case _:
                yield digits({"ascending": rising, "descending": 10**11 - rising}[kind], 12)


def chunks(table: str, random: Generator) -> Iterator[bytes]:
    kind, form = table.split("-")
    while kind == "large":
        yield b"%s\t%s\n" % (letters(random, 1, 14).tobytes(), letters(random, 1, 10**6).tobytes())
    for some in keys(kind, random):
        if form == "rows":
            yield np.hstack([some, repeated(b"\t"), some[:, -12:], repeated(b"." * 60 + b"\n")]).tobytes()
        else:
            spaced = np.hstack([some, repeated(b" ")])
            spaced[11::12, -1] = ord("\n")
            yield spaced.tobytes()


def main(table: str, megabytes: str, seed: str, folder: str) -> None:
    size, random = int(megabytes) * 10**6, np.random.default_rng([int(seed), *table.encode()])
    parts, source = PARTS, chunks(table, random)
    if table == "scattered-words":
        parts = int(megabytes) * FILES_PER_MEGABYTE
        source = (line for chunk in text(random) for line in chunk.splitlines(keepends=True))
    for part in range(parts):
        with Path(folder, f"part-{part}").open("wb") as file:
            written = 0
            while written * parts < size:
                written += file.write(next(source))


if __name__ == "__main__":
    main(*sys.argv[1:])
