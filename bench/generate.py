"""Writes one seeded table: generate.py TABLE MEGABYTES SEED FOLDER.

text     lines of 12 words, drawn from 2 million by Zipf's law; common words are shorter
records  lines of 100 bytes: a random key of 10 bytes, a tab and 88 letters
users    id, name: a row for each 500 bytes of orders, shuffled
orders   a random user's id, an amount, padding
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

VOCABULARY = 2_000_000
LONGEST_WORD = 20
ROWS_AT_ONCE = 10_000
PARTS = 4


def text(random: Generator) -> Iterator[bytes]:
    rank = np.arange(VOCABULARY) + 1
    length = random.normal(2 + np.log2(rank) / 2.6, 1.5).astype(int).clip(1, LONGEST_WORD)
    spelling = random.integers(ord("a"), ord("z"), (VOCABULARY, LONGEST_WORD + 1), np.uint8, endpoint=True)
    spelling[np.arange(LONGEST_WORD + 1) >= length[:, None]] = 0
    popularity = (rank**-1.05).cumsum()
    while True:
        lines = spelling[popularity.searchsorted(random.uniform(0, popularity[-1], (ROWS_AT_ONCE, 12)))]
        lines[:, :, -1] = ord(" ")
        lines[:, -1, -1] = ord("\n")
        yield lines.tobytes().replace(b"\0", b"")


def records(random: Generator) -> Iterator[bytes]:
    def column(first: str, last: str, width: int) -> np.typing.NDArray[np.uint8]:
        return random.integers(ord(first), ord(last), (ROWS_AT_ONCE, width), np.uint8, endpoint=True)

    while True:
        columns = [column("#", "~", 10), column("\t", "\t", 1), column("A", "Z", 88), column("\n", "\n", 1)]
        yield np.hstack(columns).tobytes()


def orders(random: Generator, user_count: int) -> Iterator[bytes]:
    row = b"u%09d\t%d\t" + b"x" * 32 + b"\n"
    while True:
        fields = random.integers([0, 1], [user_count, 100_000], (ROWS_AT_ONCE, 2))
        yield row * ROWS_AT_ONCE % tuple(fields.ravel().tolist())


def users(random: Generator, user_count: int) -> Iterator[bytes]:
    for user, name in zip(random.permutation(user_count), random.integers(0, 10**6, user_count), strict=True):
        yield b"u%09d\tname-%d\n" % (user, name)


def main(table: str, megabytes: str, seed: str, folder: str) -> None:
    size = int(megabytes) * 10**6
    user_count = size // 500
    random = np.random.default_rng([int(seed), *table.encode()])
    if table == "users":
        Path(folder, "part-0").write_bytes(b"".join(users(random, user_count)))
        return
    chunks = {"text": text(random), "records": records(random), "orders": orders(random, user_count)}[table]
    for part in range(PARTS):
        with Path(folder, f"part-{part}").open("wb") as file:
            while file.tell() * PARTS < size:
                file.write(next(chunks))


if __name__ == "__main__":
    main(*sys.argv[1:])
