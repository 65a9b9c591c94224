"""Compatibility with release 808a4a9. Change an expected value only for an intended break."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from dail_sql.cli import dail


@pytest.fixture
def released_directory(tmp_path):
    """A writable copy of the files that the release wrote for the demo database."""
    source = Path(__file__).parents[1] / "cases" / "released" / "808a4a9"
    return shutil.copytree(source, tmp_path / "released")


@pytest.fixture
def model_options(server):
    server.set_script("SELECT count(*) FROM products")
    return ["--model", "gpt-4", "--base-url", server.url]


@pytest.fixture
def run_command():
    def run(*arguments, **options):
        arguments = list(map(str, arguments))
        result = CliRunner().invoke(dail, arguments, catch_exceptions=False, **options)
        assert result.exit_code == 0, result.output
        return result

    return run


@pytest.fixture
def run_json(run_command):
    return lambda *arguments: json.loads(run_command(*arguments, "--format", "json").stdout)


@pytest.fixture
def read_json_lines():
    return lambda path: list(map(json.loads, path.read_text("utf-8").splitlines()))


@pytest.fixture
def assert_keys():
    """Asserts that a mapping has each of the space-separated keys. It may have more."""

    def check(mapping, expected_keys):
        assert set(expected_keys.split()) - set(mapping) == set()

    return check
