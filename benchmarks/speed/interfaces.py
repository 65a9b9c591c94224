"""The same questions through each interface. Each function gives the CPU seconds of one answer."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count
from statistics import median

import httpx2
from bench import DAIL, MODEL, get_cpu_seconds, measure_thread_cpu, run_process

from dail_sql import Dail

WARM_UPS = 5


def time_library(database, options, questions):
    def ask(question):
        assert dail.ask(question).rows is not None

    with Dail(database, MODEL, **options) as dail:
        return median([measure_thread_cpu(ask, question) for question in questions][WARM_UPS:])


def time_cli(database, options, questions):
    """A whole process, with the caches that an earlier one left."""
    return run_process(*DAIL, "ask", database, questions[0], *_build_flags(options)).cpu


def time_http(database, options, questions):
    with _start_server("serve", database, "--port", 0, *_build_flags(options)) as server:
        url = server.stderr.readline().split()[-1]
        with httpx2.Client(base_url=url, trust_env=False, timeout=300) as client:

            def ask(question):
                assert client.post("/api/ask", json={"question": question}).json()["columns"]

            return _time_requests(server, ask, questions)


def time_mcp(database, options, questions):
    with _start_server("mcp", database, *_build_flags(options)) as server:
        numbers = count()

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def call(method, **params):
            send(id=next(numbers), method=method, params=params)
            return json.loads(server.stdout.readline())["result"]

        def ask(question):
            assert not call("tools/call", name="ask", arguments={"question": question})["isError"]

        client = {"name": "speed", "version": "1"}
        call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        return _time_requests(server, ask, questions)


def _build_flags(options):
    return [f"--{name}={value}" for name, value in {"model": MODEL, **options}.items()]


@contextmanager
def _start_server(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*DAIL, *map(str, arguments)], text=True, **pipes) as server:
        try:
            yield server
        finally:
            server.kill()


def _time_requests(server, ask, questions):
    durations = []
    for question in questions:
        before = get_cpu_seconds(server.pid)
        ask(question)
        durations.append(get_cpu_seconds(server.pid) - before)
    return median(durations[WARM_UPS:])
