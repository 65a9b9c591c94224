"""Build a pool from pairs of question and SQL."""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing

from sqlglot import exp

from dail_sql.databases import Database
from dail_sql.databases.sqlite.backend import allow_double_quoted_strings
from dail_sql.errors import InputError, QueryError
from dail_sql.examples.example import Example
from dail_sql.examples.pool import Pool
from dail_sql.examples.predictor.features import extract_features
from dail_sql.examples.predictor.training import fit_predictor
from dail_sql.linking.linker import Linker
from dail_sql.linking.mentions import Mentions
from dail_sql.profiling.sampling import ColumnValues, sample_for_masking
from dail_sql.schema import Column, Schema, Table
from dail_sql.sql.guard import guard_query
from dail_sql.sql.skeleton import build_skeleton
from dail_sql.sql.transpile import EXAMPLE_DIALECT
from dail_sql.text.tokenizer import normalize_value


def build_pool(
    pairs: Sequence[Example],
    open_database: Callable[[str], Database] | None = None,
    *,
    link_values: bool = True,
    name: str = "pool",
) -> Pool:
    """Mask and index `pairs`. Without `open_database`, infer a schema from each query."""
    by_database: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, pair in enumerate(pairs):
        by_database[pair.db_id][pair.sql].append(position)
    examples = list(pairs)
    features: list[Sequence[str]] = [()] * len(pairs)
    schemas, empty_linker = {}, Linker(Schema((), EXAMPLE_DIALECT))

    def analyze_pairs(sql: str, positions: list[int], linker: Linker, runs: bool) -> None:
        skeleton = build_skeleton(sql, names=linker.schema.names, dialect=EXAMPLE_DIALECT)
        for position in positions:
            pair = pairs[position]
            links = linker.link(pair.question)
            examples[position] = pair._replace(masked=links.masked, skeleton=skeleton, runs=runs)
            features[position] = tuple(map(sys.intern, extract_features(Mentions(links, linker))))

    for db_id, queries in by_database.items():
        if open_database is None:
            for sql, positions in queries.items():
                inferred = _infer_linker(sql)
                analyze_pairs(sql, positions, inferred or empty_linker, inferred is not None)
            continue
        # Many of Spider's gold queries have "double-quoted" strings.
        with closing(allow_double_quoted_strings(open_database(db_id))) as database:
            schemas[db_id] = database.get_schema()
            linker = Linker(schemas[db_id], sample_for_masking(database) if link_values else ())
            for sql, positions in queries.items():
                analyze_pairs(sql, positions, linker, _is_valid(sql, database))

    valid = [position for position, example in enumerate(examples) if example.runs]
    if not valid:
        raise InputError(f"None of the {len(pairs)} pairs has a query that runs.")
    predictor = fit_predictor([examples[i] for i in valid], [features[i] for i in valid])
    return Pool.assemble(examples, schemas, predictor, features, name)


def _is_valid(sql: str, database: Database) -> bool:
    try:
        database.check_compiles(sql)  # Not `validate`: its guard would slow a build by 25%.
    except QueryError:
        return False
    return True


def _infer_linker(sql: str) -> Linker | None:
    """Build a linker from the tables, columns and strings in `sql`. None if `sql` is invalid."""
    try:
        tree = guard_query(sql, EXAMPLE_DIALECT)
    except QueryError:
        return None
    if tree is None:
        return None
    tables = {table.alias_or_name.lower(): table.name for table in tree.find_all(exp.Table)}
    if not tables:
        return Linker(Schema((), EXAMPLE_DIALECT))
    first_table = next(iter(tables.values()))
    columns: dict[str, dict[str, Column]] = {name: {} for name in tables.values()}
    for column in tree.find_all(exp.Column):
        columns[tables.get(column.table.lower(), first_table)][column.name] = Column(column.name)
    strings = [node.name.strip("%") for node in tree.find_all(exp.Literal) if node.is_string]
    return Linker(
        Schema(
            tuple(Table(name, tuple(columns[name].values())) for name in columns), EXAMPLE_DIALECT
        ),
        [ColumnValues(first_table, "", strings, list(map(normalize_value, strings)))],
    )
