import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from servers import MariaDBServer, PostgresServer, create_file_database

from dail_sql import Dail
from dail_sql.progress import Cancelled, Job
from dail_sql.server.http.app import build_web_app
from dail_sql.server.worker_pool import QueueFullError, WorkerPool, WorkerPools


def test_a_single_worker_runs_tasks_in_order_and_skips_cancelled_ones():
    async def run_scenario():
        pool, release, completed = (
            WorkerPools.sized(max_concurrency=1).questions,
            threading.Event(),
            [],
        )
        first = asyncio.create_task(pool.run(release.wait))
        queued = [asyncio.create_task(pool.run(lambda n=n: completed.append(n))) for n in range(3)]
        await asyncio.sleep(0)
        first.cancel()
        queued[1].cancel()
        await asyncio.wait([first, queued[1]])
        assert (pool.load, completed) == (3, [])  # The first task still holds its slot.
        release.set()
        await asyncio.wait(queued)
        assert (pool.load, completed) == (0, [0, 2])

    asyncio.run(run_scenario())


def test_a_full_queue_gives_429_until_it_drains():
    async def run_scenario(dail):
        pool, release = WorkerPool(1, 1, queue_timeout=0.01), threading.Event()
        transport = httpx2.ASGITransport(build_web_app(dail, WorkerPools(pool, pool, pool)))
        client = httpx2.AsyncClient(transport=transport, base_url="http://localhost")
        running, waiting = (asyncio.create_task(pool.run(release.wait)) for _ in range(2))
        await asyncio.sleep(0)
        with pytest.raises(QueueFullError):
            pool.check_capacity()
        refused = await client.post("/api/ask", json={"question": "How many?"})
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        with pytest.raises(QueueFullError):
            await waiting
        release.set()
        await running
        assert (await client.post("/api/sql", json={"sql": "SELECT 1"})).status_code == 200

    with Dail("demo", "uncalled") as dail:
        asyncio.run(run_scenario(dail))


_SETUP_SQL = "CREATE TABLE t (a INT); INSERT INTO t VALUES " + ",".join(
    f"({n})" for n in range(999)
)
_SLOW_QUERY = "SELECT max(p.a + q.a + r.a + s.a) FROM t p, t q, t r, t s"


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_cancelling_stops_a_query_on_a_file(engine, tmp_path, wait_until):
    with Dail(
        create_file_database(engine, tmp_path, _SETUP_SQL).url, "uncalled", timeout=600
    ) as dail:
        job = Job()
        _assert_cancellable(dail, job, lambda: wait_until(lambda: job._interrupt))


@pytest.mark.parametrize("server_class", [PostgresServer, MariaDBServer])
def test_cancelling_stops_a_query_on_a_server(server_class, wait_until):
    with (
        server_class() as server,
        Dail(server.create_database(_SETUP_SQL).url, "uncalled", timeout=600) as dail,
    ):
        job = Job()

        def has_started():
            return job._interrupt and server.write(server.active_queries_sql)

        _assert_cancellable(dail, job, lambda: wait_until(has_started))
        wait_until(lambda: not server.write(server.active_queries_sql))


def _assert_cancellable(dail, job, wait_for_start):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job.run, lambda: dail.run_sql(_SLOW_QUERY))
        wait_for_start()
        job.cancel()
        assert isinstance(running.exception(30), Cancelled)
    assert dail.run_sql("SELECT count(*) FROM t").rows == ((999,),)
