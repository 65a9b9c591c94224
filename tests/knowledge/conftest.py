import pytest
from click.testing import CliRunner

from dail_sql import Dail
from dail_sql.cli import dail as cli


@pytest.fixture
def path(tmp_path):
    return tmp_path / "knowledge.yaml"


@pytest.fixture
def shop(server, path):
    with Dail("demo", "scripted", base_url=server.url, knowledge=path) as dail:
        yield dail


@pytest.fixture
def run_command(server, path):
    def run(*arguments, **options):
        variables = {"DAIL_KNOWLEDGE": str(path), "DAIL_MODEL": "x", "DAIL_BASE_URL": server.url}
        arguments = list(map(str, arguments))
        return CliRunner().invoke(cli, arguments, catch_exceptions=False, env=variables, **options)

    return run
