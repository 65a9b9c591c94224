"""The supported engines, and the selection of one for a path or a URL."""

from importlib import import_module
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

from dail_sql.databases.base import Database
from dail_sql.databases.urls import build_url_error, may_hold_password, parse_url
from dail_sql.errors import InputError, import_extra
from dail_sql.readers.options import FileOptions
from dail_sql.readers.tabular import (
    DELIMITED_EXTENSIONS,
    JSON_LINES_EXTENSIONS,
    WORKBOOK_EXTENSIONS,
)
lazy from dail_sql.databases.sqlite.builtin import open_demo

DATA_FILE_EXTENSIONS = (
    *DELIMITED_EXTENSIONS,
    *WORKBOOK_EXTENSIONS,
    *JSON_LINES_EXTENSIONS,
    ".parquet",
)


class Engine(NamedTuple):
    name: str
    backend: str
    """`module:Class`, relative to this package. Imported on first use."""
    kind: Literal["server", "file", "data_files"]
    """The class takes a `ConnectionUrl`, a `Path`, or a `Path` and `FileOptions`, respectively."""
    schemes: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()
    extra: tuple[str, str] | None = None
    """The driver's module, and the extra that installs it."""
    signature: tuple[int, bytes] | None = None
    """The offset and value of the bytes that identify the file format."""


_SQLITE = Engine("SQLite", "sqlite.backend:SQLiteDatabase", "file", ("sqlite",))
ENGINES = (
    _SQLITE,
    Engine("PostgreSQL", "postgres.backend:PostgresDatabase", "server", ("postgresql", "postgres"),
           extra=("psycopg", "postgres")),
    Engine("MySQL", "mysql.backend:MySQLDatabase", "server", ("mysql", "mariadb"),
           extra=("pymysql", "mysql")),
    Engine("DuckDB", "duckdb.database_file:DuckDBDatabase", "file", ("duckdb",), (".duckdb",),
           extra=("duckdb", "duckdb"), signature=(8, b"DUCK")),
    Engine("A data file or directory", "duckdb.data_files:DataFileDatabase", "data_files",
           extensions=DATA_FILE_EXTENSIONS, extra=("duckdb", "duckdb")),
)  # fmt: skip


def open_database(location: str | PathLike[str], files: FileOptions | None = None) -> Database:
    """Open a file, a directory of data files, a SQLAlchemy-style URL, or `demo`."""
    if location == "demo":
        return open_demo()
    if location == "":  # As a path, this would be the current directory.
        raise InputError("The database location is empty. Give a file, a directory, a URL or demo.")
    scheme, separator, remainder = str(location).partition("://")
    if not separator:
        path = Path(location).expanduser()
        if may_hold_password(scheme) and not path.exists():
            raise build_url_error()
        return _open_path(path, files)
    engine = _find_engine(scheme)
    if engine.kind == "server":
        return _open_backend(engine, parse_url(remainder))
    return _open_file(engine, Path(remainder.removeprefix("/").partition("?")[0]).expanduser())


def _find_engine(scheme: str) -> Engine:
    scheme = scheme.strip().lower().removeprefix("jdbc:").partition("+")[0]
    for engine in ENGINES:
        if scheme in engine.schemes:
            return engine
    if not scheme.isalnum():
        raise build_url_error()
    supported = ", ".join(f"{engine.schemes[0]}://" for engine in ENGINES if engine.schemes)
    raise InputError(f"{scheme}:// is not a supported URL scheme. Use {supported} or a path.")


def _open_path(path: Path, files: FileOptions | None) -> Database:
    """Select the engine by extension, then try SQLite, then select by signature."""
    for engine in ENGINES:
        has_extension = path.suffix.lower() in engine.extensions
        if engine.kind == "data_files" and (has_extension or path.is_dir()):
            return _open_backend(engine, path, files)
        if has_extension and _has_signature(path, engine):
            return _open_file(engine, path)
    try:
        return _open_file(_SQLITE, path)
    except InputError:
        # Checked last: closing a file drops any SQLite lock that this process holds on it.
        for engine in ENGINES:
            if engine.signature and _has_signature(path, engine):
                return _open_file(engine, path)
        raise


def _open_file(engine: Engine, path: Path) -> Database:
    if not path.is_file():
        raise InputError(f"There is no database file at {path}.")
    if not _has_signature(path, engine):
        raise InputError(f"Can't read {path} as a {engine.name} database.")
    return _open_backend(engine, path)


def _has_signature(path: Path, engine: Engine) -> bool:
    if not engine.signature:
        return True
    offset, expected = engine.signature
    try:
        with path.open("rb") as file:
            return file.read(offset + len(expected))[offset:] == expected
    except OSError:
        return False


def _open_backend(engine: Engine, *arguments: Any) -> Database:
    # A file engine's driver is imported by its worker process, so here it need only be installed.
    if engine.extra and (engine.kind == "server" or not find_spec(engine.extra[0])):
        import_extra(*engine.extra, engine.name)
    module, _, class_name = engine.backend.partition(":")
    database: Database = getattr(import_module(f".{module}", __package__), class_name)(*arguments)
    return database
