import sqlite3
from contextlib import closing
from itertools import pairwise

import llguidance
import pytest
from scripted_embedded import ScriptedEmbedded

from dail_sql import Dail
from dail_sql.correction.grammar.builder import build_query_grammar
from dail_sql.databases import open_database
from dail_sql.linking.linker_cache import LinkerCache
from dail_sql.linking.mentions import Mentions
from dail_sql.sql.skeleton import build_skeleton

DATABASE = open_database("demo")
LINKER = LinkerCache(DATABASE, values=True).get_linker()
QUESTION = "How many customers are from brazil?"
CORRECT_SQL = "SELECT COUNT(*) FROM customers WHERE country = 'Brazil'"


def ask_embedded(question, *replies):
    model = ScriptedEmbedded(*replies)
    return Dail(DATABASE, model).ask(question), model.requests


def is_accepted(grammar, sql):
    matcher = llguidance.LLMatcher(llguidance.LLTokenizer("byte"), grammar, log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    text = f"{sql.removeprefix('SELECT')};".encode()
    return matcher.try_consume_tokens(list(text)) == len(text)


def test_an_answer_without_warnings_costs_one_unconstrained_call():
    answer, requests = ask_embedded(QUESTION, CORRECT_SQL)
    assert (answer.sql, requests[0].reply_start, requests[0].grammar) == (
        CORRECT_SQL,
        "```sql\nSELECT",
        None,
    )


@pytest.mark.parametrize(
    "first_reply",
    [
        "SELECT COUNT(*) FROM customers",
        "SELECT COUNT(*) FROM customers WHERE city = 'Brazil'",
        "SELECT COUNT(*) FROM customers c JOIN orders o ON c.id = o.id WHERE country = 'Brazil'",
        "SELECT COUNT(*) FROM clinics WHERE nation = 'Brazil'",
    ],
)
def test_a_warning_or_a_failure_causes_a_constrained_retry(first_reply):
    answer, requests = ask_embedded(QUESTION, first_reply, CORRECT_SQL)
    assert answer.sql == CORRECT_SQL
    assert requests[1].grammar
    assert requests[1].messages == requests[0].messages


def test_a_name_that_the_schema_lacks_is_declined_not_replaced():
    answer, requests = ask_embedded(
        "What is each customer's horoscope?", "SELECT horoscope FROM customers"
    )
    assert (answer.rows, len(requests)) == (None, 1)
    assert "nothing called 'horoscope'" in answer.error


def test_an_unrelated_question_is_not_prefilled():
    answer, requests = ask_embedded("Will it rain tomorrow?", "I can't tell.")
    assert (answer.rows, requests[0].reply_start) == (None, "")


TOP_CUSTOMERS_SQL = (
    "SELECT c.name, SUM(o.total) FROM customers c JOIN orders o ON c.id = o.customer_id "
    "GROUP BY c.id ORDER BY SUM(o.total) DESC LIMIT 5"
)


@pytest.mark.parametrize(
    ("question", "sql", "mutation"),
    [
        (QUESTION, CORRECT_SQL, ("country", "city")),
        (QUESTION, CORRECT_SQL, ("'Brazil'", "'Peru'")),
        (QUESTION, "SELECT COUNT(*) \nFROM customers c WHERE c.country = 'Brazil'", ("c.", "d.")),
        ("Which five customers spent the most?", TOP_CUSTOMERS_SQL, ("o.customer_id", "o.id")),
        (
            "Which five customers spent the most?",
            TOP_CUSTOMERS_SQL,
            ("SUM(o.total) FROM", "SUM(c.total) FROM"),
        ),
        ("Which five customers spent the most?", TOP_CUSTOMERS_SQL, ("c.name", "c.email")),
        (
            "Names of customers with no orders",
            "SELECT name FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)",
            ("NOT IN", "IN"),
        ),
        (
            "Which customers from germany never ordered?",
            "SELECT name FROM customers WHERE country = 'Germany' "
            "AND id NOT IN (SELECT customer_id FROM orders)",
            ("'Germany'", "'Peru'"),
        ),
        (
            "Products priced between 10 and 20",
            "SELECT name FROM products WHERE price BETWEEN 10 AND 20",
            ("20", "25"),
        ),
        (
            "Products priced over 5 million",
            "SELECT name FROM products WHERE price > 5000000",
            ("5000000", "5" + "000" * 5),
        ),
        (
            "Customers who signed up after 3 May 2021",
            "SELECT name FROM customers WHERE signed_up > '2021-05-03 12:00:00'",
            ("2021-05-03 12:00:00", "2021000000000000"),
        ),
        (
            "Products in Narnia over 10? It refers to a price > 10 AND MIN(price)",
            "SELECT name FROM products WHERE name = 'Narnia'",
            ("Narnia", "AND MIN"),
        ),
        (
            "Cities in Brazil or Germany",
            "SELECT city FROM customers WHERE country = 'Brazil' "
            "UNION SELECT city FROM customers WHERE country = 'Germany'",
            ("FROM customers", "FROM clients"),
        ),
        (
            "Names and cities in Brazil or Germany",
            "SELECT name, city FROM customers WHERE country = 'Brazil' "
            "UNION SELECT name, city FROM customers WHERE country = 'Germany'",
            ("UNION SELECT name, city", "UNION SELECT name"),
        ),
        (
            "Names of customers with no orders",
            "SELECT name FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)",
            ("SELECT customer_id", "SELECT customer_id, total"),
        ),
    ],
)
def test_the_grammar_accepts_a_query_and_rejects_its_mutation(question, sql, mutation):
    grammar = build_query_grammar(
        [build_skeleton(sql, dialect="sqlite")], Mentions(LINKER.link(question), LINKER)
    )
    assert is_accepted(grammar, sql)
    assert not is_accepted(grammar, sql.replace(*mutation))


def test_a_query_that_drops_a_negation_has_a_warning():
    join_sql = "SELECT c.name FROM customers c JOIN orders o ON c.id = o.customer_id"
    answer, _ = ask_embedded(
        "Which customers haven't any orders?", *(f"{join_sql} LIMIT {n}" for n in "123")
    )
    assert "it leaves out the question's negation" in answer.doubts


@pytest.mark.parametrize(
    ("question", "correct_sql", "incorrect_sql", "warning"),
    [
        (
            "What is the number of products with a price between 10 and 20?",
            "SELECT COUNT(*) FROM products WHERE price BETWEEN 10 AND 20",
            "SELECT price FROM products WHERE price BETWEEN 10 AND 20",
            "it counts nothing",
        ),
        (
            "Names of products in decreasing order of price",
            "SELECT name FROM products ORDER BY price DESC",
            "SELECT name FROM products ORDER BY price ASC",
            "it does not sort downwards",
        ),
    ],
)
def test_a_reply_that_meets_the_requirement_is_preferred(
    question, correct_sql, incorrect_sql, warning
):
    answer, _ = ask_embedded(question, incorrect_sql, correct_sql, correct_sql)
    assert answer.sql == correct_sql
    assert warning in [item.reason for item in answer.attempts[0].doubts]
    assert ask_embedded(question, correct_sql, incorrect_sql, incorrect_sql)[0].sql == correct_sql


def test_a_foreign_key_covers_the_table_that_it_references():
    sql = "SELECT COUNT(DISTINCT customer_id) FROM orders"
    answer, requests = ask_embedded("How many different customers have orders?", sql)
    assert (answer.sql, answer.doubts, len(requests)) == (sql, (), 1)


def test_an_abbreviated_name_counts_as_requested(tmp_path):
    path = tmp_path / "staff.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            "CREATE TABLE employee (empno, salary); INSERT INTO employee VALUES (7, 900)"
        )
    model = ScriptedEmbedded(*["SELECT empno FROM employee WHERE salary > 500"] * 2)
    with Dail(path, model, repairs=0) as dail:
        requested = dail.ask("Show the employee number where the salary is over 500")
        unrequested = dail.ask("Show the pay of each employee whose salary is over 500")
    assert not requested.attempts[0].doubts
    assert [finding.kind for finding in unrequested.attempts[0].doubts] == ["excess"]


def test_a_percentage_is_not_constrained_to_a_count_skeleton():
    question = "What percentage of customers are from brazil?"
    percentage_sql = "SELECT 100.0 * SUM(country = 'Brazil') / COUNT(*) FROM customers"
    answer, requests = ask_embedded(question, percentage_sql)
    assert (answer.sql, answer.doubts, len(requests)) == (percentage_sql, (), 1)
    answer, requests = ask_embedded(question, CORRECT_SQL, CORRECT_SQL, CORRECT_SQL)
    assert not any(
        is_accepted(request.grammar, CORRECT_SQL) for request in requests if request.grammar
    )


def test_the_papers_prompt_is_continued_from_its_last_word():
    model = ScriptedEmbedded(CORRECT_SQL, CORRECT_SQL)
    answer = Dail(DATABASE, model, preset="paper", embedder="ngrams").ask(QUESTION)
    assert answer.sql == CORRECT_SQL
    assert [request.reply_start for request in model.requests] == ["SELECT", "SELECT"]
    assert not any(request.grammar for request in model.requests)


def test_a_value_copied_from_a_saved_example_has_a_warning(tmp_path):
    dail = Dail(
        DATABASE, ScriptedEmbedded(CORRECT_SQL), knowledge=tmp_path / "knowledge.yaml", repairs=0
    )
    dail.add_example("How many customers are from Brazil?", CORRECT_SQL)
    assert "'Brazil' is not in the question" in dail.ask("How many customers are there?").doubts


def test_a_retry_keeps_only_the_closest_saved_example(tmp_path):
    model = ScriptedEmbedded("SELECT nothing_here FROM customers", CORRECT_SQL)
    dail = Dail(DATABASE, model, knowledge=tmp_path / "knowledge.yaml")
    close_sql, distant_sql = (
        CORRECT_SQL.replace("Brazil", "France"),
        "SELECT max(signed_up) FROM customers",
    )
    dail.add_example("How many customers are from France?", close_sql)
    dail.add_example("When did the newest of our customers join?", distant_sql)
    assert dail.ask(QUESTION).sql == CORRECT_SQL
    first, second = (request.messages[-1].content for request in model.requests)
    assert (
        close_sql in first,
        distant_sql in first,
        close_sql in second,
        distant_sql in second,
    ) == (1, 1, 1, 0)


def test_remaining_warnings_are_reported():
    answer, _ = ask_embedded(
        QUESTION, *(f"SELECT COUNT(*) + {n} FROM customers" for n in (7, 8, 9))
    )
    assert "it ignores 'brazil'" in answer.to_json()["doubts"]
    assert not ask_embedded(QUESTION, CORRECT_SQL)[0].doubts


@pytest.mark.parametrize(
    ("question", "first_reply"),
    [
        ("How many orders were placed last month?", "SELECT missing FROM orders"),
        ("How many orders were there in 2025?", "SELECT missing FROM orders"),
        ("Number of orders per weekday", "SELECT missing FROM orders"),
        ("What share of customers are from brazil?", "SELECT missing FROM customers"),
        ("Price of products in cents", "SELECT round(missing * 100) FROM products"),
        ("Total of orders per customer", "SELECT sum(missing) / count(*) FROM orders"),
    ],
)
def test_no_grammar_constrains_a_date_a_ratio_or_a_function(question, first_reply):
    _, requests = ask_embedded(question, *[first_reply] * 3)
    assert len(requests) > 1
    assert not any(request.grammar for request in requests)


def test_no_grammar_constrains_a_question_with_more_joins_than_it_has(make_sqlite):
    names = "continent", "nation", "province", "town", "street", "house"
    script = "CREATE TABLE continent (id INTEGER PRIMARY KEY, climate);" + "".join(
        f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, parent REFERENCES {parent}(id));"
        for parent, name in pairwise(names)
    )
    model = ScriptedEmbedded(*["SELECT missing FROM house"] * 3)
    Dail(make_sqlite(script), model).ask("Count the houses for each climate.")
    assert len(model.requests) > 1
    assert not any(request.grammar for request in model.requests)
