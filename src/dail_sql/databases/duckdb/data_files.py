"""A data file, or a directory of them, as a database. Nothing is written beside them."""

import glob
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Condition

lazy import duckdb

from dail_sql.databases.base import Result
from dail_sql.databases.duckdb.base import DuckDBBase
from dail_sql.databases.duckdb.json_types import remove_struct_keys
from dail_sql.databases.duckdb.loader import deduplicate_names, load_sheet
from dail_sql.databases.in_worker import get_file_stamp
from dail_sql.databases.registry import DATA_FILE_EXTENSIONS
from dail_sql.errors import DatabaseError, InputError, QueryFailed
from dail_sql.readers.options import FileOptions
from dail_sql.readers.tabular import Sheet, read_sheets
from dail_sql.schema import Table
from dail_sql.sql.quoting import quote_identifier, quote_string
from dail_sql.workers.duckdb_source import ENGINE_CONFIG, DuckDBSource, get_first_line

_CATALOG = "dail_files"
_LOADING_CONFIG = ENGINE_CONFIG | {"force_compression": "uncompressed"}

logger = logging.getLogger("dail_sql")


class DataFileDatabase(DuckDBBase):
    """Parquet is read in place. Other formats are copied to a temporary file on each change."""

    def __init__(self, path: Path, options: FileOptions | None = None) -> None:
        if not path.exists():
            raise InputError(f"There is no file at {path}.")
        self._options = options or FileOptions()
        self._source: DuckDBSource | None = None
        self._cleanup = ExitStack()
        self._inferred_types: dict[str, dict[str, str]] = {}
        self._query_count = 0
        self._condition = Condition()
        super().__init__(path)
        self.identity = str(self._input_path)  # Tables are named after a link, not its target.

    def get_version(self) -> str:
        stamps = ((file.name, get_file_stamp(file)) for file in self._list_files())
        return str([self._options, *stamps])

    def close(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: not self._query_count)
            self._unload_files()

    def _reflect_tables(self) -> tuple[Table, ...]:
        tables = []
        for table in super()._reflect_tables():
            types = self._inferred_types.get(table.name, {})
            columns = tuple(c._replace(type=types.get(c.name, c.type)) for c in table.columns)
            typed_table = replace(table, columns=columns, has_inferred_types=bool(types))
            tables.append(replace(typed_table, is_view=False, ddl=""))
        return tuple(tables)

    def execute(self, sql: str, max_rows: int | None, timeout: float) -> Result:
        try:
            return super().execute(sql, max_rows, timeout)
        except QueryFailed as error:  # The engine's message lists keys that came from the data.
            raise QueryFailed(str(error), remove_struct_keys(error.shareable)) from None

    @contextmanager
    def _use_source(self) -> Iterator[DuckDBSource]:
        with self._condition:
            self._condition.wait_for(
                lambda: not self._query_count or self._is_loaded(self.get_version())
            )
            if not self._is_loaded(version := self.get_version()):
                self._condition.wait_for(lambda: not self._query_count)
                self._unload_files()
                self._source = self._load_files(version)
            source = self._source
            assert source
            self._query_count += 1
        try:
            yield source
        finally:
            with self._condition:
                self._query_count -= 1
                self._condition.notify_all()

    def _is_loaded(self, version: str) -> bool:
        # A cleaner of old temporary files may have deleted the copy.
        source = self._source
        return source is not None and source.version == version and Path(source.path).exists()

    def _list_files(self) -> list[Path]:
        if not self._input_path.is_dir():
            return [self._input_path]
        try:
            return sorted(
                file
                for file in self._input_path.iterdir()
                # Excel keeps a ~$ file beside an open workbook.
                if file.suffix.lower() in DATA_FILE_EXTENSIONS
                and not file.name.startswith((".", "~$"))
                and file.is_file()
            )
        except OSError as error:
            raise DatabaseError(f"Can't read {self._input_path}: {error.strerror}.") from None

    def _read_tables(self) -> dict[str, Sheet | Path]:
        files = self._list_files()
        if not files:
            extensions = ", ".join(DATA_FILE_EXTENSIONS)
            raise InputError(f"{self._input_path} holds no data file ({extensions}).")
        stems = Counter(file.stem.lower() for file in files)
        tables: list[tuple[str, Sheet | Path]] = []
        for file in files:
            name = file.stem if stems[file.stem.lower()] == 1 else f"{file.stem}_{file.suffix[1:]}"
            if file.suffix.lower() == ".parquet":
                tables.append((name, file))
                continue
            sheets = read_sheets(file, self._options)
            if file == self._input_path:
                tables += [(sheet.name, sheet) for sheet in sheets]
            elif sheets:
                tables += [(f"{name}_{s.name}" if sheets[1:] else name, s) for s in sheets]
            else:
                logger.warning("%s is empty, so it has no table.", file)
        if not tables:
            raise InputError(f"{self._input_path} is empty: it has no header and no rows.")
        names, sources = zip(*tables, strict=True)
        return dict(zip(deduplicate_names(names), sources, strict=True))

    def _load_files(self, version: str) -> DuckDBSource:
        with ExitStack() as on_failure, ExitStack() as on_exit:
            self._inferred_types = {}
            readable_paths, location = [], str(self._input_path)
            try:
                directory = on_failure.enter_context(
                    TemporaryDirectory(prefix="dail-sql-", ignore_cleanup_errors=True)
                )
                path = str(Path(directory, f"{_CATALOG}.duckdb"))
                engine = on_exit.enter_context(duckdb.connect(path, config=_LOADING_CONFIG))
                for name, source in self._read_tables().items():
                    location = source.location if isinstance(source, Sheet) else str(source)
                    if isinstance(source, Sheet):
                        self._inferred_types[name] = load_sheet(engine, name, source, self._options)
                        continue
                    readable_paths += [location, glob.escape(location)]
                    pattern = quote_string(glob.escape(location), self.dialect)
                    engine.execute(
                        f"CREATE VIEW {quote_identifier(name, self.dialect)} AS "
                        f"FROM read_parquet({pattern}, hive_partitioning = false)"
                    )
                engine.execute("CHECKPOINT")
            except InputError as error:
                raise DatabaseError(str(error)) from None
            except (duckdb.Error, OSError, ValueError, RecursionError) as error:
                raise DatabaseError(f"Can't read {location}: {get_first_line(error)}.") from None
            if self.get_version() != version:
                raise DatabaseError(f"{self._input_path} changed while being read. Try again.")
            self._cleanup = on_failure.pop_all()
        return DuckDBSource(
            self._owner, version, path, _CATALOG, str(self.path), tuple(readable_paths), None
        )

    def _unload_files(self) -> None:
        super().close()
        self._cleanup.close()
        self._source = None
