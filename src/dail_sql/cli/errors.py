"""Convert every failure to one message and an exit status."""

import sys
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NoReturn

import click

from dail_sql.cli.views.console import print_json, print_notice
from dail_sql.cli.views.messages import format_error, register_flags
from dail_sql.errors import DailError, InputError
lazy from dail_sql.pipeline import Answer

EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130


class ErrorHandlingGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if command := super().get_command(ctx, cmd_name):
            register_flags(command)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DailError as error:
            exit_with_error(format_error(error), get_exit_status(error))
        except BrokenPipeError:
            raise  # click exits without a message.
        except OSError as error:
            location = f": {error.filename}" if error.filename else ""
            exit_with_error(f"{error.strerror or error}{location}", EXIT_FAILURE)
        except KeyboardInterrupt:
            exit_with_error("Interrupted.", EXIT_INTERRUPTED)


class AnswerCommand(click.Command):
    """With `--format json`, a usage error is also reported in the answer's JSON object."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_json = "--format=json" in args or ("--format", "json") in pairwise(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if is_json:
                print_json(Answer(None, failure=InputError(error.format_message())).to_json())
            raise


def get_exit_status(error: DailError) -> int:
    return EXIT_USAGE if isinstance(error, InputError) else EXIT_FAILURE


def exit_with_error(message: str, status: int) -> NoReturn:
    print_notice(message if status == EXIT_INTERRUPTED else f"Error: {message}")
    sys.exit(status)


def check_min_accuracy(min_accuracy: float | None, accuracies: Mapping[str, float]) -> None:
    for name, accuracy in accuracies.items():
        if min_accuracy is not None and round(accuracy - min_accuracy, 9) < 0:
            exit_with_error(
                f"{name} is {accuracy:.1%} right, under the {min_accuracy:.1%} asked for.",
                EXIT_FAILURE,
            )
