import pytest

from dail_sql import Dail, InputError
from dail_sql.examples.example import Example
from dail_sql.examples.pool import Pool
from dail_sql.examples.pool_builder import build_pool
from dail_sql.examples.selectors.similarity import SELECTORS
from dail_sql.examples.starter import load_starter_pool
from dail_sql.sql.skeleton import build_skeleton, compute_similarity, remove_joins

PAIRS = [
    Example("How many boats are there?", "SELECT count(*) FROM boats", "harbour"),
    Example("Which boats are called Gull?", "SELECT * FROM boats WHERE name = 'Gull'", "harbour"),
    Example("List the trees by height", "SELECT name FROM trees ORDER BY height", "park"),
    Example("How many trees are there?", "SELECT count(*) FROM (trees", "park"),
]
GROUP_BY_SQL = "SELECT city, count(*) FROM customers GROUP BY city"


def select_examples(question, **options):
    prompt_options = {key: options.pop(key) for key in ("draft", "gold") if key in options}
    return Dail("demo", "any", **options).prompt(question, **prompt_options).examples


@pytest.mark.parametrize(
    "question", ["How many customers are there in each city?", "每个城市有多少客户？"]
)
def test_the_predicted_skeleton_is_selected_in_the_question_language(question):
    examples = select_examples(question)
    skeletons = [remove_joins(example.skeleton) for example in examples]
    assert skeletons[0] == build_skeleton(GROUP_BY_SQL, dialect="sqlite")
    assert len(set(skeletons)) == len(skeletons)
    assert examples[0].question.isascii() == question.isascii()


def test_pairs_with_no_database_are_masked_by_the_names_in_their_sql(tmp_path):
    build_pool(PAIRS).save(tmp_path / "pool")
    examples = Pool.open(tmp_path / "pool").examples
    assert examples[1].masked == "which <mask> are called <unk> ?"
    assert [bool(example.runs) for example in examples] == [True, True, True, False]


def test_only_the_paper_preset_selects_an_invalid_query():
    options = {"pool": build_pool(PAIRS), "embedder": "ngrams", "k": 9}
    assert len(select_examples("How many orders?", selector="masked", **options)) == 3
    assert len(select_examples("How many orders?", preset="paper-mini", **options)) == 4


@pytest.mark.parametrize("selector", [row.name for row in SELECTORS])
def test_cross_domain_excludes_the_target_database(selector):
    options = {"pool": build_pool(PAIRS), "cross_domain": True, "db_id": "harbour"}
    examples = select_examples(
        "List the trees by height.", selector=selector, gold=PAIRS[2].sql, **options
    )
    assert {example.db_id for example in examples} == {"park"}


@pytest.mark.parametrize(
    "selector", ["EUCDISMASKPRESKLSIMTHR", "EUCDISPRESKLSIMTHR", "EUCDISPRESKLSIMPLUS"]
)
def test_the_draft_skeleton_determines_the_first_example(selector):
    best = select_examples("List the customers", selector=selector, draft=GROUP_BY_SQL)[0]
    assert (
        compute_similarity(
            remove_joins(best.skeleton), build_skeleton(GROUP_BY_SQL, dialect="sqlite")
        )
        >= 0.85
    )


def test_the_skeleton_filter_drops_dissimilar_examples():
    options = {"pool": build_pool(PAIRS), "draft": PAIRS[0].sql}
    assert len(select_examples("Count the orders", selector="dail-gate", **options)) == 1
    assert len(select_examples("Count the orders", selector="dail", **options)) == 3


def test_cosine_skips_the_identical_question_and_distance_does_not():
    question = load_starter_pool().examples[0].question
    assert select_examples(question, selector="EUCDISTANCE")[0].question == question
    assert question not in [e.question for e in select_examples(question, selector="COSSIMILAR")]


def test_random_is_seeded():
    assert select_examples("Why?", selector="random") == select_examples("Why?", selector="random")
    assert select_examples("Why?", selector="random") != select_examples(
        "Why?", selector="random", seed=1
    )


def test_another_file_is_neither_read_nor_replaced_as_a_pool(make_sqlite):
    path = make_sqlite("CREATE TABLE t (a)")
    with pytest.raises(InputError, match="not a pool"):
        Pool.open(path)
    with pytest.raises(InputError, match="not replaced"):
        build_pool(PAIRS).save(path)
