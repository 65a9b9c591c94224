"""A cache failure does not change results, and a full disk loses no data."""

import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from dail_sql import Dail

COUNT_SQL = "SELECT count(*) FROM towns"


@pytest.fixture
def prompt(command, towns):
    def build_prompt(*extra_arguments, **options):
        arguments = ("ask", towns, "How many towns are called graz?", "--dry-run", "--model", "m")
        result = command(*arguments, *extra_arguments, **options)
        assert result.status == 0, result.errors
        assert "towns.name = 'Graz'" in result.output
        return result.output

    return build_prompt


def list_files(directory):
    return sorted(path for path in directory.rglob("*") if path.is_file())


def test_two_processes_share_a_cache_and_rebuild_corrupt_entries(prompt, tmp_path):
    cache = tmp_path / "cache"
    with ThreadPoolExecutor() as executor:
        first, second = executor.map(lambda _: prompt(cache=cache), range(2))
    assert first == second
    files = list_files(cache)
    assert [file.parent.name for file in files] == ["pools", "standard_names", "values", "words"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}

    contents = [file.read_bytes() for file in files]
    files[0].write_bytes(contents[0][: len(contents[0]) // 2])
    files[1].write_bytes(b"")
    files[2].write_bytes(b"")
    files[3].write_bytes(contents[3][:-100] + bytes(byte ^ 1 for byte in contents[3][-100:]))
    assert prompt(cache=cache) == first
    assert files[0].stat().st_size == len(contents[0])
    assert files[3].read_bytes() == contents[3]


def test_a_cache_that_cannot_be_written(prompt, tmp_path):
    (tmp_path / "file").touch()  # Permissions would not stop root.
    assert prompt("-k", 0, cache=tmp_path / "file" / "cache") == prompt("-k", 0)


def test_a_full_disk_leaves_no_partial_cache_file(prompt, tmp_path):
    prompt("-k", 0, cache=tmp_path / "cache", FSIZE=64)
    assert list_files(tmp_path / "cache") == []


def test_a_run_on_a_full_disk_stops_and_resumes(command, towns, server, tmp_path):
    server.set_script(COUNT_SQL)
    questions = tmp_path / "questions.csv"
    questions.write_text("question,sql\n" + "".join(f"Count {n},{COUNT_SQL}\n" for n in range(20)))
    run = ("run", towns, "--questions", questions, "--out", tmp_path / "run", "-k", 0)
    run += ("--model", "m", "--base-url", server.url, "--concurrency", 1, "--format", "json")
    failed = command(*run, FSIZE=5_000)
    assert failed.status != 0
    assert "File too large" in failed.errors
    assert 0 < len(server.requests) < 20
    assert command(*run).json["correct"] == 20
    assert len(server.requests) == 20


def test_a_full_disk_preserves_the_existing_pool(command, tmp_path):
    pairs, pool = tmp_path / "pairs.jsonl", tmp_path / "out" / "pool"
    pairs.write_text(f'{{"question": "How many towns?", "sql": "{COUNT_SQL}"}}')
    assert command("pool", "build", pairs, "--out", pool).status == 0
    before = pool.read_bytes()
    assert "Can't write" in command("pool", "build", pairs, "--out", pool, FSIZE=2_000).errors
    assert (list_files(pool.parent), pool.read_bytes()) == ([pool], before)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_an_export_to_a_full_disk_fails(towns):
    export = [sys.executable, "-m", "dail_sql", "sql", towns, COUNT_SQL, "--format", "csv"]
    with open("/dev/full", "w") as full_device:  # noqa: PTH123
        result = subprocess.run(export, stdout=full_device, stderr=subprocess.PIPE, text=True)
    assert result.returncode != 0
    assert result.stderr.splitlines() == ["Error: No space left on device"]


def test_a_cache_that_is_deleted_under_a_running_program(towns, tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path / "cache"))
    with Dail(towns, "m", k=0) as dail:
        before = dail.prompt("Is graz a town?").text
        shutil.rmtree(tmp_path / "cache")
        towns.touch()
        assert dail.prompt("Is graz a town?").text == before
