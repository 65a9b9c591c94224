"""A pool without a sixth of Spider's training databases, and the questions about those.

Tune on these, never on dev:

python benchmarks/held_out.py SPIDER OUT
dail run SPIDER --pool OUT/pool --questions OUT/questions.json --out OUT/runs --sweep repairs=0,2
"""

import json
import sys
import zlib
from pathlib import Path

from dail_sql.databases import open_database
from dail_sql.evaluation.datasets import open_dataset
from dail_sql.examples.example import Example
from dail_sql.examples.pool_builder import build_pool


def main(spider, output_directory):
    train = open_dataset(spider, "train")
    # The other training file has a few very large databases, which would dominate a sample.
    main_file = json.loads(Path(spider, "train_spider.json").read_text())
    held_out = [row for row in main_file if zlib.crc32(row["db_id"].encode()) % 6 == 0]
    names = {row["db_id"] for row in held_out}
    pairs = [Example(q.text, q.gold, q.db_id) for q in train.questions if q.db_id not in names]
    pool = build_pool(pairs, lambda name: open_database(train.get_paths(name)[0]))
    pool.save(Path(output_directory, "pool"))
    Path(output_directory, "questions.json").write_text(json.dumps(held_out))
    print(f"{len(held_out)} questions on {len(names)} databases are held out.")


if __name__ == "__main__":
    main(*sys.argv[1:])
