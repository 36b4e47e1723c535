"""A job as DuckDB runs it: duckdb_job.py JOB OUTPUT INPUT...

DUCKDB_MEMORY, if it is set, limits its memory.
"""

import os
import sys
import time
from pathlib import Path

import duckdb

# Tab-separated, with no quoting.
READ = "delim = '\t', quote = '', escape = '', header = false, auto_detect = false"
WRITE = "DELIMITER '\t', QUOTE '', ESCAPE '', HEADER false"
JOBS = {
    "wordcount": (
        {"lines": ["line"]},
        "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM lines)"
        " GROUP BY word HAVING length(word) > 0",
    ),
    "sort": ({"records": ["key", "rest"]}, "FROM records ORDER BY key"),
    "join": (
        {"users": ["id", "name"], "orders": ["id", "amount", "padding"]},
        "FROM users JOIN orders USING (id)",
    ),
}


def main(job: str, output: str, *inputs: str) -> None:
    tables, query = JOBS[job]
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    if memory := os.environ.get("DUCKDB_MEMORY"):
        database.execute(f"SET memory_limit = {duckdb.ConstantExpression(memory)}")
    for (table, names), folder in zip(tables.items(), inputs, strict=True):
        files, columns = duckdb.ConstantExpression(f"{folder}/*"), dict.fromkeys(names, "VARCHAR")
        database.execute(f"CREATE VIEW {table} AS FROM read_csv({files}, columns = {columns}, {READ})")
    Path(output).mkdir()
    print("started", flush=True)
    started = time.perf_counter()
    database.execute(f"COPY ({query}) TO {duckdb.ConstantExpression(f'{output}/part-0')} ({WRITE})")
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
