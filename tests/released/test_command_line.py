"""The commands, flags, environment variables, extras and output keys."""

import json
import tomllib
from pathlib import Path

import click
import pytest

from dail_sql.cli import dail

ROOT = Path(__file__).parents[2]
COMMANDS = list(
    map(json.loads, (ROOT / "tests/cases/released/808a4a9/commands.jsonl").read_text().splitlines())
)
QUESTION = "How many customers live in Germany?"


@pytest.mark.parametrize("expected", COMMANDS, ids=lambda expected: expected["command"])
def test_flags_and_their_environment_variables(expected):
    command = dail
    for name in expected["command"].split():
        command = command.get_command(click.Context(command), name)
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    by_flag = {flag: option for option in options for flag in option.opts}
    assert len(command.params) - len(options) == expected["argument_count"]
    assert expected["flags"].keys() - by_flag.keys() == set()
    for flag, variable in expected["flags"].items():
        assert variable in (None, by_flag[flag].envvar), flag
    for flag, choices in expected["choices"].items():
        assert set(choices) <= set(by_flag[flag].type.choices), flag


def test_global_flags(run_command):
    assert run_command("-h").stdout == run_command("--help").stdout
    assert "version" in run_command("--version").stdout


def test_extras_and_entry_point(assert_keys):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = "local pandas embeddings duckdb postgres mysql server dask all dev"
    assert_keys(project["optional-dependencies"], extras)
    assert_keys(project["scripts"], "dail")


def test_config_keys_and_option_variables(run_json, monkeypatch, tmp_path):
    variables = {name for command in COMMANDS for name in command["flags"].values() if name}
    keys = {name.removeprefix("DAIL_").lower().replace("_", "-") for name in variables}
    (config := tmp_path / "config.toml").write_text("max-rows = 2")
    monkeypatch.setenv("DAIL_CONFIG", str(config))
    assert len(run_json("sql", "demo", "SELECT id FROM products")["rows"]) == 2
    monkeypatch.setenv("DAIL_MAX_ROWS", "3")
    assert len(run_json("sql", "demo", "SELECT id FROM products")["rows"]) == 3
    # An unknown key fails every command, and `report` reads the value of none.
    config.write_text("\n".join(f'{key} = "1"' for key in keys))
    assert run_json(
        "report", ROOT / "tests/cases/released/808a4a9/run", "--out", tmp_path / "r.html"
    )


def test_directory_variables(run_command, make_sqlite, model_options, monkeypatch, tmp_path):
    database = make_sqlite("CREATE TABLE town (name TEXT); INSERT INTO town VALUES ('Avon')")
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("DAIL_KNOWLEDGE_DIR", str(tmp_path / "knowledge"))
    run_command("examples", "add", database, "Which towns?", "SELECT name FROM town")
    run_command("ask", database, "Is Avon a town?", "--dry-run", "-k", 0, *model_options)
    assert list((tmp_path / "knowledge").glob("*.yaml"))
    assert list((tmp_path / "cache").iterdir())


def test_slash_commands(run_command, model_options, assert_keys):
    output = run_command("chat", "demo", *model_options, input="/help\n/quit\n").output
    assert_keys(output.split(), "/new /edit /save /export /explain /history /tables /help /quit")


def test_answer_keys(run_json, model_options, assert_keys):
    answer = run_json("ask", "demo", QUESTION, "--votes", 3, *model_options)
    assert_keys(
        answer,
        """question sql columns rows truncated prompt examples usage error fixes doubts assumption
        agreement model seconds saved""",
    )
    assert_keys(answer["usage"], "calls prompt_tokens completion_tokens cost")
    assert_keys(answer["agreement"], "votes of")


def test_explanation_keys(run_json, model_options, released_directory, assert_keys):
    knowledge = ["--knowledge", released_directory / "knowledge.yaml"]
    question = "Count the catalogue for customers in Germany"
    explanation = run_json("ask", "demo", question, "--explain", *knowledge, *model_options)[
        "explain"
    ]
    assert_keys(
        explanation,
        """question links masked skeletons examples tables notes history dropped attempts tokens
        saved""",
    )
    assert_keys(explanation["links"][0], "start end text kind places")
    assert {link["kind"] for link in explanation["links"]} == {"name", "value"}
    assert_keys(explanation["skeletons"][0], "skeleton probability")
    assert_keys(explanation["examples"][0], "question sql skeleton source score")
    assert {example["source"] for example in explanation["examples"]} == {"team", "pool"}
    assert_keys(explanation["dropped"], "examples notes turns tables")
    assert_keys(explanation["attempts"][0], "purpose sql error fixes doubts")
    assert_keys(
        explanation["tokens"], "instructions schema examples notes history question total budget"
    )


@pytest.fixture
def dataset_options(released_directory):
    return ["demo", "--questions", released_directory / "questions.jsonl"]


def test_prompts_keys(
    run_json, dataset_options, model_options, read_json_lines, assert_keys, tmp_path
):
    summary = run_json("prompts", *dataset_options, *model_options, "--out", tmp_path / "p.jsonl")
    assert_keys(
        summary,
        """example_quality best_example_similarity gold_skeleton_shown pattern_similarity
        mean_prompt_tokens cost""",
    )
    assert_keys(
        read_json_lines(tmp_path / "p.jsonl")[0],
        "position question db_id prompt prompt_tokens model_tokens examples error",
    )


def test_a_new_run_has_the_released_keys(
    run_json,
    dataset_options,
    model_options,
    released_directory,
    read_json_lines,
    assert_keys,
    tmp_path,
):
    def compare_keys(actual, expected):
        if isinstance(expected, dict):
            assert_keys(actual, " ".join(expected))
            for key in expected:
                compare_keys(actual[key], expected[key])
        elif isinstance(expected, list) and expected:
            compare_keys(actual[0], expected[0])

    directories = tmp_path / "run", released_directory / "run"
    run_json("run", *dataset_options, *model_options, "--out", directories[0])
    for name in ("manifest.json", "summary.json"):
        compare_keys(*(json.loads((directory / name).read_text()) for directory in directories))
    for name in ("records.jsonl", "replies.jsonl"):
        compare_keys(*(read_json_lines(directory / name) for directory in directories))
    scores = run_json("score", *dataset_options, directories[0] / "predictions.txt")
    assert (scores["correct"], scores["total"], scores["verdicts"]) == (1, 4, [1, 0, 0, 0])


def test_benchmark_files(run_command, make_sqlite, model_options, server, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    question = {"db_id": "zoo", "question": "How many owls?", "SQL": "SELECT count(*) FROM owl"}
    for split in ("dev", "train"):
        directory = Path("bird", split, f"{split}_databases", "zoo")
        (tmp_path / directory).mkdir(parents=True)
        make_sqlite("CREATE TABLE owl (name TEXT)", directory / "zoo.sqlite")
        (tmp_path / "bird" / split / f"{split}.json").write_text(json.dumps([question]))
    server.set_script("The tables lack that data.")
    run_command("run", tmp_path / "bird", *model_options, "--out", tmp_path / "run")
    assert (tmp_path / "run" / "predictions.txt").read_text() == "NO ANSWER\n"
    assert list(json.loads((tmp_path / "run" / "predictions.json").read_text())) == ["0"]
    run_command(
        "paper", "generate-question", "--data_type", "bird", "--data_dir", tmp_path / "bird"
    )
    [path] = tmp_path.rglob("questions.json")
    assert {"args", "costs", "questions"} <= json.loads(path.read_text()).keys()
