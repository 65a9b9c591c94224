import json
import os
import resource
import subprocess
import sys
from typing import NamedTuple

import pytest


class CommandResult(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def json(self):
        return json.loads(self.output)


@pytest.fixture
def command():
    """Runs `dail` in a subprocess under rlimits such as `AS=2**30`, and asserts no traceback."""

    def run_command(*arguments, cache=None, text="", **limits):
        def set_resource_limits():
            for name, limit in {"CPU": 60, **limits}.items():
                resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))

        process = subprocess.run(
            [sys.executable, "-m", "dail_sql", *map(str, arguments)],
            env=os.environ | ({"DAIL_CACHE_DIR": str(cache)} if cache else {}),
            preexec_fn=set_resource_limits,
            input=text,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert "Traceback" not in process.stderr, process.stderr
        return CommandResult(process.returncode, process.stdout, process.stderr)

    return run_command


@pytest.fixture
def towns(make_sqlite):
    return make_sqlite(
        "CREATE TABLE towns (name TEXT); INSERT INTO towns VALUES ('Graz'), ('Cork')"
    )
