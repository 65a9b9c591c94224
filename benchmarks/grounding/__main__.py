"""How well prompts and checks are grounded in the data of a messy PostgreSQL database.

    createdb NAME && psql NAME -f DIRECTORY/build.sql
    python benchmarks/grounding measure DIRECTORY URL            # needs no model
    python benchmarks/grounding sample-rows DIRECTORY URL FILE   # Batch requests with sample rows
    python benchmarks/grounding score DIRECTORY URL RESULTS      # a run, or Batch results

The databases and their questions, beside this file, are model-written.
"""

import json
import re
from collections import Counter
from decimal import Decimal, InvalidOperation
from itertools import permutations
from pathlib import Path
from statistics import mean

import click

from dail_sql import Dail, Turn
from dail_sql.evaluation.scoring.metrics import Accuracy
from dail_sql.models import Completion, Reply, Usage, open_model
from dail_sql.models.tokens import count_tokens
from dail_sql.readers.records import read_records
from dail_sql.sql.extraction import extract_sql
from dail_sql.sql.quoting import format_identifier, format_table

MODEL = "gpt-4o"
SAMPLE_ROW_COUNT = 3
MAX_SAMPLE_CELL_LENGTH = 100


class FixedReplyModel:
    """Has the window and the tokenizer of `MODEL`, and replies with `sql` to every request."""

    def __init__(self):
        self._model, self.sql, self.sent_text = open_model(MODEL), "", ""

    def __getattr__(self, name):
        return getattr(self._model, name)

    def complete(self, request):
        self.sent_text += "\n".join(message.content for message in request.messages)
        return Completion((Reply(self.sql),), Usage(calls=1))


def read_lines(path):
    return [record.fields for record in read_records(path)]


def find_private_values(directory, text):
    path = directory / "private_values.json"
    return [v for v in json.loads(path.read_text()) if str(v) in text] if path.exists() else []


def find_findings(dail, question, sql):
    dail.model.sql = sql
    answer = dail.ask(question["question"], [Turn(**t) for t in question.get("history", ())])
    attempt = answer.attempts[0]
    return answer, [finding.reason for finding in attempt.doubts] + list(attempt.fixes)


@click.group(help=__doc__)
def main():
    pass


@main.command()
@click.argument("directory", type=Path)
@click.argument("url")
@click.option("--embedder")
@click.option("--verbose", is_flag=True, help="List each miss. Not for a held-out database.")
def measure(directory, url, embedder, verbose):
    dail = Dail(url, FixedReplyModel(), embedder=embedder)
    questions = read_lines(directory / "questions.jsonl")
    tokens, misses, totals, hits = [], [], Counter(), Counter()

    def count_outcome(name, is_hit, question, detail):
        totals[name] += 1
        hits[name] += bool(is_hit)
        if not is_hit:
            misses.append(f"{name}: {question['question']}\n    {detail}")

    for question in questions:
        answer, findings = find_findings(dail, question, question["sql"])
        tokens.append(count_tokens(answer.prompt))
        count_outcome("gold queries with no finding", not findings, question, findings)
        for value in question.get("needs", ()):
            is_shown = re.search(
                rf"(?<!\w){re.escape(str(value))}(?!\w)", answer.prompt.replace("''", "'")
            )
            count_outcome("needed values in the first prompt", is_shown, question, value)
        if sql := question.get("plausible_wrong_sql"):
            findings = find_findings(dail, question, sql)[1]
            count_outcome("wrong queries with a finding", findings, question, sql)
    for name, total in totals.items():
        print(f"{name}: {hits[name]} of {total}")
    private_values = find_private_values(directory, dail.model.sent_text)
    print(f"private values sent: {len(private_values)}")
    print(f"mean prompt tokens: {mean(tokens):,.0f}")
    if verbose:
        print(*sorted(misses), *private_values, sep="\n")


@main.command("sample-rows")
@click.argument("directory", type=Path)
@click.argument("url")
@click.argument("output_path", type=Path)
def write_sample_row_requests(directory, url, output_path):
    """The baseline: every table's definition with its first rows, as LangChain sends them."""
    dail, sections = Dail(url, MODEL, max_rows=SAMPLE_ROW_COUNT), []
    for table in dail.database.get_schema().tables:
        name = format_table(table, "postgres")
        lines = [f"{format_identifier(c.name, 'postgres')} {c.type}" for c in table.columns]
        lines += [f"PRIMARY KEY ({', '.join(table.primary_key)})"] if table.primary_key else []
        lines += [
            f"FOREIGN KEY ({', '.join(k.columns)}) REFERENCES {k.table} ({', '.join(k.references)})"
            for k in table.foreign_keys
        ]
        sample = dail.run_sql(f"SELECT * FROM {name}")
        rows = (
            "\t".join(str(cell)[:MAX_SAMPLE_CELL_LENGTH] for cell in row)
            for row in (sample.columns, *sample.rows)
        )
        definition = f"CREATE TABLE {name} (\n\t{',\n\t'.join(lines)}\n)"
        sections.append(f"{definition}\n/*\nRows from {name}:\n{'\n'.join(rows)}\n*/")
    prefix = f"Answer with one PostgreSQL query and no explanation.\n\n{'\n\n'.join(sections)}"
    prompts = [
        f"{prefix}\n\nQuestion: {q['question']}" for q in read_lines(directory / "questions.jsonl")
    ]
    with output_path.open("w") as file:
        for position, prompt in enumerate(prompts):
            body = {"model": MODEL, "messages": [{"role": "user", "content": prompt}]}
            request = {"method": "POST", "url": "/v1/chat/completions", "body": body}
            print(json.dumps({"custom_id": str(position), **request}), file=file)
    print(f"private values sent: {len(find_private_values(directory, prefix))}")
    print(f"mean prompt tokens: {mean(map(count_tokens, prompts)):,.0f}")


@main.command()
@click.argument("directory", type=Path)
@click.argument("url")
@click.argument("results", type=Path)
def score(directory, url, results):
    """An answer is right if some of its columns give the gold rows, to 6 significant digits."""
    dail, questions = Dail(url, MODEL, max_rows=None), read_lines(directory / "questions.jsonl")
    if results.is_dir():
        records = {record["position"]: record for record in read_lines(results / "records.jsonl")}
        sent_text = json.dumps(
            [(r["prompt"], r["attempts"]) for r in records.values()], ensure_ascii=False
        )
        print(f"private values in the records: {len(find_private_values(directory, sent_text))}")
        print(f"mean prompt tokens: {mean(r['prompt_tokens'] for r in records.values()):,.0f}")
        print(f"mean calls: {mean(r['usage']['calls'] for r in records.values()):.2f}")
    else:
        records = {}
        for line in read_lines(results):
            reply = line["response"]["body"]["choices"][0]["message"]["content"]
            records[int(line["custom_id"])] = {"sql": extract_sql(reply, "postgres")}
    verdicts, outcomes = [], Counter()
    for position, question in enumerate(questions):
        record = records[position]
        rows = dail.run_sql(record["sql"]).rows if record["sql"] else None
        verdicts.append(
            rows is not None and contains_rows(rows, dail.run_sql(question["sql"]).rows)
        )
        has_warning = rows is None or record.get("doubts")
        outcomes[
            "right" if verdicts[-1] else "wrong", "warning" if has_warning else "no warning"
        ] += 1
    accuracy = Accuracy(sum(verdicts), len(verdicts))
    print(f"right: {accuracy.correct} of {accuracy.total} ({accuracy.interval_text})")
    print(
        *(f"{verdict}, {warning}: {n}" for (verdict, warning), n in sorted(outcomes.items())),
        sep="\n",
    )
    print("verdicts:", "".join(str(int(verdict)) for verdict in verdicts))


def contains_rows(rows, expected):
    if not (rows and expected):
        return not (rows or expected)
    rows, expected = ([tuple(map(normalize_cell, row)) for row in r] for r in (rows, expected))
    return any(
        Counter(tuple(row[i] for i in indexes) for row in rows) == Counter(expected)
        for indexes in permutations(range(len(rows[0])), len(expected[0]))
    )


def normalize_cell(cell):
    try:
        return f"{float(Decimal(str(cell))):.6g}"
    except InvalidOperation:
        return str(cell).strip()


if __name__ == "__main__":
    main()
