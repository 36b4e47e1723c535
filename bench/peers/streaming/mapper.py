"""The mapper of a word count, as most people write it."""

import sys

for line in sys.stdin:
    for word in line.split():
        print(f"{word}\t1")
