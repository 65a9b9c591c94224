"""Count the statements that one question sends to a server, from the server's own log.

python benchmarks/statements.py
"""

import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from scripted import ScriptedServer
from servers import MariaDBServer, MySQLServer, PostgresServer

from dail_sql import Dail

SCRIPT = """
CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(9), total INT, notes TEXT);
INSERT INTO orders VALUES (1, 'paid', 5, ''), (2, 'open', 7, '');
CREATE VIEW paid_orders AS SELECT id, total FROM orders WHERE status = 'paid'"""
QUERIES = (
    "SELECT sum(total) AS revenue FROM orders WHERE status = 'paid'",
    "SELECT max(o.total) AS largest FROM orders o",
    "SELECT count(*) AS order_count FROM paid_orders",
)


def enable_log(server):
    if isinstance(server, PostgresServer):
        server.write("ALTER SYSTEM SET log_statement = 'all'")
        server.write("SELECT pg_reload_conf()")
        return server.directory / "log"
    path = server.directory / "general.log"
    server.write(f"SET GLOBAL general_log_file = '{path}', GLOBAL general_log = 1")
    return path


def count_statements(log):
    """Return the log entries, and the statements: one PostgreSQL message can hold several."""
    entry_count = len(re.findall(r"LOG:  (?:statement|execute)| Query\t", log))
    return entry_count, entry_count + len(re.findall(r"; (?:SELECT|SET)\b|; \n\tSELECT", log))


def measure_server(server, model):
    created, log = server.create_database(SCRIPT), enable_log(server)
    order_ids = iter(range(3, 1000))
    for scenario in ("idle", "after a write", "after a write, with exclude"):
        exclude = "orders.notes" if "exclude" in scenario else None
        with Dail(created.url, "scripted", base_url=model.url, exclude=exclude) as dail:
            model.set_script("SELECT count(*) FROM orders")
            dail.ask("How many orders are there?")
            cells = []
            for sql in QUERIES:
                if scenario != "idle":
                    created.write(f"INSERT INTO orders VALUES ({next(order_ids)}, 'paid', 1, '')")
                model.set_script(sql)
                offset = log.stat().st_size
                answer = dail.ask("What are the totals of the orders?")
                assert answer.rows, answer.error
                cells.append(
                    "{} / {}".format(*count_statements(log.read_bytes()[offset:].decode()))
                )
        print(f"| {type(server).__name__.removesuffix('Server')}, {scenario} |", *cells, sep="  ")


if __name__ == "__main__":
    print("Log entries / statements, for two queries on a table and the first one on a view")
    with tempfile.TemporaryDirectory() as directory, ScriptedServer() as scripted_model:
        os.environ["DAIL_CACHE_DIR"] = os.environ["DAIL_KNOWLEDGE_DIR"] = directory
        for server_class in (PostgresServer, MySQLServer, MariaDBServer):
            with server_class() as database_server:
                measure_server(database_server, scripted_model)
