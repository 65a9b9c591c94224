import shutil
from functools import cache
from itertools import islice
from pathlib import Path

import grimp

import dail_sql
from dail_sql.examples import starter
from dail_sql.examples.starter import load_starter_pairs, open_starter_database


def test_every_starter_query_runs():
    pairs, open_database = load_starter_pairs(), cache(open_starter_database)
    assert len({pair.question for pair in pairs}) >= 2_000
    for pair in islice(pairs, 0, None, 2):
        assert open_database(pair.db_id).run(pair.sql).columns, pair


def test_the_source_digest_covers_the_data_and_every_imported_module(tmp_path):
    package = tmp_path / "dail_sql"
    shutil.copytree(Path(dail_sql.__file__).parent, package)
    graph = grimp.build_graph("dail_sql", cache_dir=None)
    modules = graph.find_upstream_modules(starter.__name__) | {starter.__name__}
    assert "dail_sql.examples.predictor.training" in modules
    stems = [tmp_path.joinpath(*module.split(".")) for module in modules]
    paths = [stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems]
    paths += (package / "examples" / "starter").glob("bakery.*")
    for path in paths:
        digest = starter._compute_source_digest(package)
        path.write_bytes(path.read_bytes() + b"\n")
        assert starter._compute_source_digest(package) != digest, path
