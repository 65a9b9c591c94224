"""A result from a server is refused before it exhausts the client's memory, or is streamed."""

import subprocess
import sys
from contextlib import closing

import pytest
from servers import wait_until

from dail_sql.databases import open_database
from dail_sql.errors import QueryRefused

MEASURE_PEAK_MEMORY = """
import re, sys
from pathlib import Path
from dail_sql.databases import open_database
from dail_sql.errors import QueryRefused
database = open_database(sys.argv[1])
for sql in sys.argv[2:]:
    try:
        database.run(sql)
    except QueryRefused as error:
        assert "larger than the limit" in str(error), error
    else:
        sys.exit(f"Not refused: {sql}")
assert database.run("SELECT 1").rows == ((1,),)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""
DIGITS = "(" + " UNION ALL ".join(f"SELECT {n} AS d" for n in range(10)) + ")"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_large_rows_are_refused_in_bounded_memory(database_server):
    cell = "repeat('x', 10000000 + a.d)"
    queries = [
        f"SELECT {', '.join([cell] * 30)} FROM {DIGITS} a",
        f"SELECT {cell} FROM {DIGITS} a, {DIGITS} b, {DIGITS} c",
    ]
    if database_server.scheme == "postgresql":
        queries.append("SELECT array_fill(1.5, ARRAY[5000000])")
    command = [
        sys.executable,
        "-c",
        MEASURE_PEAK_MEMORY,
        database_server.create_database("").url,
        *queries,
    ]
    peak_kib = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert peak_kib < 400 * 1024


def test_a_stream_has_no_total_size_limit(database_server):
    sql = f"SELECT repeat('x', 1100000) AS cell FROM {DIGITS} a, {DIGITS} b"

    def measure_rows(columns, rows):
        return list(columns), sum(len(cell) for (cell,) in rows)

    with closing(open_database(database_server.create_database("").url)) as database:
        assert database.stream(sql, measure_rows) == (["cell"], 110_000_000)


@pytest.mark.parametrize("error_type", [OSError, QueryRefused])
def test_a_consumers_error_stops_the_stream(database_server, error_type):
    def fail_after_one_row(_, rows):
        next(iter(rows))
        raise error_type("consumer failed")

    sql = "SELECT t0.d FROM " + ", ".join(f"{DIGITS} t{n}" for n in range(10))
    with closing(open_database(database_server.create_database("").url)) as database:
        with pytest.raises(error_type, match="consumer failed"):
            database.stream(sql, fail_after_one_row)
        wait_until(lambda: not database_server.write(database_server.active_queries_sql))
        assert database.run("SELECT 1").rows == ((1,),)
