import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings
from scripted import ScriptedServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=80)
settings.register_profile("long", deadline=None, database=None, max_examples=2_000)
settings.load_profile("seeded")

DATA_DIRECTORY = os.environ.get("DAIL_DATA")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test reads the user's settings or writes to their cache."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("DAIL_", "OPENAI_"))]:
            patch.delenv(name)
        patch.setenv("DAIL_CACHE_DIR", str(home / "cache"))
        patch.setenv("DAIL_CONFIG", str(home / "config.toml"))
        patch.setenv("DAIL_KNOWLEDGE_DIR", str(home / "knowledge"))
        yield home


@pytest.fixture(scope="session")
def data():
    if not DATA_DIRECTORY:
        pytest.skip("set DAIL_DATA to the directory of public data sets")
    return Path(DATA_DIRECTORY).resolve()


@pytest.fixture(scope="session")
def chinook(data):
    return data / "chinook" / "Chinook_Sqlite.sqlite"


@pytest.fixture
def make_sqlite(tmp_path):
    def create_database(script, name="test.db"):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.executescript(script)
        return tmp_path / name

    return create_database


@pytest.fixture
def server():
    with ScriptedServer() as scripted_server:
        yield scripted_server
