"""Opens a SQLite database read-only, with an authorizer that allows nothing but reading."""

import os
import sqlite3
from contextlib import ExitStack
from typing import NamedTuple

from dail_sql.limits import MAX_RESULT_BYTES

LOCK_TIMEOUT = 3.0

_READ_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_WRITE_ACTIONS = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_READ_PRAGMAS = {"table_xinfo", "table_info", "foreign_key_list", "table_list", "data_version"}
_RTREE_SHADOW_SUFFIXES = ("_node", "_rowid", "_parent")
_WAL_SETUP_ERRORS = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY_DIRECTORY,
    sqlite3.SQLITE_READONLY_CANTINIT,
    sqlite3.SQLITE_READONLY_RECOVERY,
}


class SQLiteSource(NamedTuple):
    owner: str
    version: str
    path: str
    uri: str = ""
    image: bytes = b""
    """A serialized database, to open in place of `uri`."""
    allows_double_quoted_strings: bool = False


class ReadOnlyConnection(sqlite3.Connection):
    is_wal = False
    unlocked_stamp: list[tuple[int, ...]] | None = None
    """If the connection takes no locks, `get_file_stamps` from before it opened."""


def open_connection(source: SQLiteSource) -> ReadOnlyConnection:
    if source.image:
        return _connect(":memory:", image=source.image)
    try:
        return _connect(f"{source.uri}?mode=ro")
    except sqlite3.OperationalError as error:
        has_journal = os.path.exists(f"{source.path}-journal")  # noqa: PTH110
        if error.sqlite_errorcode not in _WAL_SETUP_ERRORS or has_journal:
            raise
    # A WAL database in a read-only directory, where SQLite can't create the -wal and -shm files.
    stamps = get_file_stamps(source.path)
    has_log = bool(stamps[1] and stamps[1][0])
    if has_log:  # immutable=1 would ignore the commits in the log.
        vfs = "win32-none" if os.name == "nt" else "unix-none"
        connection = _connect(f"{source.uri}?mode=ro&vfs={vfs}", has_private_wal_index=True)
    else:
        connection = _connect(f"{source.uri}?mode=ro&immutable=1")
    connection.unlocked_stamp, connection.is_wal = stamps, True
    return connection


def get_file_stamps(path: str) -> list[tuple[int, ...]]:
    """The size, inode and times of the database and of its log. Empty for a missing file."""
    stamps: list[tuple[int, ...]] = []
    for name in (path, f"{path}-wal"):
        try:
            status = os.stat(name)  # noqa: PTH116  # Importing pathlib slows the worker's start.
            stamps.append((status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            stamps.append(())
    return stamps


def _connect(
    uri: str, *, image: bytes = b"", has_private_wal_index: bool = False
) -> ReadOnlyConnection:
    with ExitStack() as on_failure:
        connection = sqlite3.connect(
            uri, uri=True, timeout=LOCK_TIMEOUT, isolation_level=None, factory=ReadOnlyConnection
        )
        on_failure.callback(connection.close)
        if image:
            connection.deserialize(image)
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, True)
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, False)
        # Stored views may rely on double-quoted strings. The engine checks a query's own text.
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_DQS_DML, True)
        if has_private_wal_index:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA query_only = ON")
        connection.is_wal = connection.execute("PRAGMA journal_mode").fetchall() == [("wal",)]
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RESULT_BYTES)
        connection.set_authorizer(_authorize)
        on_failure.pop_all()
    return connection


def _authorize(action: int, name: str | None, argument: str | None, *_: str | None) -> int:
    is_allowed = (
        action in _READ_ACTIONS
        or (action == sqlite3.SQLITE_PRAGMA and name in _READ_PRAGMAS)
        or (action == sqlite3.SQLITE_PRAGMA and name == "page_size" and argument is None)  # FTS4.
        # Prepared, but never run, when a virtual table is first used. query_only stops a write.
        or (action == sqlite3.SQLITE_UPDATE and name in ("sqlite_master", "sqlite_schema"))
        or (action in _WRITE_ACTIONS and (name or "").endswith(_RTREE_SHADOW_SUFFIXES))
    )
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY
