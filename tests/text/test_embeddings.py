"""The encoder and its cache, with a static model that the tests build."""

import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from dail_sql import Dail, InputError
from dail_sql.text.embeddings import Encoder
from dail_sql.text.index import build_text_index

model2vec = pytest.importorskip("model2vec")
tokenizers = pytest.importorskip("tokenizers")

DIMENSIONS = {"[UNK]": 0, "singer": 1, "vocalist": 1, "invoice": 2, "bill": 2}


@pytest.fixture
def model_directory(tmp_path):
    vocabulary = {word: index for index, word in enumerate(DIMENSIONS)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    vectors = np.eye(3, dtype="f4")[list(DIMENSIONS.values())]
    model = model2vec.StaticModel(vectors, tokenizer, {"model_type": "model2vec"})
    model.save_pretrained(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def embedded_texts(monkeypatch):
    texts, encode = [], model2vec.StaticModel.encode

    def record_texts(model, batch, **options):
        texts.extend(batch)
        return encode(model, batch, **options)

    monkeypatch.setattr(model2vec.StaticModel, "encode", record_texts)
    return texts


def test_a_static_model_needs_no_torch(model_directory, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    index = build_text_index(str(model_directory), ["invoice", "singer", ""])
    assert index.compare("vocalist").cosines.tolist() == pytest.approx([0, 1, 0])


def test_only_persisted_texts_are_cached_on_disk(model_directory, embedded_texts):
    encoder = Encoder(str(model_directory))
    encoder.encode(["bill", "vocalist"], persist=False)
    encoder.encode(["singer", "vocalist"])
    Encoder(str(model_directory)).encode(["bill", "singer", "vocalist"])
    assert embedded_texts == ["bill", "vocalist", "singer", "bill"]


def test_sensitive_values_and_excluded_columns_are_not_embedded(
    model_directory, embedded_texts, tmp_path
):
    with closing(sqlite3.connect(tmp_path / "music.db")) as connection:
        connection.executescript(
            "CREATE TABLE singer (name TEXT, email TEXT, royalty TEXT);"
            + "INSERT INTO singer VALUES ('Ada', 'ada@example.com', 'platinum');" * 30
            + "".join(f"CREATE TABLE misc_{n} (k{n} INT, v{n} INT);" for n in range(300))
        )
    knowledge = tmp_path / "knowledge.yaml"
    knowledge.write_text(
        "notes: [The royalty is a tier., A name is a stage name.]\n"
        "examples: [{question: List each royalty, sql: SELECT royalty FROM singer}]\n"
    )
    options = {"knowledge": knowledge, "exclude": "singer.royalty", "max_prompt_tokens": 600}
    with Dail(tmp_path / "music.db", "any", embedder=model_directory, **options) as dail:
        assert "singer" in [table.name for table in dail.prompt("Count each vocalist").tables]
    text = "\n".join(embedded_texts)
    assert "singer email" in text and "stage name" in text
    assert not any(word in text for word in ("royalty", "platinum", "example.com"))


def test_a_damaged_model_is_reported_even_for_a_small_schema(model_directory):
    (model_directory / "model.safetensors").write_text("truncated")
    with pytest.raises(InputError, match=r"Can't load the embedder .*`embedder` must be"):
        Dail("demo", "any", embedder=model_directory).prompt("How many products are there?")


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="needs the 'embeddings' extra"):
        Dail("demo", "any", embedder="ngram").prompt("How many products are there?")
