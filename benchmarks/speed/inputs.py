"""Seeded inputs of any size: databases, files, questions, saved examples and pools."""

import csv
import json
import sqlite3
from contextlib import closing
from itertools import cycle, islice

from dail_sql.examples.pool import Pool
from dail_sql.examples.pool_builder import build_pool
from dail_sql.examples.starter import load_starter_pairs

NOUNS = "parcel depot courier tariff claim pallet dock shift permit route sensor lease".split()
ATTRIBUTES = (
    "weight cost grade colour length rating volume region phase owner margin status".split()
)
TOWNS = "Lyon Porto Graz Turin Gdansk Malmo Ghent Bilbao Cork Tartu Basel Split".split()
FILLER = "we are preparing the quarterly review of each depot and its couriers near {town}".split()
TEMPLATES = (
    (
        "How many parcels to {town} weigh more than {n}?",
        "SELECT count(*) FROM parcels WHERE town = '{town}' AND weight > {n} AND id < 100",
    ),
    (
        "Show the label and weight of parcel {n}.",
        "SELECT label, weight FROM parcels WHERE id = {n}",
    ),
    (
        "Which courier took parcel {n} to {town}?",
        "SELECT c.name FROM couriers c JOIN parcels p ON p.courier_id = c.id WHERE p.id = {n}",
    ),
    (
        "Mean weight for each town, up to parcel {n}",
        "SELECT town, avg(weight) FROM parcels WHERE id <= {n} % 100 GROUP BY town",
    ),
)


def generate_pairs(count, random):
    """Questions with their SQL, all different. Each query is quick on a table of any size."""
    pairs = {}
    for n in random.sample(range(1, 10 * count + 1), count):
        values = {"n": n, "town": random.choice(TOWNS)}
        question, sql = (text.format(**values) for text in random.choice(TEMPLATES))
        pairs[question] = sql
    return pairs


def pad_question(question, characters, random):
    words = (random.choice(FILLER).format(town=random.choice(TOWNS)) for _ in range(characters))
    return f"{' '.join(words)[: characters - len(question) - 2]}. {question}"


def write_rows(path, count, random):
    """Two tables, one of them with `count` rows."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            f"""CREATE TABLE couriers (id INTEGER PRIMARY KEY, name TEXT);
            CREATE TABLE parcels (id INTEGER PRIMARY KEY, courier_id REFERENCES couriers(id),
              label TEXT, town TEXT, weight REAL, sent TEXT);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {count})
            INSERT INTO parcels SELECT i, i % 12, 'crate ' || (i * {random.randrange(3, 99)}),
              '{json.dumps(TOWNS)}' ->> (i % 12), i % 977 / 10.0,
              date('2024-01-01', (i % 700) || ' days')
            FROM n"""
        )
        database.executemany("INSERT INTO couriers VALUES (?, ?)", enumerate(NOUNS))


def write_tables(path, count, random):
    """`count` tables, of which all but two have 20 columns and no rows."""
    write_rows(path, 1_000, random)
    names = ["parcels"]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("BEGIN")
        for number in range(count - 2):
            words = random.sample(
                [f"{noun}_{attribute}" for noun in NOUNS for attribute in ATTRIBUTES], 18
            )
            columns = ", ".join(f"{word} {random.choice(['TEXT', 'REAL'])}" for word in words)
            parent = random.choice(names)
            names.append(f"{random.choice(NOUNS)}_{random.choice(ATTRIBUTES)}_{number}")
            database.execute(
                f"CREATE TABLE {names[-1]} "
                f"(id INTEGER PRIMARY KEY, parent REFERENCES {parent}(id), {columns})"
            )


def write_csv(path, count, random):
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(["id", "label", "town", "weight", "sent"])
        csv.writer(file).writerows(
            (
                n,
                f"crate {n}",
                random.choice(TOWNS),
                round(random.random() * 99, 2),
                _generate_date(random),
            )
            for n in range(count)
        )


def _generate_date(random):
    return f"202{random.randrange(7)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"


def write_examples(path, count, random):
    """As JSON, which a knowledge file may be too."""
    saved = [
        {"question": f"{q} Thanks.", "sql": sql} for q, sql in generate_pairs(count, random).items()
    ]
    path.write_text(json.dumps(saved if path.suffix == ".json" else {"examples": saved}, indent=1))


def write_pairs(path, count, random):
    """Repeat the starter pairs, adding random words to each."""
    with path.open("w") as file:
        for number, pair in enumerate(islice(cycle(load_starter_pairs()), count)):
            question = f"{pair.question} ({random.choice(NOUNS)} {random.choice(ATTRIBUTES)})"
            sql = f"{pair.sql} /* {number} */"
            print(json.dumps({"question": question, "sql": sql}), file=file)


def write_pool(path, count, random):
    """Linking so many pairs takes long, so each of a small pool's is repeated with a new word."""
    small = build_pool(load_starter_pairs())
    examples, features = [], []
    for example in islice(cycle(small.examples), count):
        word = random.choice(NOUNS)
        examples.append(example._replace(question=f"{example.question} ({word})"))
        features.append(random.sample(small.predictor.features, 8))
    Pool.assemble(examples, {}, small.predictor, features, "made").save(path)
