"""Select a model engine by the prefix of the model name."""

from collections.abc import Callable

from dail_sql.errors import InputError
from dail_sql.models.base import Model
lazy from dail_sql.models.local.model import EmbeddedModel
lazy from dail_sql.models.openai.client import Endpoint
lazy from dail_sql.models.openai.model import RemoteModel

MODEL_ENGINES: dict[str, Callable[..., Model]] = {
    "local:": lambda name, **_: EmbeddedModel(name),
    "": lambda name, **options: RemoteModel(name, Endpoint(**options)),
}
"""Name prefix to factory, which gets the rest of the name and the keywords of `open_model`."""


def open_model(
    name: str | None = None,
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    timeout: float | None = None,
) -> Model:
    """Open `name` with the engine of the longest matching prefix, or the default embedded model."""
    if name is None:
        return EmbeddedModel(None)
    prefix = max(filter(name.startswith, MODEL_ENGINES), key=len)
    if not (model_name := name.removeprefix(prefix)).strip():
        raise InputError(f"The model name is empty in {name!r}. Use NAME or local:ID_OR_PATH.")
    return MODEL_ENGINES[prefix](model_name, base_url=base_url, api_key=api_key, timeout=timeout)
