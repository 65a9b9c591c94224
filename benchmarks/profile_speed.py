"""Time the profiling of a database, and the loading of its cached profile.

Usage: python benchmarks/profile_speed.py DATABASE
A number instead of DATABASE generates a SQLite file with that many small tables.
"""

import os
import resource
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from dail_sql.databases import open_database
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.text.lemmas import look_up_lemma

TABLE = """CREATE TABLE t{index} AS
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50)
SELECT i AS id, CAST('item ' || i AS TEXT) AS name, CAST(char(65 + i % 3) AS TEXT) AS status,
  CAST(i * 7 AS INT) AS amount, CAST(date('2024-01-01', i || ' days') AS TEXT) AS created FROM n;"""


def create_small_tables(path: Path, table_count: int) -> str:
    with closing(sqlite3.connect(path)) as connection:
        tables = "".join(TABLE.format(index=index) for index in range(table_count))
        connection.executescript(f"BEGIN; {tables} COMMIT")
    return str(path)


def main(source: str) -> None:
    look_up_lemma("table")  # The dictionary is cached once per user, not per database.
    with TemporaryDirectory() as directory:
        os.environ["DAIL_CACHE_DIR"] = directory
        if source.isdigit():
            source = create_small_tables(Path(directory, "tables.db"), int(source))
        for label in ("first", "cached"):
            with closing(open_database(source)) as database:
                database.get_schema()
                started, cpu_started = time.perf_counter(), time.process_time()
                profiles = LinkerCache(database, values=True).get_linker().profiles
                seconds = time.perf_counter() - started
                cpu_seconds = time.process_time() - cpu_started
                print(f"{label}: {seconds:.2f} s ({cpu_seconds:.2f} s CPU), {len(profiles)} tables")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main(sys.argv[1])
