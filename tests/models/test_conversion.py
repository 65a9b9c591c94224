import numpy as np
import pytest
from tiny_checkpoint import (
    BYTE_LEVEL,
    TOKENIZER,
    WEIGHTS,
    build_files,
    encode_safetensors,
    write_files,
)

from dail_sql.errors import ModelUnavailable
from dail_sql.models.local.weights import fetch_weights, find_weights

gguf = pytest.importorskip("gguf")

QWEN2_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
LLAMA3_PATTERN = QWEN2_PATTERN.replace(r"|\p{N}|", r"|\p{N}{1,3}|")
INDEX_FILE = "model.safetensors.index.json"


@pytest.fixture
def convert(tmp_path):
    def convert_checkpoint(**overrides):
        directory = write_files(tmp_path / "model", build_files(**overrides))
        reader = gguf.GGUFReader(fetch_weights(find_weights(str(directory))))
        fields = {key: field.contents() for key, field in reader.fields.items()}
        return fields, {tensor.name: tensor for tensor in reader.tensors}

    return convert_checkpoint


def build_split_tokenizer(pattern, **model):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    steps = [split, BYTE_LEVEL | {"use_regex": False}]
    return {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
        "model": TOKENIZER["model"] | model,
    }


@pytest.mark.parametrize("dtype", ["BF16", "F16", "F32"])
@pytest.mark.parametrize("block_element_count", [1, 100, 2**20])
def test_tensors_are_quantized_alike_at_any_block_size(
    convert, monkeypatch, dtype, block_element_count
):
    module = "dail_sql.models.local.conversion.tensors"
    monkeypatch.setattr(f"{module}._BLOCK_ELEMENT_COUNT", block_element_count)
    _, tensors = convert(files={"model.safetensors": encode_safetensors(WEIGHTS, dtype)})
    interleaved_rows = [0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]
    expected = {
        "token_embd": ("Q8_0", WEIGHTS["model.embed_tokens.weight"]),
        "output": ("Q8_0", WEIGHTS["lm_head.weight"]),
        "output_norm": ("F32", WEIGHTS["model.norm.weight"]),
        "blk.0.attn_v": ("Q4_0", WEIGHTS["model.layers.0.self_attn.v_proj.weight"]),
        "blk.0.attn_k": (
            "Q4_0",
            WEIGHTS["model.layers.0.self_attn.k_proj.weight"][interleaved_rows],
        ),
        "blk.0.ffn_down": ("F16", WEIGHTS["model.layers.0.mlp.down_proj.weight"]),
    }
    assert len(tensors) == len(WEIGHTS)
    for name, (type_name, values) in expected.items():
        tensor = tensors[f"{name}.weight"]
        assert tensor.tensor_type.name == type_name
        assert np.array_equal(tensor.data, gguf.quantize(values, tensor.tensor_type))


def test_only_the_shards_in_the_index_are_read(convert):
    shards = {f"model-{index}.safetensors": [*WEIGHTS][index::2] for index in range(2)}
    files = {
        shard: encode_safetensors({name: WEIGHTS[name] for name in names})
        for shard, names in shards.items()
    }
    weight_map = {name: shard for shard, names in shards.items() for name in names}
    files |= {INDEX_FILE: {"weight_map": weight_map}, "model-old.safetensors": b"stale"}
    _, tensors = convert(files=files | {"model.safetensors": None})
    assert len(tensors) == len(WEIGHTS)


def test_a_tied_output_matrix_is_not_stored(convert):
    _, tensors = convert(config={"tie_word_embeddings": True})
    assert "output.weight" not in tensors


def test_the_vocabulary_has_the_size_of_the_embedding(convert):
    fields, _ = convert()
    types = [gguf.TokenType(value).name for value in fields["tokenizer.ggml.token_type"]]
    assert list(zip(fields["tokenizer.ggml.tokens"], types, strict=True))[2:] == [
        ("ab", "NORMAL"),
        ("<end>", "CONTROL"),
        ("<start>", "CONTROL"),
        ("<think>", "USER_DEFINED"),
        ("<|turn|>", "CONTROL"),
        ("[PAD7]", "UNUSED"),
    ]
    assert fields["tokenizer.ggml.merges"] == ["a b"]
    assert fields["tokenizer.ggml.add_bos_token"] is False


def test_end_tokens_that_the_template_uses_have_priority(convert):
    fields, _ = convert(files={"generation_config.json": {"eos_token_id": [3, 4, 5, 6]}})
    ids = [fields[f"tokenizer.ggml.{role}_token_id"] for role in ("eos", "eot", "eom")]
    assert ids == [3, 6, 4]


def test_the_post_processor_decides_whether_bos_is_added(convert):
    template = {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<start>"}}]}
    processor = {"type": "Sequence", "processors": [BYTE_LEVEL, template]}
    fields, _ = convert(tokenizer={"post_processor": processor})
    assert fields["tokenizer.ggml.add_bos_token"] is True
    assert fields["tokenizer.ggml.bos_token_id"] == 4


@pytest.mark.parametrize(
    "files",
    [
        {"chat_template.jinja": b"expected"},
        {
            "tokenizer_config.json": {
                "chat_template": [
                    {"name": "tool_use", "template": "other"},
                    {"name": "default", "template": "expected"},
                ]
            }
        },
    ],
)
def test_the_chat_template_is_stored(convert, files):
    assert convert(files=files)[0]["tokenizer.chat_template"] == "expected"


@pytest.mark.parametrize(
    ("tokenizer", "expected"),
    [
        ({}, "gpt-2"),
        (build_split_tokenizer(QWEN2_PATTERN) | {"normalizer": {"type": "NFC"}}, "qwen2"),
        (build_split_tokenizer(LLAMA3_PATTERN, ignore_merges=True), "llama-bpe"),
        (build_split_tokenizer(LLAMA3_PATTERN), "smaug-bpe"),
    ],
)
def test_the_pre_tokenizer_follows_its_definition(convert, tokenizer, expected):
    assert convert(tokenizer=tokenizer)[0]["tokenizer.ggml.pre"] == expected


@pytest.mark.parametrize(("scheme", "adds_prefix"), [("always", True), ("first", False)])
def test_sentencepiece_scores_follow_the_merge_order(convert, scheme, adds_prefix):
    model = {
        "vocab": {"<0x0A>": 0, "ab": 1, "ba": 2},
        "merges": ["b a", "a b"],
        "byte_fallback": True,
    }
    splitter = {"type": "Metaspace", "split": False, "prepend_scheme": scheme}
    fields, _ = convert(tokenizer={"model": model, "pre_tokenizer": splitter})
    assert fields["tokenizer.ggml.model"] == "llama"
    assert fields["tokenizer.ggml.scores"][:3] == [-2, -1, 0]
    assert fields["tokenizer.ggml.token_type"][0] == gguf.TokenType.BYTE
    assert fields["tokenizer.ggml.add_space_prefix"] is adds_prefix


@pytest.mark.parametrize("key", ["rope_scaling", "rope_parameters"])
def test_llama3_scaling_divides_only_low_frequencies(convert, key):
    rope = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    _, tensors = convert(config={key: rope | {"original_max_position_embeddings": 128}})
    assert list(tensors["rope_freqs.weight"].data) == pytest.approx([1, 2.339, 8, 8], abs=1e-3)


@pytest.mark.parametrize(
    ("model_type", "key", "expected"), [("mistral", "llama", 128), ("qwen2", "qwen2", 512)]
)
def test_an_active_sliding_window_limits_the_context(convert, model_type, key, expected):
    fields, _ = convert(config={"model_type": model_type, "sliding_window": 128})
    assert fields[f"{key}.context_length"] == expected


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"config": {"model_type": "mamba"}}, "model_type is 'mamba'"),
        ({"config": {"architectures": ["LlamaForSequenceClassification"]}}, "does not generate"),
        ({"config": {"quantization_config": {"quant_method": "awq"}}}, "already quantized"),
        ({"config": {"rope_scaling": {"type": "yarn"}}}, "rope scaling 'yarn'"),
        ({"config": {"hidden_act": "relu"}}, "hidden_act is 'relu'"),
        ({"config": {"model_type": "smollm3", "no_rope_layers": [0]}}, "no_rope_layers"),
        ({"config": {"hidden_size": None}}, "lacks 'hidden_size'"),
        ({"config": {"hidden_size": "wide"}}, "malformed"),
        ({"config": {"eos_token_id": None}}, "no end token"),
        ({"tokenizer": {"model": {"type": "Unigram"}}}, "Unigram"),
        ({"tokenizer": {"normalizer": {"type": "Lowercase"}}}, "Lowercase step"),
        ({"tokenizer": {"pre_tokenizer": None}}, "byte fallback"),
        ({"tokenizer": build_split_tokenizer(r"\w+")}, "unsupported pattern"),
        ({"files": {"tokenizer.json": None}}, "no tokenizer.json"),
        ({"files": {"tokenizer_config.json": None}}, "no chat template"),
        ({"files": {"config.json": b"{"}}, "config.json is unreadable"),
        ({"files": {"model.safetensors": None, "pytorch_model.bin": b""}}, "no weights"),
        (
            {"files": {"model.safetensors": None, INDEX_FILE: {"weight_map": {"a": "model-1"}}}},
            "lacks model-1",
        ),
    ],
)
def test_unsupported_metadata_is_refused_before_the_weights_are_read(tmp_path, overrides, cause):
    write_files(tmp_path, build_files(**overrides))
    with pytest.raises(ModelUnavailable, match=f"{cause}.*Use a GGUF build"):
        find_weights(str(tmp_path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encode_safetensors(WEIGHTS)[:-10], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1", "model.safetensors is unreadable"),
        (encode_safetensors(WEIGHTS, "I16"), "the type I16"),
        (encode_safetensors(WEIGHTS | {"extra": WEIGHTS["lm_head.weight"]}), "unknown tensor"),
        (encode_safetensors(dict([*WEIGHTS.items()][:-1])), "no tensor for output.weight"),
    ],
    ids=["truncated", "pointer", "integer", "unknown", "missing"],
)
def test_invalid_weights_are_refused(convert, content, cause):
    with pytest.raises(ModelUnavailable, match=cause):
        convert(files={"model.safetensors": content})
