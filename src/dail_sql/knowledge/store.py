"""Load the knowledge file when it changes, and update it atomically under a file lock."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

from platformdirs import user_data_path
lazy from filelock import FileLock, Timeout

from dail_sql.cache import replace_atomically
from dail_sql.databases import Database
from dail_sql.errors import DailError, InputError
from dail_sql.knowledge.types import FORMAT_VERSION, NO_KNOWLEDGE, Knowledge
from dail_sql.limits import MAX_KNOWLEDGE_BYTES
from dail_sql.readers.records import read_text
lazy from dail_sql.knowledge.yaml.editor import rewrite_text
lazy from dail_sql.knowledge.yaml.loader import load_knowledge
lazy from dail_sql.knowledge.yaml.parser import Node, YamlError, parse_document

Document = dict[str, Any]
"""A knowledge file's sections, as strings, lists and dictionaries."""

_LOCK_TIMEOUT = 120
_QUOTED_TEXT = re.compile(r"""(?<!\w)(['"]).*\1""")


def get_default_path(database: Database) -> Path:
    directory = os.environ.get("DAIL_KNOWLEDGE_DIR") or user_data_path("dail-sql") / "knowledge"
    database = database.get_unrestricted()
    identity = database.identity or str(getattr(database, "path", "database"))
    label = re.sub(r"[^\w-]+", "_", Path(identity).stem)[:40]
    digest = sha256(identity.encode(errors="replace")).hexdigest()[:12]
    return Path(directory).expanduser() / f"{label}-{digest}.yaml"


def read_knowledge(path: str | os.PathLike[str]) -> Knowledge:
    """Load the knowledge file at `path`, which must exist."""
    if not (file := Path(path).expanduser()).exists():
        raise InputError(f"There is no knowledge file at {path}.")
    return KnowledgeFile(file).load()


def check_file_size(name: Path | str, byte_count: int) -> None:
    if byte_count > MAX_KNOWLEDGE_BYTES:
        raise InputError(f"{name} exceeds the limit of {MAX_KNOWLEDGE_BYTES // 10**6} MB.")


class KnowledgeFile:
    """The file is created by the first update. Safe across threads and processes."""

    def __init__(self, path: Path, is_hidden: Callable[[str], bool] | None = None) -> None:
        """An error message quotes no text from the file for which `is_hidden` returns True."""
        self.path, self._is_hidden = path, is_hidden
        self._cache: tuple[object, Knowledge] = (None, NO_KNOWLEDGE)
        self._lock = Lock()

    def load(self) -> Knowledge:
        with self._lock:
            version = self._get_version()
            if version != self._cache[0]:
                knowledge = self._parse_text(self._read_text())[1] if version else NO_KNOWLEDGE
                self._cache = version, knowledge
            return self._cache[1]

    def update(self, modify: Callable[[Document, Knowledge], None]) -> None:
        """Call `modify` on the current document under the file lock, and write the result."""
        target = self.path.resolve()
        with self._lock_file(target):
            text = self._read_text() if self._get_version() else ""
            root, knowledge = self._parse_text(text)
            if not root.value:
                text = f"{text[: root.start]}{text[root.end :]}version: {FORMAT_VERSION}\n"
                root, knowledge = self._parse_text(text)
            document = root.to_plain()
            modify(document, knowledge)
            if (new_text := rewrite_text(text, root, document)) == text:
                return
            knowledge = self._verify_rewrite(new_text, document)
            _replace_file(target, new_text)
            with self._lock:
                self._cache = self._get_version(), knowledge

    def _verify_rewrite(self, text: str, document: Document) -> Knowledge:
        check_file_size(f"The new version of {self.path}", len(text.encode()))
        try:
            root, knowledge = self._parse_text(text)
        except InputError:
            root = None
        if root is None or root.to_plain() != document:
            raise DailError(f"{self.path} has a layout that can't be rewritten. Edit it manually.")
        return knowledge

    @contextmanager
    def _lock_file(self, target: Path) -> Iterator[None]:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(target.with_name(f".{target.name}.lock"), _LOCK_TIMEOUT):
                yield
        except Timeout:
            raise DailError(f"Another process is writing {self.path}. Nothing was saved.") from None
        except OSError as error:
            cause = error.strerror or error
            raise DailError(f"Can't write {self.path}: {cause}. Nothing was saved.") from None

    def _get_version(self) -> object:
        try:
            stat = self.path.stat()
        except FileNotFoundError, NotADirectoryError:
            return None
        except OSError as error:
            raise InputError(f"Can't read {self.path}: {error.strerror}.") from None
        check_file_size(self.path, stat.st_size)
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    def _read_text(self) -> str:
        text = read_text(self.path)
        return text if text.endswith("\n") or not text else f"{text}\n"

    def _parse_text(self, text: str) -> tuple[Node, Knowledge]:
        try:
            root = parse_document(text)
            return root, load_knowledge(root)
        except YamlError as error:
            message = _QUOTED_TEXT.sub(self._redact_quote, str(error))
            raise InputError(f"{self.path}, {message}") from None

    def _redact_quote(self, quote: re.Match[str]) -> str:
        return "(excluded)" if self._is_hidden and self._is_hidden(quote[0]) else quote[0]


def _replace_file(target: Path, text: str) -> None:
    """Replace the contents of `target`, preserving its permissions and line endings."""
    newline = "\n"
    if exists := target.exists():
        with target.open("r+b") as file:  # Fails if the file is read-only.
            newline = "\r\n" if file.readline().endswith(b"\r\n") else "\n"
    with replace_atomically(target) as temporary_path:
        temporary_path.write_text(text, "utf-8", newline=newline)
        if exists:
            shutil.copymode(target, temporary_path)
