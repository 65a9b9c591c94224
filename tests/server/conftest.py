import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2
import pytest
from scripted import ScriptedServer


@pytest.fixture(scope="session")
def launch_server(tmp_path_factory):
    """A context manager that runs a `dail` command on a free port and yields its URL."""

    @contextmanager
    def launch(*arguments, knowledge=None):
        directory = tmp_path_factory.mktemp("served")
        command = [sys.executable, "-m", "dail_sql", *map(str, arguments), "--port", "0"]
        log_path = directory / "log"
        command += ["--knowledge", knowledge or directory / "k.yaml"]
        with log_path.open("w") as stderr:
            process = subprocess.Popen(command, stderr=stderr)
        try:
            while not (match := re.search(r"Listening at (\S+)\n", log_path.read_text())):
                assert process.poll() is None, log_path.read_text()
                time.sleep(0.02)
            yield match[1]
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(20)
        assert "Traceback" not in log_path.read_text(), log_path.read_text()

    return launch


@pytest.fixture(scope="session")
def model():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(scope="session")
def model_options(model):
    return ["--model", "gpt-4o-mini", "--base-url", model.url]


@pytest.fixture(scope="session")
def server_knowledge_path(tmp_path_factory):
    return tmp_path_factory.mktemp("knowledge") / "k.yaml"


@pytest.fixture
def knowledge_file(server_knowledge_path):
    """The knowledge file of the server at `server_url`, deleted after the test."""
    yield server_knowledge_path
    server_knowledge_path.unlink(missing_ok=True)


@pytest.fixture(scope="session")
def server_url(launch_server, model_options, server_knowledge_path):
    options = ["--max-rows", "300", "--timeout", "600", "--exclude", "customers.email"]
    with launch_server(
        "serve", "demo", *model_options, *options, knowledge=server_knowledge_path
    ) as url:
        yield url


@pytest.fixture
def api(server_url):
    with httpx2.Client(base_url=server_url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def endless_query():
    return "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


@pytest.fixture(scope="session")
def wait_until():
    def poll(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "The condition was still false after 30 s."
            time.sleep(0.02)

    return poll
