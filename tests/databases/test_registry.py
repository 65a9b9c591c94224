from contextlib import closing
from pathlib import Path

import pytest
from servers import create_file_database

from dail_sql.databases import open_database, registry
from dail_sql.errors import InputError


@pytest.mark.parametrize("suffix", [".db", ".duckdb", ""])
@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_a_file_is_identified_by_its_content(engine, suffix, tmp_path):
    created = create_file_database(engine, tmp_path, "CREATE TABLE t (a INT)")
    path = Path(created.url).rename(tmp_path / f"shop{suffix}")
    for location in (path, f"{engine}:///{path}"):
        with closing(open_database(location)) as database:
            assert database.dialect == engine


def test_a_url_of_another_engines_file_is_an_error(make_sqlite):
    with pytest.raises(InputError, match="as a DuckDB database"):
        open_database(f"duckdb:///{make_sqlite('CREATE TABLE t (a)')}")


def test_one_row_registers_a_url_scheme(make_sqlite, monkeypatch):
    url = f"custom:///{make_sqlite('CREATE TABLE t (a)')}"
    with pytest.raises(InputError, match="custom:// is not a supported URL scheme"):
        open_database(url)
    engine = registry.Engine("Custom", "sqlite.backend:SQLiteDatabase", "file", ("custom",))
    monkeypatch.setattr(registry, "ENGINES", (*registry.ENGINES, engine))
    with closing(open_database(url)) as database:
        assert database.get_schema().get_table("t")
