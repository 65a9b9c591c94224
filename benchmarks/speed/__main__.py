"""Times the product through every interface, and its peers, in one run. Needs Linux.

    python benchmarks/speed DATA [PART...] [--work DIR] [--seed N] [--plot FILE]

Times are CPU time, with a scripted model on loopback, unless a row says otherwise.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Child processes need cached bytecode.
sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from bench import Benchmark
from commands import measure_commands
from extremes import measure_embedded, measure_extremes
from growth import measure_growth
from load import measure_load
from peers import measure_peers
from scripted import ScriptedServer

PARTS = {
    "peers": measure_peers,
    "growth": measure_growth,
    "commands": measure_commands,
    "extremes": measure_extremes,
    "load": measure_load,
    "embedded": measure_embedded,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="The directory that holds spider/ and chinook/.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"Any of {', '.join(PARTS)}.")
    parser.add_argument("--work", type=Path, help="Keeps the inputs and the peers' environments.")
    parser.add_argument("--seed", type=int, default=0, help="Another seed gives other inputs.")
    parser.add_argument("--plot", type=Path, help="An SVG file, for the peers' figures.")
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"There is no part {min(unknown)}.")
    with tempfile.TemporaryDirectory() as temporary, ScriptedServer() as model:
        work = (options.work or Path(temporary)).resolve()
        bench = Benchmark(
            options.data.resolve(), work, Path(temporary), options.seed, model, options.plot
        )
        os.environ |= {
            "DAIL_CACHE_DIR": f"{temporary}/cache",
            "DAIL_CONFIG": f"{temporary}/none.toml",
            "DAIL_KNOWLEDGE_DIR": temporary,
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "scripted",
        }
        for name in options.parts or PARTS:
            PARTS[name](bench)


main()
