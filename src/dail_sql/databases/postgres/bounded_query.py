"""Wrap a PostgreSQL query so that the server enforces the row count and row size limits.

libpq buffers a whole row, of up to 1 GB, before the client can measure it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg import generators
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult
from sqlglot.tokenizer_core import TokenType

from dail_sql.errors import QueryFailed
from dail_sql.limits import MAX_RESULT_BYTES
from dail_sql.sql.parsing import tokenize

_SIZE_ERROR_MARKER = "row size exceeds RESULT_BYTES"
_ARRAY_ELEMENT_BYTES = 32  # An element takes far more memory as a Python object than as text.
_PARAMETER_MESSAGE = "The query has an unbound parameter, such as $1. Write its value in the SQL."


class OutputColumn(NamedTuple):
    name: str
    is_variable_length: bool
    is_array: bool


def parse_query(connection: psycopg.Connection[Any], sql: str) -> None:
    connection.pgconn.send_prepare(b"", sql.encode())
    _wait_for_result(connection)


def describe_query(connection: psycopg.Connection[Any], sql: str) -> list[OutputColumn]:
    """Parse `sql` without planning or running it. Raises unless it is one complete statement."""
    try:
        parse_query(connection, sql)
    except psycopg.errors.IndeterminateDatatype as error:
        if "$" in (error.diag.message_primary or ""):
            raise QueryFailed(_PARAMETER_MESSAGE) from None
        raise
    connection.pgconn.send_describe_prepared(b"")
    description = _wait_for_result(connection)
    if description.nparams:
        raise QueryFailed(_PARAMETER_MESSAGE)
    columns = []
    for index in range(description.nfields):
        name, oid = (description.fname(index) or b"").decode(), description.ftype(index)
        type_info = connection.adapters.types.get(oid)
        is_array = type_info is not None and type_info.array_oid == oid
        columns.append(OutputColumn(name, description.fsize(index) < 0, is_array))
    return columns


def build_bounded_query(sql: str, columns: Sequence[OutputColumn], row_limit: int | None) -> bytes:
    """Return `sql` as a subquery, where the server accepts only a query that does not write."""
    limit = "ALL" if row_limit is None else row_limit
    # OFFSET stops the planner from inlining the subquery and evaluating its columns twice.
    bounded = f"SELECT * FROM (\n{_strip_terminator(sql)}\n) AS result LIMIT {limit} OFFSET 0"
    sizes = []
    for index, column in enumerate(columns):
        if column.is_variable_length:
            sizes.append(f"pg_catalog.octet_length(pg_catalog.concat(c{index}))")
        if column.is_array:
            element_count = f"coalesce(pg_catalog.cardinality(c{index}), 0)"
            sizes.append(f"{element_count}::bigint * {_ARRAY_ELEMENT_BYTES}")
    if sizes:
        aliases = ", ".join(f"c{index}" for index in range(len(columns)))
        # Plain SQL cannot raise an error, so an oversized row fails a cast.
        bounded = (
            f"SELECT * FROM ({bounded}) AS result ({aliases}) "
            f"WHERE CASE WHEN 0::bigint + {' + '.join(sizes)} <= {MAX_RESULT_BYTES} "
            f"THEN 'true' ELSE '{_SIZE_ERROR_MARKER}' END::boolean"
        )
    return bounded.encode()


def is_size_error(error: psycopg.Error) -> bool:
    """Whether a row exceeded `MAX_RESULT_BYTES`, or a value the server's 1 GB limit."""
    return _SIZE_ERROR_MARKER in (error.diag.message_primary or "") or (
        error.diag.source_function == "enlargeStringInfo"
    )


def _wait_for_result(connection: psycopg.Connection[Any]) -> PGresult:
    result: PGresult = connection.wait(generators.execute(connection.pgconn))[0]
    if result.status != ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(result)
    return result


def _strip_terminator(sql: str) -> str:
    if ";" not in sql:
        return sql
    tokens = [t for t in tokenize(sql, "postgres")[0] if t.token_type != TokenType.SEMICOLON]
    return sql[tokens[0].start : tokens[-1].end + 1] if tokens else sql
