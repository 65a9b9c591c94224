"""Add to the profiles what the samples show of each table's grain and references."""

import time
from collections.abc import Mapping
from dataclasses import replace

from dail_sql.databases import Database
from dail_sql.profiling.grain import infer_grain
from dail_sql.profiling.references import ReferenceFinder
from dail_sql.profiling.structure_types import TableSample, TableStructure
from dail_sql.profiling.types import Profiles, TableProfile

_GRAIN_TIMEOUT = 1.0
_REFERENCE_TIMEOUT = 1.0


def add_structures(
    database: Database, samples: Mapping[str, TableSample], profiles: Profiles
) -> dict[str, TableProfile]:
    finder = ReferenceFinder(database, samples, profiles, time.monotonic() + _REFERENCE_TIMEOUT)
    finder.find_references()
    result, deadline = dict(profiles), time.monotonic() + _GRAIN_TIMEOUT
    for table in (table for table in database.get_schema().tables if table.key in samples):
        keys = TableStructure(
            references=finder.references[table.key],
            refuted_columns=finder.refuted_columns[table.key],
        )
        profile = replace(profiles[table.key], structure=keys)
        if time.monotonic() < deadline:
            grain = infer_grain(table, samples[table.key], profile, database.dialect)
            structure = grain._replace(
                references=keys.references, refuted_columns=keys.refuted_columns
            )
            profile = replace(profile, structure=structure)
        result[table.key] = profile
    return result
