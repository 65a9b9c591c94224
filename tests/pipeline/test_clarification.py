import pytest
from click.testing import CliRunner

from dail_sql import Dail, InputError
from dail_sql.cli import dail as dail_command

COUNT = "SELECT count(*) FROM products"
CONTINUED = 'Best products? (You asked: "By price or by sales?" My reply: price)'


@pytest.fixture
def dail(server):
    return Dail("demo", "scripted", base_url=server.url)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Clarify: By price or by sales?", "By price or by sales?"),
        ("**Clarify:** Name the year.", "Name the year."),
        ("```sql\n-- Clarify: Which year?\n```", "Which year?"),
        ("<think>Is it sales?</think>Which year? Tell me.", "Which year? Tell me."),
        ("您是指销售额还是销量？", "您是指销售额还是销量？"),
        ("The tables hold no refunds.", None),
        (f"```sql\n{COUNT}\n```\nDo you want it by category?", None),
    ],
)
def test_a_clarifying_question_is_recognised(dail, server, reply, expected):
    server.set_script(reply)
    answer = dail.ask("Best products?")
    assert (answer.to_json()["clarification"], answer.usage.calls) == (expected, 1)


def test_the_reply_continues_the_turn(dail, server):
    server.set_script("Clarify: By price or by sales?", COUNT)
    conversation = dail.conversation()
    assert conversation.ask("Best products?").rows is None
    answer = conversation.ask("price")
    assert answer.prompt.endswith(f"Question: {CONTINUED}")
    assert conversation.history == ((CONTINUED, COUNT),)
    assert conversation.ask("Only books").question == "Only books"
    with pytest.raises(InputError, match="no clarifying question"):
        answer.clarify("price")


@pytest.mark.parametrize(("lines", "exit_code"), [("\nprice\n", 0), ("\n", 1)])
def test_chat_shows_a_question_and_not_an_error(server, lines, exit_code):
    server.set_script("Clarify: By price or by sales?", COUNT)
    arguments = ["chat", "demo", "--model", "scripted", "--base-url", server.url]
    result = CliRunner().invoke(dail_command, arguments, input=f"Best products?{lines}")
    assert "The model asks: By price or by sales?" in result.stderr
    assert ("Error" in result.stderr, result.exit_code) == (False, exit_code)
