"""`format_identifier` quotes every keyword that the live engine does not read as a bare name."""

import _sqlite3
import ctypes
from contextlib import closing

from dail_sql.databases import open_database
from dail_sql.errors import QueryError
from dail_sql.sql.quoting import format_identifier, quote_identifier

KEYWORD_QUERIES = {
    "postgres": "SELECT word FROM pg_get_keywords()",
    "duckdb": "SELECT keyword_name FROM duckdb_keywords()",
    "mysql": """SELECT word FROM information_schema.keywords UNION
        SELECT concat('_', character_set_name) FROM information_schema.character_sets""",
}
# Bare function calls and pseudo-columns, which not every engine lists as keywords.
UNLISTED = {"current_role", "current_schema", "sysdate", "rownum", "_utf8"}


def list_sqlite_keywords():
    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    text, length = ctypes.c_void_p(), ctypes.c_int()
    for index in range(library.sqlite3_keyword_count()):
        library.sqlite3_keyword_name(index, ctypes.byref(text), ctypes.byref(length))
        yield ctypes.string_at(text, length.value).decode()


def list_keywords(database):
    if database.dialect == "sqlite":
        keywords = list_sqlite_keywords()
    else:
        rows = database.execute(KEYWORD_QUERIES[database.dialect], None, 30).rows
        keywords = (word for (word,) in rows)
    words = {word.lower() for word in keywords if word.isidentifier()} | UNLISTED
    return sorted(words - {"true", "false"})  # SQLite and MySQL rename a CTE column so named.


def resolves_as_name(database, word, identifier):
    name = quote_identifier(word, database.dialect)
    sql = (
        f"WITH {name} AS (SELECT 7 AS {name}) SELECT {identifier}, ({identifier}) + 1, "
        f"{identifier}.{identifier} FROM {identifier} WHERE {identifier} = 7 ORDER BY {identifier}"
    )
    try:
        return database.execute(sql, None, 30).rows == ((7, 8, 7),)
    except QueryError:
        return False


def test_every_keyword_is_formatted_as_a_name(create_database):
    with closing(open_database(create_database("").url)) as database:
        keywords = list_keywords(database)
        unresolved = [
            word
            for word in keywords
            if not resolves_as_name(database, word, format_identifier(word, database.dialect))
        ]
    assert len(keywords) > 100
    assert not unresolved


def test_a_word_reserved_only_by_another_engine_is_not_quoted():
    assert all(format_identifier(word, "sqlite") == word for word in ("rank", "key", "binary"))
    assert format_identifier("rank", "postgres") == "rank"
    assert format_identifier("rank", "mysql") == "`rank`"
