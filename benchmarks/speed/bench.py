"""The benchmark's shared state, timers and table output."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

from scripted import ScriptedServer

MODEL = "gpt-4o"
DAIL = (sys.executable, "-m", "dail_sql")


@dataclass(frozen=True)
class Benchmark:
    data: Path
    work_directory: Path
    temp_directory: Path
    seed: int
    model: ScriptedServer
    plot: Path | None

    @property
    def chinook(self):
        return self.data / "chinook" / "Chinook_Sqlite.sqlite"

    def get_input(self, write, size, suffix=""):
        """Return the file that `write(path, size, random)` creates, cached in `work_directory`."""
        path = self.work_directory / f"seed-{self.seed}" / f"{write.__name__}-{size}{suffix}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = self.temp_directory / path.name
            write(partial, size, Random(self.seed))
            path.write_bytes(partial.read_bytes())
        return path

    def script_model(self, replies):
        """Make the model reply with the SQL of the last question in each prompt."""

        def reply(request):
            return replies[max(replies, key=request["messages"][-1]["content"].rfind)]

        self.model.requests.clear()
        self.model.set_script(reply)


class ProcessStats(NamedTuple):
    cpu: float
    mib: float
    wall: float
    output: str

    def __str__(self):
        return f"{self.cpu:.2f} s, {self.mib:.0f} MiB"


def run_process(*command, text="", **options):
    """Run `command` under GNU time. Unlike wait4, its peak memory excludes the parent's."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["/usr/bin/time", "-f", "%U %S %M %e", "-o", report.name, *map(str, command)]
        completed = subprocess.run(timed, input=text, capture_output=True, text=True, **options)
        if completed.returncode:
            sys.exit(f"{' '.join(timed[5:])[:300]} failed:\n{completed.stderr[-2000:]}")
        user, system, kib, wall = map(float, report.read().split())
    return ProcessStats(user + system, kib / 1024, wall, completed.stdout)


def get_cpu_seconds(pid):
    """Read the CPU clock of `pid`, with the id that clock_getcpuclockid would return."""
    return time.clock_gettime(~pid << 3 | 2)


def measure_thread_cpu(function, *arguments):
    started = time.thread_time()
    function(*arguments)
    return time.thread_time() - started


def print_heading(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}", flush=True)


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
