"""dail-sql beside LangChain, LlamaIndex and Vanna, on Chinook, with one scripted model."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import mean, median
from typing import NamedTuple

from bench import DAIL, MODEL, print_heading, print_row, run_process

from dail_sql.evaluation.datasets import open_dataset
from dail_sql.hub_timeouts import clamp_hub_timeouts
from dail_sql.models.tokens import count_tokens

PEER_SCRIPT = Path(__file__).with_name("peer_process.py")
PACKAGES = {
    "langchain": "langchain langchain-classic langchain-community langchain-openai",
    "llamaindex": "llama-index-core llama-index-llms-openai",
    "vanna": "vanna[chromadb,openai]==0.7.9 tokenizers<1",
}
INTERPRETERS = {"vanna": "python3.14"}  # Its ChromaDB needs onnxruntime, which has no later build.
TITLES = {
    "dail_sql": "dail-sql",
    "langchain": "LangChain",
    "llamaindex": "LlamaIndex",
    "llamaindex_rows_only": "LlamaIndex, rows only",
    "vanna": "Vanna",
}
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "ORT_DISABLE_TELEMETRY": "1",
}
TEMPLATES = (
    (
        "How many tracks by {artist} last over {n} seconds?",
        "SELECT count(*) FROM Album a JOIN Track t ON t.AlbumId = a.AlbumId "
        "WHERE a.AlbumId = {n} AND t.Milliseconds > {n}000",
    ),
    (
        "What is the total of invoice {n}, and which city was billed?",
        "SELECT Total, BillingCity FROM Invoice WHERE InvoiceId = {n}",
    ),
    (
        "List the first {n} albums of {artist} by title.",
        "SELECT Title FROM Album WHERE ArtistId = {id} ORDER BY Title LIMIT {n}",
    ),
)
QUESTIONS, WARM_UPS, COLD_STARTS = 120, 20, 5


class Measurements(NamedTuple):
    cold: float
    mib: float
    warm: float
    overhead: float
    calls: float
    tokens: float


def measure_peers(bench):
    replies = _generate_questions(bench)
    runners = {name: _prepare_peer(bench, name) for name in TITLES}
    bench.script_model(replies)
    one = json.dumps(dict([next(iter(replies.items()))]))
    starts = {name: [] for name in runners}
    for _ in range(COLD_STARTS + 1):  # The first fills caches and compiles.
        for name, run in runners.items():
            starts[name].append(run(one))
    print_heading(
        "Against other libraries",
        *("Library", "Cold, s", "Peak, MiB", "Warm, ms", "Overhead, ms", "Calls", "Tokens"),
    )
    results = {}
    for name, run in runners.items():
        results[TITLES[name]] = measurements = _measure_peer(bench, run, replies, starts[name][1:])
        print_row(
            TITLES[name],
            *map(format, measurements, (".2f", ".0f", ".2f", ".2f", ".0f", ",.0f"), strict=True),
        )

    print_heading("Starting the command", "Command", "Time")
    for title, arguments in (
        ("dail --help", ["--help"]),
        ("dail ask", ["ask", bench.chinook, next(iter(replies)), "--model", MODEL]),
    ):
        runs = sorted(run_process(*DAIL, *arguments) for _ in range(COLD_STARTS))
        print_row(f"`{title}`", runs[COLD_STARTS // 2])
    if bench.plot:
        from plot import write_plot

        write_plot(results, bench.plot)


def _measure_peer(bench, run, replies, starts):
    bench.script_model(replies)
    durations = json.loads(run(json.dumps(replies)).output.splitlines()[-1])
    ask, call, query = (mean(durations[key][WARM_UPS:]) for key in ("ask", "call", "query"))
    prompts = ["\n".join(m["content"] for m in r["messages"]) for r in bench.model.requests]
    prompts = [prompt for prompt in prompts if prompt not in replies]  # Exclude baseline calls.
    calls = len(prompts) / len(replies)
    return Measurements(
        median(start.cpu for start in starts),
        median(start.mib for start in starts),
        1000 * ask,
        1000 * (ask - calls * call - query),
        calls,
        sum(map(count_tokens, prompts)) / len(replies),
    )


def _generate_questions(bench):
    """No two questions or queries are the same, so that no cache of either helps."""
    with closing(sqlite3.connect(f"{bench.chinook.as_uri()}?mode=ro", uri=True)) as database:
        artists = database.execute("SELECT ArtistId, Name FROM Artist JOIN Album USING (ArtistId)")
        artists = artists.fetchall()
    random, replies = Random(bench.seed), {}
    for n in random.sample(range(1, 340), QUESTIONS):
        number, artist = random.choice(artists)
        question, sql = (t.format(n=n, id=number, artist=artist) for t in random.choice(TEMPLATES))
        replies[question] = sql
    return replies


def _prepare_peer(bench, name):
    """Install the library `name`, and return a function that runs it on some questions."""
    directory = bench.work_directory / "peers" / (family := name.partition("_")[0])
    python = directory / "bin" / "python" if family in PACKAGES else Path(sys.executable)
    if not python.exists():
        subprocess.run(
            [INTERPRETERS.get(family, sys.executable), "-m", "venv", directory], check=True
        )
        subprocess.run(
            [python, "-m", "pip", "install", "-q", *PACKAGES[family].split()], check=True
        )

    def run(replies, *arguments):
        command = (python, "-P", PEER_SCRIPT, name, bench.chinook, directory, *arguments)
        return run_process(*command, text=replies, env=os.environ | NO_TELEMETRY)

    if name == "vanna" and not (directory / "store").exists():
        _fetch_embedder(directory / "onnx")
        pairs = open_dataset(bench.data / "spider", "train").select(limit=1_000)
        run(json.dumps({pair.text: pair.gold for pair in pairs}), "prepare")
    return run


def _fetch_embedder(directory):
    """Chroma's default model, from the hub in place of its own bucket."""
    from huggingface_hub import snapshot_download

    clamp_hub_timeouts()
    patterns = ["*.json", "vocab.txt", "onnx/model.onnx"]
    source = Path(snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=patterns))
    directory.mkdir(exist_ok=True)
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        shutil.copy(file, directory)
