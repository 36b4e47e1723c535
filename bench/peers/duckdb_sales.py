"""Sales in one of the formats csv, jsonl and gzip, written and grouped by DuckDB.

duckdb_sales.py FORMAT OUTPUT INPUT                  each customer's total
duckdb_sales.py FORMAT OUTPUT MEGABYTES SEED         four files of that much text in all
"""

import sys
import time
from pathlib import Path

import duckdb

PARTS = 4
COLUMNS = {
    "id": "BIGINT",
    "day": "VARCHAR",
    "customer": "VARCHAR",
    "product": "VARCHAR",
    "cents": "BIGINT",
    "note": "VARCHAR",
}
PLAIN = "delim = '\t', quote = '', escape = '', header = false"
# The suffix, a row's average bytes, the options to write with, and the call to read with.
FORMATS = {
    "csv": (
        "csv",
        66,
        "FORMAT csv",
        f"read_csv($1, columns = {COLUMNS}, header = true, auto_detect = false)",
    ),
    "jsonl": (
        "jsonl",
        126,
        "FORMAT json",
        "read_ndjson($1, columns = {'customer': 'VARCHAR', 'cents': 'BIGINT'})",
    ),
    "gzip": (
        "gz",
        66,
        "FORMAT csv, DELIMITER '\t', HEADER false, COMPRESSION gzip",
        f"read_csv($1, columns = {COLUMNS}, {PLAIN}, auto_detect = false)",
    ),
}
# One note in 20 has a comma, and so is quoted in CSV.
SALES = """
    SELECT id, DATE '2026-01-01' + (hash(id, $1, 1) % 365)::INT AS day,
        'customer-' || hash(id, $1, 2) % 100000 AS customer, 'product-' || hash(id, $1, 3) % 5000 AS product,
        (hash(id, $1, 4) % 100000)::BIGINT AS cents,
        IF(hash(id, $1, 5) % 20 = 0, 'late, refunded', 'paid in store') AS note
    FROM range($2, $3) AS ids(id)
"""


def generate(database: duckdb.DuckDBPyConnection, kind: str, folder: str, megabytes: str, seed: str) -> None:
    suffix, row_bytes, options, _ = FORMATS[kind]
    rows = int(megabytes) * 10**6 // row_bytes // PARTS
    for part in range(PARTS):
        file = duckdb.ConstantExpression(f"{folder}/part-{part}.{suffix}")
        database.execute(f"COPY ({SALES}) TO {file} ({options})", [int(seed), part * rows, (part + 1) * rows])


def group(database: duckdb.DuckDBPyConnection, kind: str, output: str, folder: str) -> None:
    query = f"SELECT customer, sum(cents) FROM {FORMATS[kind][3]} GROUP BY ALL"
    file = duckdb.ConstantExpression(f"{output}/part-0")
    Path(output).mkdir()
    started = time.perf_counter()
    database.execute(f"COPY ({query}) TO {file} (DELIMITER '\t', HEADER false)", [f"{folder}/*"])
    print(time.perf_counter() - started)


def main(*arguments: str) -> None:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    (generate if len(arguments) == 4 else group)(database, *arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
