"""List and download a model's files on the Hugging Face hub."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

lazy from huggingface_hub import HfApi, constants, hf_hub_download
lazy from huggingface_hub.errors import HFValidationError
lazy from huggingface_hub.file_download import repo_folder_name
lazy from huggingface_hub.utils.tqdm import tqdm

from dail_sql.errors import DailError, InputError, ModelUnavailable, import_extra
from dail_sql.hub_timeouts import clamp_hub_timeouts

_LISTING_TIMEOUT = 30  # Seconds. The client's default is none.

logger = logging.getLogger("dail_sql")


class HubRefusedError(ModelUnavailable):
    """The hub returned HTTP 401, 403, 404 or 451."""


class HubFile(NamedTuple):
    size: int | None
    sha256: str | None


class Repository(NamedTuple):
    """One revision of a model's repository."""

    id: str
    revision: str
    files: dict[str, HubFile]
    directory: Path  # The revision's snapshot in the hub's cache, which may not exist yet.


def list_repository(repository_id: str) -> Repository:
    import_extra("huggingface_hub", "local", "The embedded model")
    with _translate_errors(repository_id):
        info = HfApi().model_info(repository_id, files_metadata=True, timeout=_LISTING_TIMEOUT)
        files = {
            file.rfilename: HubFile(file.size, file.lfs.sha256 if file.lfs else None)
            for file in info.siblings or ()
        }
    revision = str(info.sha)
    return Repository(repository_id, revision, files, _get_snapshot_root(repository_id) / revision)


def list_cached_revisions(repository_id: str) -> Iterator[Repository]:
    """Yield the revisions in the hub's cache, newest first, with only their downloaded files."""
    directories = _get_snapshot_root(repository_id).glob("*/")
    for directory in sorted(directories, key=lambda path: path.stat().st_mtime, reverse=True):
        files = {
            path.relative_to(directory).as_posix(): HubFile(None, None)
            for path in directory.rglob("*")
            if path.is_file()
        }
        yield Repository(repository_id, directory.name, files, directory)


def check_access(repository: Repository, name: str) -> None:
    """Raise `HubRefusedError` if the file `name` is listed but gated. Downloads nothing."""
    with _translate_errors(repository.id):
        hf_hub_download(repository.id, name, revision=repository.revision, dry_run=True)


def download_files(repository: Repository, names: Sequence[str], *, quiet: bool = False) -> None:
    """Download into `repository.directory` each of `names` that is absent or corrupt there."""
    with _translate_errors(repository.id):
        missing_names = [name for name in names if not _is_downloaded(repository, name)]
        if missing_names and not quiet:
            size = sum(repository.files[name].size or 0 for name in missing_names)
            size_text = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
            logger.info("Downloading %s (%s). This happens once.", repository.id, size_text)
        for name in missing_names:
            hf_hub_download(
                repository.id,
                name,
                revision=repository.revision,
                force_download=(repository.directory / name).exists(),
                tqdm_class=_build_disabled_progress_bar() if quiet else None,
            )
            if not _is_downloaded(repository, name):
                # Without the listing, a later start could not tell that the file is corrupt.
                path = repository.directory / name
                path.resolve().unlink(missing_ok=True)
                path.unlink(missing_ok=True)
                raise OSError(f"{name} does not have the listed size and checksum")


def _is_downloaded(repository: Repository, name: str) -> bool:
    path, expected = repository.directory / name, repository.files[name]
    if not path.is_file() or expected.size not in (None, path.stat().st_size):
        return False
    if expected.sha256 is None:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == expected.sha256


def _get_snapshot_root(repository_id: str) -> Path:
    cache_directory = Path(constants.HF_HUB_CACHE).expanduser().resolve()
    name = repo_folder_name(repo_id=repository_id, repo_type="model")
    return cache_directory / name / "snapshots"


@contextmanager
def _translate_errors(repository_id: str) -> Iterator[None]:
    clamp_hub_timeouts()
    try:
        yield
    except Exception as error:  # Its HTTP library, and so its errors, differ between versions.
        raise _translate_error(repository_id, error) from error


def _translate_error(repository_id: str, error: Exception) -> DailError:
    if isinstance(error, HFValidationError):
        return InputError(
            f"{repository_id} is neither a path that exists nor a hub id of the form OWNER/NAME."
        )
    cause = error.__cause__ or error
    response = getattr(error, "response", getattr(cause, "response", None))
    status = getattr(response, "status_code", None)
    if status in (401, 403, 404, 451):
        return HubRefusedError(
            f"The Hugging Face hub refused {repository_id} (HTTP {status}). Check the name; "
            "a gated or private model also needs HF_TOKEN."
        )
    detail = str(cause).strip().partition("\n")[0]
    return ModelUnavailable(
        f"Can't download {repository_id} from the Hugging Face hub ({detail}). Try again, or "
        "set `model` to a remote model or local:PATH."
    )


def _build_disabled_progress_bar() -> Any:
    class DisabledProgressBar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

    return DisabledProgressBar
