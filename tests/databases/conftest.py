import pytest
from servers import MariaDBServer, MySQLServer, PostgresServer, create_file_database


@pytest.fixture(scope="session")
def postgresql():
    with PostgresServer() as database_server:
        yield database_server


@pytest.fixture(scope="session")
def mysql():
    with MySQLServer() as database_server:
        yield database_server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDBServer() as database_server:
        yield database_server


@pytest.fixture(scope="module", params=["postgresql", "mysql", "mariadb"])
def database_server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module", params=["mysql", "mariadb"])
def mysql_family(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "mysql", "mariadb", "duckdb"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def create_database(engine, request, tmp_path_factory):
    """Create a database of the engine under test from a script with double-quoted names."""
    if engine in ("sqlite", "duckdb"):
        return lambda script: create_file_database(engine, tmp_path_factory.mktemp(engine), script)
    database_server = request.getfixturevalue(engine)
    quote_character = "`" if engine in ("mysql", "mariadb") else '"'
    return lambda script: database_server.create_database(script.replace('"', quote_character))


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path))
    return tmp_path / "values"
