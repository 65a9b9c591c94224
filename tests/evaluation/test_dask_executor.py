"""A real scheduler and real worker processes, on loopback."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from itertools import count

import pytest
from scripted import Scripted, call_tools, failure

from dail_sql.evaluation.runner import dask_executor

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Dask:
    def __init__(self, directory, stack):
        self._directory, self._stack = directory, stack
        file = directory / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0", f"--scheduler-file={file}")
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.scheduler.poll() is None
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]

    def add_workers(self, worker_count):
        from distributed import Client

        options = (self.address, "--nthreads=1", "--no-nanny")
        with Client(self.address, set_as_default=False) as client:
            expected_count = len(client.nthreads()) + worker_count
            workers = [self._start("worker", *options) for _ in range(worker_count)]
            client.wait_for_workers(expected_count, 120)
        return workers

    def _start(self, *arguments):
        loopback = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
        command = [sys.executable, "-m", "dask", *arguments, *loopback]
        environment = os.environ | {"OPENAI_API_KEY": "sk-the-workers"}
        process = subprocess.Popen(command, cwd=self._directory, env=environment, **QUIET)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with ExitStack() as stack:
        cluster = Dask(tmp_path_factory.mktemp("dask"), stack)
        cluster.workers = cluster.add_workers(2)
        yield cluster


def read_untimed_records(path, read_json_lines):
    return [record | {"seconds": 0} for record in read_json_lines(path / "records.jsonl")]


def test_a_sweep_equals_a_local_one(
    run, dask, server, pool, read_json_lines, tmp_path, monkeypatch
):
    sweep = ("--sweep", "preset=lean,paper")
    run(*sweep, "--out", tmp_path / "local")
    local_calls = len(server.requests)
    monkeypatch.chdir(pool.parent)
    run(*sweep, "--dask", dask.address, "--pool", pool.name)
    for name in ("preset=lean", "preset=paper"):
        local, remote = (
            read_untimed_records(tmp_path / out / name, read_json_lines) for out in ("local", "run")
        )
        assert local == remote
    assert len(server.requests) == 2 * local_calls
    assert server.headers[-1]["authorization"] == "Bearer sk-the-workers"


def test_a_worker_opens_the_pool_once(
    run, dask, server, reply_with_gold, pool, gold_queries, tmp_path
):
    (copy := tmp_path / "copy.pool").write_bytes(pool.read_bytes())
    barrier = threading.Barrier(2, action=lambda: copy.unlink(missing_ok=True), timeout=60)
    calls = count()

    def delete_pool_after_both_workers_start(request):
        if next(calls) < 2:
            barrier.wait()
        return reply_with_gold(request)

    server.set_script(delete_pool_after_both_workers_start)
    run("--dask", dask.address, "--pool", copy, "--sweep", "k=1,2")
    assert (tmp_path / "run" / "k=2" / "predictions.txt").read_text().splitlines() == gold_queries


def test_the_cap_holds_across_workers(run, dask, server, read_json_lines, tmp_path):
    assert "spending cap" in run("--dask", dask.address, "--max-cost", 0.02, status=1).stderr
    replies = read_json_lines(tmp_path / "run" / "replies.jsonl")
    assert 0 < sum(line["usage"]["cost"] for line in replies) <= 0.02
    assert len(replies) == len(server.requests)


def test_a_wrong_api_key_on_a_worker_aborts_the_run(run, dask, server):
    server.set_script(failure(401, "Incorrect API key: sk-the-workers"))
    result = run("--dask", dask.address, status=1)
    assert "On a Dask worker" in result.stderr
    assert "sk-the-workers" not in result.stderr
    assert len(server.requests) <= 2


def test_a_worker_with_other_files_is_refused(run_command, dask, server, tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_KNOWLEDGE_DIR", str(tmp_path))  # The workers have their own.
    run_command("examples", "add", "demo", "One?", "SELECT 1")
    (questions := tmp_path / "questions.csv").write_text("question,sql\nTwo?,SELECT 2\n")
    options = ("--questions", questions, "--out", tmp_path / "run", "--dask", dask.address, "-k", 0)
    result = run_command(
        "run", "demo", *options, "--model", "m", "--base-url", server.url, status=2
    )
    assert "knowledge was" in result.stderr
    assert not server.requests


def test_a_killed_worker_and_then_a_killed_client_lose_nothing(
    run, run_arguments, dask, server, reply_with_gold, read_json_lines, tmp_path
):
    run("--preset", "paper", "--out", tmp_path / "local")
    server.requests.clear()
    calls, blocked, released = count(1), threading.Semaphore(0), threading.Event()

    def block_some_calls(request):
        if (call_number := next(calls)) in (3, 4, 8):
            blocked.release()
            if call_number == 8:
                return Scripted(reply_with_gold(request), delay=1)
            released.wait(60)
        return reply_with_gold(request)

    server.set_script(block_some_calls)
    options = ["--preset", "paper", "--dask", dask.address]
    command = [sys.executable, "-m", "dail_sql", *map(str, run_arguments), *options]
    with subprocess.Popen(command, **QUIET) as client:
        try:
            assert blocked.acquire(timeout=90) and blocked.acquire(timeout=90)
            dask.workers[0].kill()  # Both are in a call.
            released.set()
            assert blocked.acquire(timeout=90)
        finally:
            client.kill()
    dask.workers[:1] = dask.add_workers(1)
    run(*options)
    assert read_untimed_records(tmp_path / "run", read_json_lines) == read_untimed_records(
        tmp_path / "local", read_json_lines
    )
    keys = [line["key"] for line in read_json_lines(tmp_path / "run" / "replies.jsonl")]
    assert len(keys) == len(set(keys)) == 12
    assert len(server.requests) <= 12 + 3  # The dead worker's call, and the dead client's two.


def test_a_scheduler_that_is_idle_lost_or_absent(
    run, server, reply_with_gold, tmp_path, monkeypatch
):
    monkeypatch.setattr(dask_executor, "WORKER_TIMEOUT", 1)
    monkeypatch.setattr(dask_executor, "CONNECT_TIMEOUT", 3)
    with ExitStack() as stack:
        dask = Dask(tmp_path, stack)
        assert "has no workers" in run("--dask", dask.address, status=1).stderr
        dask.add_workers(1)
        server.set_script(
            reply_with_gold, lambda request: (dask.scheduler.kill(), reply_with_gold(request))[1]
        )
        lost = run("--dask", dask.address, status=1).stderr
        assert "keeps 1 of 6 answers" in lost
        assert "Dask could not finish" in lost
    assert "Can't reach a Dask scheduler" in run("--dask", dask.address, status=2).stderr


def test_tool_calls_are_replayed_on_any_worker(run, dask, server, reply_with_gold):
    describe = call_tools(("describe_table", {"table": "animal"}))
    server.set_script("SELECT x FROM absent", describe, describe, reply_with_gold)
    summary = json.loads(run("--limit", 1, "--dask", dask.address, "--format", "json").stdout)
    assert (summary["correct"], len(server.requests)) == (1, 4)
