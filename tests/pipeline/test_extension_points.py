import pickle

import pytest

from dail_sql import Dail
from dail_sql.correction.checks import CHECKS, Finding
from dail_sql.pipeline import stages
from dail_sql.pipeline.strategies import ModelCall, Strategy, base

COUNT = "SELECT count(*) FROM products"


def test_a_check_is_one_function(server, monkeypatch):
    def check_row_count(context):
        if len(context.result.rows) > 1:
            yield Finding("it returns several rows", always_reported=True, is_hint=True)

    monkeypatch.setattr(base, "CHECKS", [*CHECKS, check_row_count])
    dail = Dail("demo", "scripted", base_url=server.url)
    server.set_script("SELECT id FROM products", COUNT)
    assert dail.ask("How many products?").rows == ((24,),)
    assert "it returns several rows" in server.requests[1]["messages"][-1]["content"]
    server.set_script("SELECT id FROM products")
    assert dail.ask("How many products?").doubts == ("it returns several rows",)


def test_a_strategy_is_one_class(server, monkeypatch):
    class ConfirmStrategy(Strategy):
        def plan_retries(self, draft):
            yield ModelCall("vote", self.context, self.attempts[0].sql, feedback=["Are you sure?"])

    monkeypatch.setattr(stages, "STRATEGIES", [ConfirmStrategy])
    server.set_script(COUNT)
    answer = Dail("demo", "scripted", base_url=server.url).ask("How many products?")
    assert answer.agreement == (2, 2)
    assert server.requests[1]["messages"][-1]["content"] == "Are you sure?"


@pytest.mark.parametrize("reply", [COUNT, "SELECT x FROM products", "SELECT FROM (", "No data."])
def test_an_answer_can_be_pickled_without_the_api_key(server, reply):
    server.set_script(reply)
    answer = Dail("demo", "scripted", base_url=server.url, api_key="sk-secret").ask("Products?")
    content = pickle.dumps(answer)
    copy = pickle.loads(content)
    assert (copy.to_json(), copy.explanation()) == (answer.to_json(), answer.explanation())
    assert b"sk-secret" not in content
