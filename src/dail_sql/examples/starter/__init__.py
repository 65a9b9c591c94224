"""The model-written pool that ships in the package. It is built on first use, then cached."""

from hashlib import sha256
from pathlib import Path
lazy import tomllib

from dail_sql.cache import cache_once, get_cache_path, read_cache, write_cache
from dail_sql.databases.sqlite.builtin import BuiltinSQLite
from dail_sql.examples.example import Example
from dail_sql.examples.pool import Pool
lazy from dail_sql.examples.pool_builder import build_pool

_NAME = "starter"
_DIRECTORY = Path(__file__).parent
# A denylist, so that a new package invalidates the cached pool by default.
_UNRELATED_DIRECTORIES = frozenset(
    "cli server evaluation pipeline correction prompts knowledge models __pycache__".split()
)


def load_starter_pairs() -> list[Example]:
    """Return each pair twice: in English, then in Chinese."""
    return [
        Example(question, sql, path.stem)
        for path in sorted(_DIRECTORY.glob("*.toml"))
        for *questions, sql in tomllib.loads(path.read_text("utf-8"))["pairs"]
        for question in questions
    ]


def open_starter_database(name: str) -> BuiltinSQLite:
    return BuiltinSQLite(name, (_DIRECTORY / f"{name}.sql").read_text("utf-8"))


@cache_once
def load_starter_pool() -> Pool:
    path = get_cache_path("pools", _NAME, _compute_source_digest(_DIRECTORY.parents[1]))
    if content := read_cache(path):
        return Pool.from_bytes(content, _NAME)
    pool = build_pool(load_starter_pairs(), open_starter_database, name=_NAME)
    write_cache(path, pool.to_bytes())
    return pool


def _compute_source_digest(package: Path) -> str:
    """Hash the pairs, their databases, and every module in `package` that a build can import."""
    digest = sha256()
    for directory, subdirectories, names in package.walk():
        subdirectories[:] = sorted(set(subdirectories) - _UNRELATED_DIRECTORIES)
        for name in sorted(names):
            if name.endswith((".py", ".sql", ".toml")):
                digest.update(name.encode() + (directory / name).read_bytes())
    return digest.hexdigest()
