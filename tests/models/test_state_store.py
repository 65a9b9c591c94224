import os

import pytest

from dail_sql.models.local import state_store
from dail_sql.models.local.state_store import StateStore


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_CACHE_DIR", str(tmp_path))
    return StateStore("model")


def save_state(store, tokens, size=100):
    store.save(tokens, lambda name: (store.directory / name).write_bytes(bytes(size)))
    for path in store.directory.iterdir():  # A file system's clock can be coarse.
        os.utime(path, (path.stat().st_mtime - 10,) * 2)


def has_state(store, tokens):
    return store.restore(tokens, lambda _: None)


def test_a_state_belongs_to_its_tokens_and_its_model(store):
    save_state(store, [1, 23])
    assert has_state(store, [1, 23])
    assert not has_state(store, [12, 3])
    assert not has_state(StateStore("another model"), [1, 23])


def test_the_least_recently_used_state_is_evicted(store, monkeypatch):
    monkeypatch.setattr(state_store, "MAX_STORE_BYTES", 250)
    save_state(store, [1])
    save_state(store, [2])
    assert has_state(store, [1])
    save_state(store, [3])
    assert [has_state(store, [token]) for token in (1, 2, 3)] == [True, False, True]


def test_an_interrupted_save_leaves_no_file(store):
    def write_then_interrupt(name):
        (store.directory / name).write_bytes(b"partial")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.save([1], write_then_interrupt)
    assert not list(store.directory.iterdir())
