import errno
import logging
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mock_hub import MockHub
from tiny_checkpoint import build_files, write_files

from dail_sql.errors import InputError, ModelUnavailable
from dail_sql.models.local.gguf_names import select_gguf_files
from dail_sql.models.local.hub import HubRefusedError
from dail_sql.models.local.weights import (
    DEFAULT_MODEL,
    FALLBACK_MODEL,
    discard_weights,
    fetch_weights,
    find_weights,
)

constants = pytest.importorskip("huggingface_hub.constants")
pytest.importorskip("gguf")

DEFAULT_FILE = "qwen2.5-coder-1.5b-instruct-q4_k_m.gguf"
DEFAULT_FILES = {
    name: b"GGUF" + name.encode() * 50_000
    for tag in ("fp16", "q2_k", "q4_0", "q4_k_m", "q5_k_m", "q8_0")
    for name in [DEFAULT_FILE.replace("q4_k_m", tag)]
}
PARTS = ["m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]
QUANTIZE_BLOCKS = "dail_sql.models.local.conversion.converter.quantize_blocks"


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    mock_hub = MockHub()
    mock_hub.repositories = {DEFAULT_MODEL: DEFAULT_FILES, FALLBACK_MODEL: build_files()}
    monkeypatch.setenv("HF_ENDPOINT", mock_hub.url)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    # The client reads the environment only on import.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, mock_hub.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", mock_hub.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # The client's delay between retries.
    yield mock_hub
    mock_hub.stop()


def fetch_model(id_or_path=None):
    return fetch_weights(find_weights(id_or_path and str(id_or_path)))


def truncate_body(content):
    return content[: len(content) // 2]


def corrupt_body(content):
    return content[:-1] + b"\0"


@pytest.mark.parametrize(
    ("names", "tag", "expected"),
    [
        (["m-Q8_0.gguf", "m-Q4_0.gguf", "m-Q4_K_M.gguf"], "", ["m-Q4_K_M.gguf"]),
        (["m.Q2_K.gguf", "m.Q4_0_4_4.gguf", "m.Q4_0.gguf"], "", ["m.Q4_0.gguf"]),
        (["mmproj-Q4_K_M.gguf", "m-f16.gguf"], "", ["m-f16.gguf"]),
        (["imatrix.gguf", "custom-model.gguf"], "", ["custom-model.gguf"]),
        (["m-bf16.gguf", "m-f16.gguf", "m-q4_0.gguf"], "F16", ["m-f16.gguf"]),
        (["m-Q4_K_M.gguf", "m-Q4_K.gguf"], "q4_k", ["m-Q4_K.gguf"]),
        (["m-Q4_K_XL.gguf", "m-UD-Q4_K_XL.gguf"], "UD-Q4_K_XL", ["m-UD-Q4_K_XL.gguf"]),
        (["a-Q4_0.gguf", "b-Q4_0.gguf"], "b-Q4_0.gguf", ["b-Q4_0.gguf"]),
        (["Q8_0/m.gguf", "Q4_0/m.gguf"], "Q8_0", ["Q8_0/m.gguf"]),
        ([*PARTS[::-1], "m-Q8_0.gguf"], "", PARTS),
        ([*PARTS, "m-Q4_K_M.gguf"], "", ["m-Q4_K_M.gguf"]),
        (["model.safetensors", "mmproj.gguf"], "", []),
    ],
)
def test_file_selection(names, tag, expected):
    assert select_gguf_files("source", names, tag) == expected


def test_the_default_downloads_one_file(hub, caplog):
    caplog.set_level(logging.INFO, "dail_sql")
    location = find_weights(None)
    assert (location.name, hub.downloads) == (DEFAULT_MODEL, [])
    assert fetch_weights(location).read_bytes() == DEFAULT_FILES[DEFAULT_FILE]
    assert hub.downloads == [DEFAULT_FILE]
    assert caplog.messages == [f"Downloading {DEFAULT_MODEL} (2 MB). This happens once."]


def test_a_tag_selects_the_quantization(hub):
    assert fetch_model(f"{DEFAULT_MODEL}:Q8_0").name.endswith("q8_0.gguf")
    assert fetch_model(DEFAULT_MODEL).name == DEFAULT_FILE
    with pytest.raises(InputError, match=r"no GGUF file for Q3_K\. Available: FP16, Q2_K, Q4_0"):
        find_weights(f"{DEFAULT_MODEL}:Q3_K")


def test_all_parts_are_downloaded_and_no_safetensors(hub):
    parts = {f"Q4_K_M/{name}": name.encode() for name in PARTS}
    hub.repositories["owner/both"] = build_files() | parts
    path = fetch_model("owner/both")
    assert hub.downloads == list(parts)
    assert (path.name, path.with_name(PARTS[1]).exists()) == (PARTS[0], True)


@pytest.mark.parametrize("status", [None, 403])
def test_a_second_start_needs_no_hub_and_no_heavy_import(hub, status):
    hub.statuses[DEFAULT_MODEL] = status
    code = (
        "import sys; from dail_sql.models.local.weights import fetch_weights, find_weights;"
        "print(fetch_weights(find_weights(None)));"
        "print(*{'huggingface_hub', 'numpy', 'gguf', 'filelock'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", code]
    path = subprocess.check_output(command, text=True).partition("\n")[0]
    hub.stop()
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (f"{path}\n\n", "")


def test_an_interrupted_download_is_retried(hub):
    hub.faults = [truncate_body]
    assert fetch_model().read_bytes() == DEFAULT_FILES[DEFAULT_FILE]


@pytest.mark.parametrize("fault", [truncate_body, corrupt_body])
def test_a_failed_download_is_never_used(hub, fault):
    hub.faults = [fault] * 100
    with pytest.raises(ModelUnavailable, match=r"Can't download .*Try again"):
        fetch_model()
    hub.statuses[DEFAULT_MODEL] = 503
    with pytest.raises(ModelUnavailable, match="503"):
        fetch_model()
    hub.faults, hub.statuses = [], {}
    assert fetch_model().read_bytes() == DEFAULT_FILES[DEFAULT_FILE]


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(b"GGUF"), os.unlink])
def test_a_truncated_or_deleted_download_is_replaced(damage):
    damage(fetch_model().resolve())
    assert fetch_model().read_bytes() == DEFAULT_FILES[DEFAULT_FILE]


def test_a_discarded_download_is_repeated_only_if_corrupt(hub):
    path, location = fetch_model(), find_weights(None)
    assert [discard_weights(location), discard_weights(location)] == [True, False]
    assert (fetch_weights(location), len(hub.downloads)) == (path, 1)
    path.write_bytes(corrupt_body(path.read_bytes()))
    discard_weights(location)
    assert fetch_weights(location).read_bytes() == DEFAULT_FILES[DEFAULT_FILE]


@pytest.mark.parametrize("is_gated", [False, True])
def test_a_refusal_makes_the_fallback_permanent(hub, caplog, is_gated):
    if is_gated:
        hub.gated_ids.add(DEFAULT_MODEL)
    else:
        hub.statuses[DEFAULT_MODEL] = 403
    fetch_model()
    assert f"The hub refused {DEFAULT_MODEL}. Using {FALLBACK_MODEL}." in caplog.messages
    hub.gated_ids, hub.statuses, hub.requests = set(), {}, []
    assert (find_weights(None).name, hub.requests) == (FALLBACK_MODEL, [])
    fetch_model(DEFAULT_MODEL)
    assert find_weights(None).name == DEFAULT_MODEL


def test_an_outage_uses_a_cached_fallback_only_while_it_lasts(hub):
    fetch_model(FALLBACK_MODEL)
    hub.statuses[DEFAULT_MODEL] = 503
    assert find_weights(None).name == FALLBACK_MODEL
    hub.statuses.clear()
    assert find_weights(None).name == DEFAULT_MODEL


def test_an_unreachable_hub(hub):
    find_weights(FALLBACK_MODEL)  # Caches the metadata, but no weights.
    hub.stop()
    for name in (None, FALLBACK_MODEL):
        with pytest.raises(ModelUnavailable, match=f"Can't download {name or DEFAULT_MODEL}"):
            find_weights(name)


@pytest.mark.parametrize("name", [DEFAULT_MODEL, FALLBACK_MODEL])
def test_the_cache_of_the_hub_client_is_used_offline(hub, name):
    content = fetch_model(name).read_bytes()
    discard_weights(find_weights(name))
    hub.stop()
    assert fetch_model(name).read_bytes() == content


def test_an_unknown_repository():
    with pytest.raises(HubRefusedError, match=r"owner/absent \(HTTP 404\)"):
        find_weights("owner/absent")


def test_an_unsupported_checkpoint_is_refused_without_its_weights(hub):
    hub.repositories["owner/mamba"] = build_files({"model_type": "mamba"})
    with pytest.raises(ModelUnavailable, match="Use a GGUF build"):
        fetch_model("owner/mamba")
    assert hub.downloads == ["config.json", "tokenizer.json", "tokenizer_config.json"]


def test_a_local_gguf_file_is_used_in_place_and_never_discarded(tmp_path, hub):
    names = [*PARTS, "m-Q8_0.gguf", "mmproj-f16.gguf"]
    directory = write_files(tmp_path / "model", dict.fromkeys(names, b"GGUF"))
    assert fetch_model(directory) == fetch_model(directory / PARTS[1]) == directory / PARTS[0]
    assert fetch_model(f"{directory}:q8_0") == directory / "m-Q8_0.gguf"
    assert not discard_weights(find_weights(str(directory)))
    assert ({path.name for path in directory.iterdir()}, hub.requests) == (set(names), [])


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        ({}, "absent.gguf", "no GGUF file or model directory"),
        ({}, "./absent", "no GGUF file or model directory"),
        ({}, "~no-such-user/model", "no GGUF file or model directory"),
        ({}, "a/b/c", "neither a path that exists nor a hub id"),
        ({"m.gguf": b"<html>"}, "m.gguf", "not a GGUF file"),
        ({PARTS[0]: b"GGUF"}, PARTS[0], PARTS[1]),
        ({PARTS[0]: b"GGUF"}, ".", PARTS[1]),
        ({"a-Q4_0.gguf": b"GGUF", "b-Q8_0.gguf": b"GGUF"}, ".", "several models"),
    ],
)
def test_an_invalid_path(tmp_path, monkeypatch, files, name, message):
    monkeypatch.chdir(write_files(tmp_path / "model", files))
    with pytest.raises(InputError, match=message):
        find_weights(name)


def test_concurrent_fetches_convert_once(tmp_path, caplog):
    caplog.set_level(logging.INFO, "dail_sql")
    directory = write_files(tmp_path / "model", build_files())
    with ThreadPoolExecutor(4) as executor:
        assert len(set(executor.map(fetch_model, [directory] * 4))) == 1
    assert sum(message.startswith("Converting") for message in caplog.messages) == 1


def test_a_copy_is_rebuilt_if_it_is_truncated_or_its_source_changes(tmp_path):
    directory = write_files(tmp_path / "model", build_files())
    path = fetch_model(directory)
    content = path.read_bytes()
    path.write_bytes(truncate_body(content))
    assert fetch_model(directory).read_bytes() == content
    (directory / "chat_template.jinja").write_text("a new template")
    assert fetch_model(directory) == path
    assert b"a new template" in path.read_bytes()
    assert discard_weights(find_weights(str(directory)))
    assert (path.exists(), (directory / "model.safetensors").exists()) == (False, True)


@pytest.mark.parametrize(
    ("error", "expected"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), ModelUnavailable)],
)
def test_a_failed_conversion_leaves_no_partial_file(monkeypatch, cache_directory, error, expected):
    def raise_error(tensor):
        raise error

    location = find_weights(FALLBACK_MODEL)
    write_files(cache_directory, {f".{location.record_path.name}.gguf.killed": b"partial"})
    with monkeypatch.context() as patch, pytest.raises(expected):
        patch.setattr(QUANTIZE_BLOCKS, raise_error)
        fetch_weights(location)
    assert [path for path in cache_directory.iterdir() if path.suffix != ".lock"] == []
    assert fetch_weights(location).read_bytes().startswith(b"GGUF")


@pytest.mark.parametrize("module", ["huggingface_hub", "gguf"])
def test_a_missing_package_names_the_extra(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match="needs the 'local' extra"):
        find_weights(FALLBACK_MODEL)
