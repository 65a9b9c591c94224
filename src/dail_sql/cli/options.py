"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy from dataclasses import replace

import click

from dail_sql.cli.views.messages import format_error
from dail_sql.errors import InputError
from dail_sql.limits import DEFAULT_MAX_ROWS, DEFAULT_TIMEOUT
lazy from dail_sql.databases import FileOptions

type Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)
SPLITS = click.Choice(["dev", "train", "test"])


def define_option(flag: str, metavar: str, help: str, *names: str, **attributes: Any) -> Decorator:
    """Define an option that a DAIL_* variable and a config key of the same name also set."""
    variable = "DAIL_" + flag.removeprefix("--").upper().replace("-", "_")
    return click.option(flag, *names, envvar=variable, metavar=metavar, help=help, **attributes)


def combine_options(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _define_file_option(flag: str, metavar: str, help: str, **attributes: Any) -> Decorator:
    """Define a field of `FileOptions`. The command gets `files` only if such an option is set."""

    def update_file_options(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value is not None:
            files = context.params.get("files") or FileOptions()
            try:
                context.params["files"] = replace(files, **{str(option.name): value})
            except InputError as error:
                raise click.UsageError(format_error(error)) from None

    return define_option(
        flag, metavar, help, expose_value=False, callback=update_file_options, **attributes
    )


def _merge_sources(
    context: click.Context, option: click.Option, value: tuple[str, ...]
) -> tuple[str, ...]:
    """Add the config file's and the variable's values to the flags', so none is overridden."""
    configured = (context.default_map or {}).get(str(option.name), ())
    from_environment = option.value_from_envvar(context) or ()
    return tuple(dict.fromkeys(map(str, (*configured, *from_environment, *value))))


def _parse_accuracy(_context: click.Context, _option: click.Parameter, text: Any) -> float | None:
    if text is None:
        return None
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise click.BadParameter(f"expected a percentage (80) or a fraction (0.8), got {text!r}.")
    return number / 100 if number > 1 or text.endswith("%") else number


def _define_format_option(formats: list[str], envvar: str | None = None) -> Decorator:
    choice = click.Choice(formats, case_sensitive=False)
    attributes: dict[str, Any] = {"type": choice, "default": "table", "help": "The output format."}
    return click.option("--format", "output_format", envvar=envvar, **attributes)


format_option = _define_format_option(["table", "json", "csv"], "DAIL_FORMAT")
summary_format_option = _define_format_option(["table", "json"])
file_options = combine_options(
    _define_file_option("--delimiter", "CHAR", "The field delimiter of a CSV file."),
    _define_file_option("--decimal", ".|,", "The decimal mark in a data file."),
    _define_file_option("--date-format", "FORMAT", "A data file's dates, as %d/%m/%Y."),
    _define_file_option("--skip-rows", "N", "Rows above a data file's header.", type=int),
    _define_file_option("--totals", "keep|drop", "For a data file's last row of totals."),
    _define_file_option("--encoding", "NAME", "A data file's encoding (utf-8)."),
)
timeout_option = define_option(
    "--timeout",
    "SECONDS",
    f"The timeout of one query ({DEFAULT_TIMEOUT:g}).",
    type=click.FloatRange(min=0, min_open=True),
    default=DEFAULT_TIMEOUT,
)
access_options = combine_options(
    define_option("--include", "GLOB", "Only these tables or table.columns.", multiple=True),
    define_option(
        "--exclude",
        "GLOB",
        "Hide these tables or columns. Adds to DAIL_EXCLUDE and the config file.",
        multiple=True,
        callback=_merge_sources,
    ),
)
query_options = combine_options(
    file_options,
    timeout_option,
    define_option(
        "--max-rows",
        "N",
        f"The maximum row count ({DEFAULT_MAX_ROWS:,}). A CSV export has no limit.",
        type=click.IntRange(min=1),
        default=DEFAULT_MAX_ROWS,
    ),
    access_options,
)
base_url_option = define_option(
    "--base-url", "URL", "An OpenAI-compatible endpoint (or OPENAI_BASE_URL)."
)
model_options = combine_options(
    define_option("--model", "NAME", "A remote model, or local:ID_OR_PATH. Default: embedded."),
    base_url_option,
    define_option("--draft-model", "NAME", "A cheaper model for the paper's first call."),
)
pool_option = define_option(
    "--pool", "PATH", "Examples from `dail pool build`. Default: the starter pool."
)
knowledge_option = define_option(
    "--knowledge", "FILE", "Your examples and notes. Default: a file per database."
)
explain_option = click.option("--explain", is_flag=True, help="Show how the answer was produced.")
recipe_options = combine_options(
    define_option("--preset", "NAME", "lean (default), paper or paper-mini.", default="lean"),
    define_option("--representation", "NAME", "The format of the schema and the question."),
    define_option("--organisation", "NAME", "The format of examples."),
    define_option("--selector", "NAME", "The example selector."),
    define_option("--embedder", "NAME", "ngrams, or a model that matches text by meaning."),
    define_option("--shots", "N", "The maximum example count.", "-k", "--k", "k", type=int),
    define_option(
        "--pool-examples", "on|off", "Default: on, except for an embedded model.", type=click.BOOL
    ),
    define_option("--max-prompt-tokens", "N", "The prompt's limit (3,896).", type=int),
    define_option("--max-answer-tokens", "N", "The reply's limit.", type=int),
    define_option("--votes", "N", "Vote among up to N replies (1).", type=int),
    define_option("--repairs", "N", "Extra calls for a failed or doubtful query (2).", type=int),
    define_option("--temperature", "T", "Default: 0, and 1 for voting samples.", type=float),
    define_option("--values", "on|off", "off: read and send no stored value.", type=click.BOOL),
    define_option(
        "--fixes", "on|off", "off: run the model's query exactly as written.", type=click.BOOL
    ),
)
dail_options = combine_options(
    model_options, pool_option, knowledge_option, recipe_options, query_options
)
"""Each is named as the keyword of `Dail` that it sets."""
fail_under_option = click.option(
    "--fail-under",
    callback=_parse_accuracy,
    metavar="ACCURACY",
    help="Exit with 1 if a run is less accurate than this: 80, 80% or 0.8.",
)


# Options of the commands that read a dataset.
sweep_option = click.option(
    "--sweep",
    multiple=True,
    metavar="NAME=A,B",
    help="Try each value of a recipe's setting, or of preset. Several make a grid.",
)
concurrency_option = define_option(
    "--concurrency",
    "N",
    "Concurrent questions: 8, or 1 for the embedded model, or one per Dask thread.",
    type=click.IntRange(1, 512),
    default=8,
)
dataset_options = combine_options(
    click.argument("dataset"),
    click.option("--split", type=SPLITS, default="dev", help="Default: dev."),
    click.option(
        "--questions", metavar="FILE", help="Your own questions, or others over the same databases."
    ),
    click.option("--databases", metavar="DIR", help="Other databases, such as a test suite's."),
    click.option("--db", "only", multiple=True, metavar="NAME", help="Only this database."),
    click.option(
        "--exclude-db", "excluded", multiple=True, metavar="NAME", help="Not this database."
    ),
    click.option(
        "--limit", type=click.IntRange(min=1), metavar="N", help="A sample of N questions."
    ),
    click.option("--seed", type=int, default=0, metavar="N", help="The sampling seed (0)."),
    file_options,
    access_options,
)
experiment_options = combine_options(
    model_options,
    pool_option,
    knowledge_option,
    recipe_options,
    click.option("--drafts", metavar="FILE", help="Predictions to use in place of a first call."),
    timeout_option,
)
