"""The user's config file, which sets the defaults of options."""

import os
from pathlib import Path
from typing import Any
lazy import tomllib

import click
lazy from platformdirs import user_config_path

from dail_sql.errors import InputError


def load_defaults(group: click.Group) -> dict[str, Any]:
    """Build click's `default_map`: a setting applies to every command that has its option."""
    path = Path(os.environ.get("DAIL_CONFIG") or user_config_path("dail-sql") / "config.toml")
    if not path.is_file():
        return {}
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"Can't read {path}: {error}.") from None
    keys_by_variable = {f"DAIL_{key.upper().replace('-', '_')}": key for key in settings}
    unknown_keys = set(keys_by_variable.values())

    def collect_defaults(command: click.Command) -> dict[str, Any]:
        if isinstance(command, click.Group):
            return {name: collect_defaults(member) for name, member in command.commands.items()}
        defaults = {}
        for option in command.params:
            if key := keys_by_variable.get(str(option.envvar)):
                unknown_keys.discard(key)
                value = settings[key]
                needs_list = option.multiple and not isinstance(value, list)
                defaults[str(option.name)] = [value] if needs_list else value
        return defaults

    defaults = collect_defaults(group)
    if unknown_keys:
        raise InputError(f"{path} sets {min(unknown_keys)!r}, which is not an option.")
    return defaults
