import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scripted import Scripted, failure

from dail_sql import Dail, InputError

REPLIES = (Path(__file__).parents[1] / "cases" / "replies.jsonl").read_text().splitlines()
COUNT = "SELECT count(*) FROM products"
OTHER = "SELECT count(*) FROM orders"
PAPER = {"preset": "paper", "embedder": "ngrams"}


@pytest.fixture
def ask(server):
    def ask(
        *replies, database="demo", question="How many products are there?", draft=None, **options
    ):
        server.set_script(*replies)
        with Dail(database, "scripted", base_url=server.url, **options) as dail:
            return dail.ask(question, draft=draft)

    return ask


@pytest.mark.parametrize("case", [*map(json.loads, REPLIES)], ids=lambda case: case["kind"])
def test_reply(case, ask, chinook):
    answer = ask(Scripted(case["reply"], case.get("finish_reason", "stop")), database=chinook)
    assert answer.to_json()["rows"] == case["rows"]
    assert (answer.error is None) == (case["rows"] is not None)


@pytest.mark.parametrize("sql", [COUNT, "SELECT name FROM products WHERE price < 0"])
def test_an_answer_that_runs_costs_one_call_even_if_empty(ask, server, sql):
    answer = ask(sql)
    assert (answer.sql, answer.usage.calls) == (sql, 1)
    assert answer.prompt == "\n\n".join(m["content"] for m in server.requests[0]["messages"])


@pytest.mark.parametrize("reply", ["DELETE FROM orders", "There is nothing about that."])
def test_a_write_or_a_refusal_is_not_retried(ask, reply):
    answer = ask(reply, COUNT)
    assert (answer.rows, answer.usage.calls) == (None, 1)


def test_a_failed_query_is_repaired_with_the_error(ask, server):
    answer = ask("SELECT count(*) FROM stock", COUNT)
    assert (answer.rows, answer.usage.calls) == (((24,),), 2)
    assert "no such table: stock" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("repairs", [0, 2])
def test_repairs_are_bounded(ask, repairs):
    answer = ask(*(f"SELECT x{i} FROM products" for i in range(9)), repairs=repairs)
    assert answer.usage.calls == repairs + 1
    assert answer.error == f"no such column: x{repairs}"


def test_no_stored_value_reaches_the_model_through_an_error(ask, server):
    answer = ask("SELECT json_extract('{}', email) FROM customers", COUNT)
    assert "@example.com" in str(answer.attempts[0].failure)
    assert "@example.com" not in json.dumps(server.requests)


def test_votes_vary_the_prompt_and_stop_once_the_winner_is_certain(ask, server):
    answer = ask(OTHER, COUNT, "SELECT count(id) FROM products", COUNT, OTHER, votes=5)
    assert (answer.sql, answer.agreement) == (COUNT, (3, 4))
    assert len({json.dumps(request["messages"]) for request in server.requests}) == 4


def test_the_paper_chooses_examples_by_its_draft(ask, server):
    draft = "SELECT category FROM products GROUP BY category HAVING count(*) > 2"
    answer = ask(draft, COUNT, draft_model="cheap", **PAPER)
    first, second = (request["messages"][0]["content"] for request in server.requests)
    assert [request["model"] for request in server.requests] == ["cheap", "scripted"]
    assert (answer.sql, answer.prompt) == (COUNT, first)
    assert first.count("HAVING") < second.count("HAVING") == 9
    assert ask(COUNT, draft=draft, **PAPER).prompt == second


@pytest.mark.parametrize("ignores_n", [False, True])
def test_the_paper_votes_on_rows_without_distinct(ask, server, ignores_n):
    server.ignores_n = ignores_n
    kinds = "SELECT DISTINCT category FROM products"
    replies = "SELECT nothing", OTHER, kinds, kinds.replace("DISTINCT", ""), COUNT
    answer = ask(*replies, draft=COUNT, votes=5, **PAPER)
    assert (answer.sql, answer.agreement, len(answer.rows)) == (kinds, (2, 5), 5)


def test_the_interpretation_is_stated(ask, make_sqlite):
    assert ask(f"-- Assumed: all of them\n{COUNT}").assumption == "all of them"
    path = make_sqlite("CREATE TABLE t (city, state); INSERT INTO t VALUES ('Bremen', 'Bremen')")
    answer = ask("SELECT 1 FROM t WHERE city = 'Bremen'", database=path, question="In Bremen?")
    assert answer.assumption == "'Bremen' means city, not state."


def test_a_wrong_key_is_an_answer_with_its_cause(ask):
    answer = ask(failure(401, "Incorrect API key provided: sk-secret"), api_key="sk-secret")
    assert "key" in answer.error
    assert "sk-secret" not in json.dumps(answer.to_json())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"question": " "}, "empty"),
        ({"question": "a" * 10_001}, "10,000"),
        ({"max_prompt_tokens": 20}, "budget"),
        ({"selector": "best"}, "no selector 'best'"),
        ({"votes": 0}, "votes"),
        ({"shots": 1}, "no setting"),
    ],
)
def test_invalid_input_raises_before_any_request(ask, server, options, message):
    with pytest.raises(InputError, match=message):
        ask(COUNT, **options)
    assert not server.requests


def test_threads_can_share_one_dail(server):
    server.set_script(lambda body: f"SELECT {body['messages'][-1]['content'].rpartition(' ')[2]}")
    dail = Dail("demo", "scripted", base_url=server.url)
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(dail.ask, (f"Order {n}" for n in range(40)))
    assert [answer.rows for answer in answers] == [((n,),) for n in range(40)]


def test_an_example_that_names_an_excluded_column_is_not_shown_to_others(tmp_path):
    owner = Dail("demo", "any", knowledge=tmp_path / "shop.yaml")
    owner.add_example("Who is that?", "SELECT name FROM customers WHERE email = 'a@example.com'")
    owner.add_example("How many products?", COUNT)
    guest = Dail("demo", "any", knowledge=tmp_path / "shop.yaml", exclude="customers.email")
    assert [example.sql for example in guest.visible_examples()] == [COUNT]


def test_sql_may_start_with_a_byte_order_mark():
    assert Dail("demo", "any").run_sql(f"\ufeff{COUNT}").rows == ((24,),)
