"""Many clients at once on a real `dail serve demo`. Times are wall time."""

import asyncio
import json
import os
import re
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from bench import DAIL, MODEL, get_cpu_seconds

HOST = "127.0.0.1"
SQL = "SELECT name, price FROM products ORDER BY price DESC LIMIT 5"
QUESTIONS = (
    "Which {} products cost the most?",
    "How many customers in Germany placed more than {} orders?",
    "What is the mean total of the last {} orders, by status?",
)
REQUESTS = 20_000
STAGE_TIMEOUT = 240
numbers = count()


async def read_message(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    return head, await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))


def encode_message(first_lines, value):
    body = json.dumps(value)
    head = f"{first_lines}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


class ScriptedModel:
    """Bare sockets, here and in the clients, leave the cores to the server."""

    delay = 0.0

    async def start(self, port=0):
        self._writers = set()
        self._server = await asyncio.start_server(self._serve, HOST, port, backlog=1024)
        self.port = self._server.sockets[0].getsockname()[1]

    def stop(self):
        self._server.close()
        for writer in self._writers:
            writer.close()

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        choices = [{"message": {"content": SQL}, "finish_reason": "stop"}]
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                _, request = await read_message(reader)
                await asyncio.sleep(self.delay)
                usage = {"prompt_tokens": len(request) // 4, "completion_tokens": 15}
                writer.write(
                    encode_message("HTTP/1.1 200 OK", {"choices": choices, "usage": usage})
                )


async def run_clients(port, clients, requests_per_client, arrival_seconds=0.0):
    """The status and the seconds of every request. No two questions are the same."""
    timings = []

    async def run_client(index):
        await asyncio.sleep(arrival_seconds * index / clients)
        reader, writer = await asyncio.open_connection(HOST, port)
        with closing(writer):
            for _ in range(requests_per_client):
                number, started = next(numbers), time.perf_counter()
                question = {"question": QUESTIONS[number % len(QUESTIONS)].format(number)}
                writer.write(encode_message(f"POST /api/ask HTTP/1.1\r\nHost: {HOST}", question))
                head, body = await read_message(reader)
                timings.append((status := int(head.split()[1]), time.perf_counter() - started))
                assert status != 200 or len(json.loads(body)["rows"]) == 5

    await asyncio.wait_for(asyncio.gather(*map(run_client, range(clients))), STAGE_TIMEOUT)
    return timings


def summarize_timings(timings):
    seconds = sorted(duration for _, duration in timings)
    p50, p99 = (seconds[int(quantile * len(seconds))] for quantile in (0.5, 0.99))
    return f"p50 {p50:.3f} s, p99 {p99:.3f} s, statuses {dict(Counter(s for s, _ in timings))}"


def get_memory_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


async def measure(pid, port, model):
    await run_clients(port, 8, 25)
    timings, memory = [], []
    started, cpu = time.perf_counter(), get_cpu_seconds(pid)
    for _ in range(5):
        timings += await run_clients(port, 8, REQUESTS // 40)
        memory.append(f"{get_memory_mb(pid):.0f}")
    rate, cpu = len(timings) / (time.perf_counter() - started), get_cpu_seconds(pid) - cpu
    print(f"Instant model, 8 clients: {rate:.0f} requests/s, {summarize_timings(timings)}")
    print(f"  {1000 * cpu / len(timings):.1f} ms of CPU a request")
    print(f"  MB after each fifth: {', '.join(memory)}")

    model.delay = 1.0
    print(f"1 s model, 64 clients at once: {summarize_timings(await run_clients(port, 64, 15))}")
    timings = await run_clients(port, 64, 15, 1.0)
    print(f"1 s model, 64 clients arriving over 1 s: {summarize_timings(timings)}")
    print(f"1 s model, 500 clients at once: {summarize_timings(await run_clients(port, 500, 1))}")

    model.delay = 0.0
    model.stop()
    print(f"Model's server down: {summarize_timings(await run_clients(port, 8, 1))}")
    await model.start(model.port)
    print(f"Model's server back: {summarize_timings(await run_clients(port, 8, 10))}")


async def serve_and_measure():
    model = ScriptedModel()
    await model.start()
    server = await asyncio.create_subprocess_exec(
        *(*DAIL, "serve", "demo", "--port", "0"),
        *("--model", MODEL, "--base-url", f"http://{HOST}:{model.port}/v1"),
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        port = int((await server.stderr.readline()).rpartition(b":")[2])
        await measure(server.pid, port, model)
    finally:
        server.terminate()
        sys.stderr.buffer.write((await server.communicate())[1])
        model.stop()


def measure_load(bench):
    print("\n## Load\n")
    asyncio.run(serve_and_measure())
