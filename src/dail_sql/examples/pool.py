"""A built pool: one SQLite file of examples, their schemas, and the fitted predictor."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dail_sql.cache import replace_atomically
from dail_sql.errors import InputError
from dail_sql.examples.example import Example
from dail_sql.examples.predictor.model import Predictor
from dail_sql.schema import Schema
from dail_sql.text.index import Floats
from dail_sql.text.tokenizer import is_unspaced

FORMAT = 1
_APPLICATION_ID = 0x4441494C  # "DAIL"
_MAX_GROUP_SIZE = 2_000  # Bounds the selection time for any pool size.
_MMAP_SIZE = 2**31
_COLUMNS = "question, sql, db_id, masked, skeleton, runs"
_SELECT_EXAMPLES = f"SELECT {_COLUMNS} FROM examples"
_DDL = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE examples (id INTEGER PRIMARY KEY, {_COLUMNS});
CREATE TABLE schemas (db_id PRIMARY KEY, tables);
CREATE TABLE predictor (fingerprint, features, skeletons, inputs, outputs);
CREATE TABLE groups (skeleton, unspaced, ids, vectors, PRIMARY KEY (skeleton, unspaced));
"""


class SkeletonGroup(NamedTuple):
    """The examples that share a skeleton and a writing system, with their unit vectors."""

    ids: NDArray[np.int32]
    vectors: Floats


class Pool:
    """Memory-maps its file and reads rows on demand. Thread-safe."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._connection, self.name = connection, name
        self._lock = Lock()
        self.get_example = lru_cache(maxsize=4_096)(self._read_example)
        self.get_group = lru_cache(maxsize=1_024)(self._read_group)
        self.get_schema = cache(self._read_schema)
        self._fetch_rows(f"PRAGMA mmap_size = {_MMAP_SIZE}")
        if self._fetch_rows("PRAGMA application_id") != [(_APPLICATION_ID,)]:
            raise InputError(f"{name} is not a pool. Create one with 'dail pool build'.")
        if (version := self._fetch_rows("PRAGMA user_version")[0][0]) != FORMAT:
            raise InputError(f"{name} has pool format {version}, expected {FORMAT}. Rebuild it.")

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"There is no pool at {path}. Create one with 'dail pool build'.")
        try:
            uri = f"{file.resolve().as_uri()}?mode=ro"
            return cls(sqlite3.connect(uri, uri=True, check_same_thread=False), str(path))
        except sqlite3.Error as error:
            raise InputError(f"Can't read the pool {path}: {error}.") from None

    @classmethod
    def from_bytes(cls, content: bytes, name: str) -> Self:
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        connection.deserialize(content)
        return cls(connection, name)

    @classmethod
    def assemble(
        cls,
        examples: Sequence[Example],
        schemas: Mapping[str, Schema],
        predictor: Predictor,
        features: Sequence[Sequence[str]],
        name: str,
    ) -> Self:
        members = defaultdict(list)
        for position, example in enumerate(examples):
            if example.runs:
                members[example.skeleton, is_unspaced(example.question)].append(position)
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        connection.executescript(_DDL)
        with connection:
            rows = ((position, *example[:6]) for position, example in enumerate(examples))
            connection.executemany("INSERT INTO examples VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            tables = ((db_id, json.dumps(schema.to_json())) for db_id, schema in schemas.items())
            connection.executemany("INSERT INTO schemas VALUES (?, ?)", tables)
            names = map(json.dumps, (predictor.features, predictor.skeletons))
            layers = predictor.input_weights, predictor.output_weights
            weights = (layer.astype("<f4").tobytes() for layer in layers)
            digest = sha256(json.dumps(examples).encode()).hexdigest()[:16]
            row = (digest, *names, *weights)
            connection.execute("INSERT INTO predictor VALUES (?, ?, ?, ?, ?)", row)
            for key, positions in members.items():
                ids = positions[:: len(positions) // _MAX_GROUP_SIZE + 1]
                vectors = np.stack([predictor.vectorize(features[i]) for i in ids])
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
                blobs = np.array(ids, "<i4").tobytes(), vectors.astype("<f2").tobytes()
                connection.execute("INSERT INTO groups VALUES (?, ?, ?, ?)", (*key, *blobs))
        return cls(connection, name)

    def to_bytes(self) -> bytes:
        return self._connection.serialize()

    def save(self, path: str | PathLike[str]) -> None:
        target = Path(path).expanduser()
        if target.exists() and not _is_pool_or_empty(target):
            raise InputError(f"{path} exists and is not a pool, so it is not replaced.")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with replace_atomically(target) as temp, closing(sqlite3.connect(temp)) as file:
                self._connection.backup(file)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Can't write the pool to {path}: {error}.") from None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the examples."""
        return str(self._fetch_rows("SELECT fingerprint FROM predictor")[0][0])

    @cached_property
    def examples(self) -> Sequence[Example]:
        return [Example(*row) for row in self._fetch_rows(f"{_SELECT_EXAMPLES} ORDER BY id")]

    def _read_example(self, position: int) -> Example:
        return Example(*self._fetch_rows(f"{_SELECT_EXAMPLES} WHERE id = ?", position)[0])

    @cached_property
    def predictor(self) -> Predictor:
        features, skeletons, inputs, outputs = self._fetch_rows("SELECT * FROM predictor")[0][1:]
        skeletons = json.loads(skeletons)
        output_weights = np.frombuffer(outputs, "<f4").reshape(-1, len(skeletons))
        input_weights = np.frombuffer(inputs, "<f4").reshape(-1, len(output_weights) - 1)
        return Predictor(json.loads(features), skeletons, input_weights, output_weights)

    def _read_group(self, skeleton: str, unspaced: bool) -> SkeletonGroup | None:
        """Prefer the group whose writing system matches `unspaced`; fall back to the other."""
        query = "SELECT ids, vectors FROM groups WHERE skeleton = ? ORDER BY unspaced != ? LIMIT 1"
        for raw_ids, raw_vectors in self._fetch_rows(query, skeleton, unspaced):
            ids = np.frombuffer(raw_ids, "<i4")
            vectors = np.frombuffer(raw_vectors, "<f2").reshape(len(ids), -1)
            return SkeletonGroup(ids, vectors.astype("f4"))
        return None

    def _read_schema(self, db_id: str) -> Schema:
        rows = self._fetch_rows("SELECT tables FROM schemas WHERE db_id = ?", db_id)
        return Schema.from_json(json.loads(rows[0][0]) if rows else [])

    def _fetch_rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise InputError(f"The pool {self.name} is corrupt ({error}). Rebuild it.") from None


def _is_pool_or_empty(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return not header or header[68:] == _APPLICATION_ID.to_bytes(4)
