"""References to an excluded column that the syntax tree does not show as a column."""

from contextlib import closing

import pytest

from dail_sql.databases import open_database
from dail_sql.databases.access.restricted import restrict_database
from dail_sql.errors import QueryError, QueryRefused

SCRIPT = "CREATE TABLE clients (id INT PRIMARY KEY, doc JSON)"


def test_a_json_accessor_that_parses_as_a_lambda(create_database, engine):
    path = "a" if engine == "postgresql" else "$.a"
    sql = f"SELECT concat(doc->'{path}', '') FROM clients"
    with closing(open_database(create_database(SCRIPT).url)) as database:
        if engine != "mariadb":  # It has no -> operator.
            assert database.run(sql).rows == ()
        with pytest.raises(QueryError):
            restrict_database(database, exclude="clients.doc").run(sql)


def test_a_cast_to_a_row_type(postgresql):
    with closing(open_database(postgresql.create_database(SCRIPT).url)) as database:
        restricted = restrict_database(database, exclude="clients.doc")
        for value in ("NULL::clients", 'CAST(NULL AS public."clients")', "(NULL::clients[])[1]"):
            with pytest.raises(QueryRefused):
                restricted.run(f"SELECT ({value}).*")
        assert restricted.run("SELECT id::text FROM clients").rows == ()
