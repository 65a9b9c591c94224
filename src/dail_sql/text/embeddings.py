"""Sentence embeddings, cached on disk by a hash of the text."""

import io
import json
import logging
import sys
from collections import ChainMap
from collections.abc import Callable, Sequence
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
lazy from huggingface_hub import hf_hub_download, try_to_load_from_cache
lazy from huggingface_hub.errors import EntryNotFoundError

from dail_sql.cache import cache_once, get_cache_path, read_cache, write_cache
from dail_sql.errors import InputError, import_extra
from dail_sql.hub_timeouts import clamp_hub_timeouts

_MIN_SLOW_TEXTS = 500
_MAX_TRANSIENT_VECTORS = 20_000

_log = logging.getLogger("dail_sql")


class Encoder:
    def __init__(self, model_name: str) -> None:
        self._name = model_name
        self._path = get_cache_path("vectors", model_name)
        self._lock = Lock()
        self._vectors = self._read_vectors()
        self._transient: LRUCache[str, NDArray[np.float32]] = LRUCache(_MAX_TRANSIENT_VECTORS)

    def encode(self, texts: Sequence[str], *, persist: bool = True) -> NDArray[np.float32]:
        """Return one row per text. With `persist`, write new embeddings to the disk cache."""
        keys = [
            blake2b(text.encode(errors="replace"), digest_size=12).hexdigest() for text in texts
        ]
        with self._lock:
            cached = ChainMap(self._vectors, self._transient)
            vectors = {key: cached[key] for key in keys if key in cached}
            if new := {k: text for k, text in zip(keys, texts, strict=True) if k not in vectors}:
                vectors.update(zip(new, self._compute_vectors(list(new.values())), strict=True))
            if not persist:
                self._transient.update({key: vectors[key].copy() for key in new})
            elif not vectors.keys() <= self._vectors.keys():
                self._vectors |= vectors
                self._write_vectors()
            return np.array([vectors[key] for key in keys], "f4")

    def load_model(self) -> None:
        _load_encode_function(self._name)

    def _compute_vectors(self, texts: list[str]) -> Any:
        encode = _load_encode_function(self._name)
        if len(texts) > _MIN_SLOW_TEXTS:
            _log.info("Embedding %s texts with %s, once.", f"{len(texts):,}", self._name)
        return encode(texts)

    def _read_vectors(self) -> dict[str, NDArray[np.float32]]:
        if not (content := read_cache(self._path)):
            return {}
        arrays = np.load(io.BytesIO(content))
        return dict(zip(arrays["keys"].tolist(), arrays["vectors"], strict=True))

    def _write_vectors(self) -> None:
        self._vectors = self._read_vectors() | self._vectors  # Keep other processes' entries.
        content = io.BytesIO()
        np.savez(content, keys=list(self._vectors), vectors=np.array(list(self._vectors.values())))
        write_cache(self._path, content.getvalue())


@cache_once
def load_encoder(model_name: str) -> Encoder:
    return Encoder(model_name)


@cache_once
def _load_encode_function(name: str) -> Callable[[list[str]], Any]:
    """Load a static model with model2vec, which needs no torch, and any other with torch."""
    purpose = f"The embedder {name}"
    try:
        if find_spec("model2vec") and _is_static_model(name):
            library = import_extra("model2vec", "static-embeddings", purpose)
            static_model = library.StaticModel.from_pretrained(name, force_download=False)
            return lambda texts: static_model.encode(texts)
        library = import_extra("sentence_transformers", "embeddings", purpose)
        clamp_hub_timeouts()
        model = library.SentenceTransformer(name)
        return lambda texts: model.encode(
            texts,
            batch_size=64,
            show_progress_bar=len(texts) > _MIN_SLOW_TEXTS and sys.stderr.isatty(),
        )
    except InputError:
        raise
    except Exception as error:  # Each library, and each damaged file, raises a different type.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"Can't load the embedder {name}: {cause}. `embedder` must be ngrams, or the Hugging "
            "Face name or the directory of a sentence-transformers or model2vec model."
        ) from None


def _is_static_model(name: str) -> bool:
    clamp_hub_timeouts()
    try:
        if Path(name).is_dir():
            path = str(Path(name, "config.json"))
        elif "/" in name:
            cached = try_to_load_from_cache(name, "config.json")
            path = cached if isinstance(cached, str) else hf_hub_download(name, "config.json")
        else:
            return False  # An abbreviation of sentence-transformers/NAME.
        return bool(json.loads(Path(path).read_bytes()).get("model_type") == "model2vec")
    except FileNotFoundError, EntryNotFoundError:
        return False
