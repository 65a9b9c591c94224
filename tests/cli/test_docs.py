import dataclasses
import doctest
import inspect
import json
import os
import re
import shlex
import subprocess
import sys
from ast import literal_eval
from contextlib import ExitStack
from pathlib import Path

import click
import openpyxl
import pytest
from click.testing import CliRunner
from servers import PostgresServer

from dail_sql import Dail, DailError, Recipe, errors
from dail_sql.cli import dail

ROOT = Path(__file__).parents[2]
README, API_PAGE = ROOT / "README.md", ROOT / "docs" / "api.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def list_commands(command, path):
    if not isinstance(command, click.Group):
        return [path]
    return [
        leaf
        for name, member in command.commands.items()
        for leaf in list_commands(member, f"{path} {name}")
    ]


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def read_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def read_api_section(heading):
    return API_PAGE.read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]


@pytest.mark.parametrize("command", list_commands(dail, "dail"))
def test_every_command_is_documented(command):
    assert any(command in page.read_text("utf-8") for page in PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in read_anchors(target), f"{path}#{anchor}"


def test_api_reference_lists_every_recipe_field_with_its_default():
    rows = re.findall(r"(?m)^\| `(\w+)` \| `(.*?)` \|", read_api_section("Recipe"))
    documented = {name: literal_eval(default) for name, default in rows}
    assert documented == dataclasses.asdict(Recipe())


def test_api_reference_lists_only_existing_dail_methods():
    names = re.findall(r"(?m)^\| `(?:await )?(\w+)\(", read_api_section("Dail"))
    assert "ask" in names
    assert [name for name in names if not hasattr(Dail, name)] == []


def test_api_reference_lists_error_base_classes():
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| `(\w+)` \|", read_api_section("Errors")))
    for name, error_class in inspect.getmembers(errors, inspect.isclass):
        if issubclass(error_class, DailError) and error_class is not DailError:
            assert rows.get(name) == error_class.__base__.__name__


@pytest.mark.parametrize("page", [README, API_PAGE], ids=lambda page: page.name)
def test_python_examples_run(page, server, monkeypatch, capsys):
    server.set_script("SELECT city FROM customers WHERE id = 2")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    for code in read_code_blocks(page, "python"):
        exec(code, {})
    assert "Berlin" in capsys.readouterr().out


@pytest.mark.parametrize("page_name", ["asking.md", "databases.md", "files.md", "method.md"])
def test_console_examples_show_the_real_output(page_name, tmp_path, monkeypatch):
    """Covers the commands that use no model. A `cat` example creates the file that it shows."""

    def normalize_output(text):
        text = text.replace(f"{tmp_path}{os.sep}", "")
        return [re.sub(r" · [\d.]+ s$", "", line.rstrip()) for line in text.splitlines()]

    monkeypatch.chdir(tmp_path)
    transcript = "".join(read_code_blocks(ROOT / "docs" / page_name, "console"))
    checked_count = 0
    for example in re.split(r"(?m)^\$ ", transcript)[1:]:
        command, _, expected = example.partition("\n")
        program, *arguments = shlex.split(command)
        if program == "cat":
            Path(arguments[0]).write_text(expected, "utf-8")
        elif arguments[0] in ("sql", "skeleton"):
            output = CliRunner().invoke(dail, arguments).output
            assert normalize_output(output) == normalize_output(expected), command
            checked_count += 1
    assert checked_count > 0


@pytest.mark.parametrize("page_name", ["asking.md", "grounding.md"])
def test_dry_run_examples_show_the_real_prompt(page_name):
    """A line of "..." in an example matches any text."""
    blocks = read_code_blocks(ROOT / "docs" / page_name, "console")
    command, _, expected = next(block for block in blocks if "--dry-run" in block).partition("\n")
    output = CliRunner().invoke(dail, shlex.split(command)[2:]).output
    assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), output


def list_readme_commands():
    lines = re.findall(r"(?m)(?:^|&& )(dail .*)", README.read_text("utf-8"))
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.mark.parametrize("arguments", list_readme_commands(), ids=" ".join)
def test_readme_commands_run(arguments, server, make_sqlite, tmp_path, monkeypatch):
    """Create the files that the commands name, and replace the embedded model with a script."""

    sql, script = "SELECT count(*) FROM orders", "CREATE TABLE orders (city TEXT)"
    make_sqlite(script, "shop.db")
    (tmp_path / "spider" / "database" / "shop").mkdir(parents=True)
    make_sqlite(script, "spider/database/shop/shop.sqlite")
    question = {"db_id": "shop", "question": "How many orders?", "query": sql}
    (tmp_path / "spider" / "dev.json").write_text(json.dumps([question]))
    workbook = openpyxl.Workbook()
    workbook.active.append(["city"])
    workbook.save(tmp_path / "orders.xlsx")
    server.set_script(sql)
    monkeypatch.chdir(tmp_path)
    environment = {"DAIL_MODEL": "m", "OPENAI_BASE_URL": server.url, "DAIL_PORT": "0"}
    with ExitStack() as stack:
        if "postgres://localhost/shop" in arguments:
            arguments = [
                arguments[0],
                stack.enter_context(PostgresServer()).create_database(script).url,
            ]
        command = [sys.executable, "-m", "dail_sql", *arguments]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, env=os.environ | environment, text=True, **pipes)
        stack.enter_context(process)
        stack.callback(process.kill)
        if arguments[0] == "serve":
            assert "Listening at" in process.stderr.readline()
            return
        stderr = process.communicate("How many orders?" * (arguments[0] == "chat"), timeout=120)[1]
    assert process.returncode == 0, stderr
    assert bool(server.requests) == (arguments[0] != "mcp")
