"""Column profiles on every engine: their content, their privacy and their staleness."""

import json
import logging
import re
import time
from contextlib import closing

import pytest

from dail_sql.databases import open_database
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.progress import Job

ROW_COUNT = 8_000
JSON_TYPES = {"postgresql": "JSONB", "mysql": "JSON", "mariadb": "JSON", "duckdb": "JSON"}


def build_row(index):
    document = {
        "device": {"os": ("ios", "android")[index % 2], "width": index % 900},
        "tags": ["sso", "bug"][: index % 3],
        "owner": {"k": f"person{index % 2}@example.com", "pin": "7391"},
        "votes": {f"voter{index % 2}@example.com": 1},
    }
    cells = (
        "purged" if index == 7_777 else f"kind {index % 50}",
        (1, 2, 9)[index % 3],
        -1 if index % 7 == 0 else index % 300,
        (0, 99991231, 20240101 + index % 28)[min(index % 20, 2)],
        ("", "N/A", f"{13 + index % 15}/0{1 + index % 9}/2023")[min(index % 20, 2)],
        "9999-12-31" if index % 2 else f"2021-03-{10 + index % 15}",
        str(index * 7 % 1300 / 4),
        (4242424242424242, 5555555555554444)[index % 2],
        ("Roman Catholic", "Sunni Muslim", "None")[index % 3],
        json.dumps(document),
    )
    return f"({index}, {1 + index % 3}, {', '.join(map(repr, cells))})"


@pytest.fixture(scope="module")
def events_url(create_database, engine):
    rows = ", ".join(map(build_row, range(1, ROW_COUNT + 1)))
    if engine in ("mysql", "mariadb"):  # `create_database` would take them for quoted names.
        rows = re.sub(
            r"'(\{.*?)'", lambda m: f"CONVERT(0x{m[1].encode().hex()} USING utf8mb4)", rows
        )
    return create_database(
        f"""CREATE TABLE plans (id INT PRIMARY KEY, name VARCHAR(20), fee INT);
        INSERT INTO plans VALUES (1, 'Starter', 4917), (2, 'Business Plus', 19917), (3, 'Max', 1);
        CREATE TABLE drivers (id INT PRIMARY KEY, name VARCHAR(20));
        INSERT INTO drivers VALUES (1, 'Ingeborg'), (2, 'Thaddeus'), (3, 'Oluwaseun');
        CREATE TABLE events (id INT PRIMARY KEY, plan_id INT, evt VARCHAR(20), stat SMALLINT,
          wait INT, budat INT, sent VARCHAR(10), ends DATE, amt VARCHAR(10), k BIGINT,
          r VARCHAR(20), props {JSON_TYPES.get(engine, "TEXT")});
        INSERT INTO events VALUES {rows};
        CREATE VIEW trips AS SELECT e.stat, d.name AS who FROM events e, drivers d
          WHERE e.id < 99"""
    ).url


pytestmark = pytest.mark.usefixtures("cache_directory")


def load_profiles(url):
    with closing(open_database(url)) as database:
        return LinkerCache(database, values=True).get_linker().profiles


def test_each_kind_of_column_is_described(events_url):
    profiles = load_profiles(events_url)
    events = profiles["events"]
    columns = events.columns
    assert (events.is_complete, ROW_COUNT / 2 < events.row_count < ROW_COUNT * 2) == (False, True)
    assert (len(columns["evt"].labels), columns["evt"].labels[-1]) == (51, "purged")
    assert (columns["evt"].has_all_labels, columns["id"].is_unique) == (True, True)
    assert sorted(columns["stat"].labels) == ["1", "2", "9"]
    assert (columns["wait"].sentinels, columns["wait"].value_range) == (["-1"], ("0", "300"))
    assert {
        name: (columns[name].date_format, sorted(columns[name].sentinels))
        for name in ("budat", "sent")
    } == {"budat": ("YYYYMMDD", ["0", "99991231"]), "sent": ("DD/MM/YYYY", ["", "N/A"])}
    assert columns["ends"].sentinels == ["9999-12-31"]
    assert columns["ends"].value_range == ("2021-01-01", "2021-12-31")
    assert [name for name, column in columns.items() if column.is_numeric_text] == ["amt"]
    paths = {path.keys: (path.type, sorted(path.labels)) for path in columns["props"].json_paths}
    assert paths["device", "os"] == ("string", ["android", "ios"])
    assert paths["device", "width"] == ("integer", [])
    assert paths["tags", "[]"] == ("string", ["bug", "sso"])
    assert paths["votes", "*"] == ("integer", [])
    expected_labels = {"1": "Starter", "2": "Business Plus", "3": "Max"}
    assert profiles["plans"].columns["id"].code_labels == expected_labels
    assert sorted(profiles["trips"].columns["stat"].labels) == ["1", "2", "9"]


def test_a_profile_holds_no_private_value_and_is_loaded_unchanged(events_url, cache_directory):
    profiles = load_profiles(events_url)
    (entry,) = cache_directory.iterdir()
    modified_at, content = entry.stat().st_mtime_ns, entry.read_bytes()[32:].decode()
    sensitive_values = ("example.com", '"7391"', "4242424242", "Catholic")
    assert [value for value in sensitive_values if value in content] == []
    assert [value for value in ("Ingeborg", "4917") if value in repr(profiles)] == []
    loaded = load_profiles(events_url)
    assert json.dumps(loaded, default=vars) == json.dumps(profiles, default=vars)
    assert entry.stat().st_mtime_ns == modified_at


def test_slow_profiling_reports_progress(events_url, caplog, monkeypatch):
    monkeypatch.setattr("dail_sql.profiling.builder._NOTICE_CELLS", 1_000)
    steps = []
    with caplog.at_level(logging.INFO, "dail_sql"):
        for _ in ("built", "cached"):
            Job(steps.append).run(lambda: load_profiles(events_url))
    assert (steps, caplog.text.count("Profiling")) == (["profile"], 1)


def test_native_arrays_and_structs_are_described(create_database, engine):
    if engine not in ("postgresql", "duckdb"):
        pytest.skip("The engine has no arrays.")
    declaration = "CREATE TYPE size AS " + ("STRUCT" if engine == "duckdb" else "")
    rows = ", ".join(
        f"(ARRAY['a b', 'c,d'], ARRAY['u{i % 2}@example.com'], ROW('cm'))" for i in range(30)
    )
    url = create_database(
        f"""{declaration}(unit TEXT); CREATE TABLE t (tags TEXT[], cc TEXT[], box size);
        INSERT INTO t VALUES {rows}"""
    ).url
    tags, recipients, box = load_profiles(url)["t"].columns.values()
    assert (tags.is_array, sorted(tags.labels)) == (True, ["a b", "c,d"])
    assert (recipients.is_sensitive, recipients.labels) == (True, ())
    assert [path[:3] for path in box.json_paths] == [(("unit",), "string", ["cm"])]


def test_statistics_supply_labels_when_a_scan_is_over_budget(postgresql, monkeypatch):
    monkeypatch.setattr("dail_sql.profiling.builder._TOTAL_SCAN_TIMEOUT", 0)
    monkeypatch.setattr("dail_sql.profiling.builder._MAX_ROWS_PER_TABLE", 100)
    created = postgresql.create_database(
        """CREATE TABLE t AS SELECT CASE WHEN i / 2 = 4500 THEN 'rare' ELSE 'usual' END AS state
        FROM generate_series(1, 20000) i; ANALYZE t"""
    )
    state = load_profiles(created.url)["t"].columns["state"]
    assert (state.labels, state.has_all_labels) == (["usual", "rare"], False)


@pytest.mark.parametrize(
    ("added_row_count", "elapsed_seconds", "is_rebuilt"),
    [(1, 0, False), (1, 100, False), (1, 1_000, True), (500, 100, True)],
)
def test_a_server_profile_is_stale_until_it_is_old_or_a_table_is_resized(
    postgresql, monkeypatch, added_row_count, elapsed_seconds, is_rebuilt
):
    created = postgresql.create_database(
        "CREATE TABLE t AS SELECT 'old' AS state FROM generate_series(1, 50); ANALYZE t"
    )
    with closing(open_database(created.url)) as database:
        cache = LinkerCache(database, values=True)
        assert cache.get_linker().profiles["t"].columns["state"].has_all_labels
        created.write(
            f"INSERT INTO t SELECT 'new' FROM generate_series(1, {added_row_count}); ANALYZE t"
        )
        now = time.time() + elapsed_seconds
        monkeypatch.setattr("dail_sql.profiling.store.time.time", lambda: now)
        linker = cache.get_linker()
        table = linker.profiles["t"]
        assert ("new" in table.columns["state"].labels) == is_rebuilt
        assert table.columns["state"].has_all_labels == table.is_complete == is_rebuilt
        assert table.is_stale != is_rebuilt
        created.write("INSERT INTO t VALUES ('newer')")
        assert is_rebuilt or cache.get_linker() is linker
