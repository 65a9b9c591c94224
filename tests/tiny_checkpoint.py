"""The files of a one-layer Llama checkpoint with random weights."""

import json

import numpy as np

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "hidden_size": 32,
    "intermediate_size": 40,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-5,
    "vocab_size": 8,
    "eos_token_id": 3,
}
TOKENIZER = {
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
    "pre_tokenizer": BYTE_LEVEL,
    "added_tokens": [
        {"id": 3, "content": "<end>", "special": True},
        {"id": 4, "content": "<start>", "special": True},
        {"id": 5, "content": "<think>", "special": False},
        {"id": 6, "content": "<|turn|>", "special": False},
        {"id": 8, "content": "<image>", "special": True},
    ],
}
_SHAPES = {
    "model.embed_tokens": (8, 32),
    "model.layers.0.input_layernorm": (32,),
    "model.layers.0.self_attn.q_proj": (32, 32),
    "model.layers.0.self_attn.k_proj": (16, 32),
    "model.layers.0.self_attn.v_proj": (16, 32),
    "model.layers.0.self_attn.o_proj": (32, 32),
    "model.layers.0.post_attention_layernorm": (32,),
    "model.layers.0.mlp.gate_proj": (40, 32),
    "model.layers.0.mlp.up_proj": (40, 32),
    "model.layers.0.mlp.down_proj": (32, 40),
    "model.norm": (32,),
    "lm_head": (8, 32),
}
_random = np.random.default_rng(0)
# Multiples of 1/16 under 4 are exact in every floating-point type.
WEIGHTS = {
    f"{name}.weight": (_random.integers(-63, 64, shape) / 16).astype(np.float32)
    for name, shape in _SHAPES.items()
}


def encode_safetensors(weights, dtype="BF16"):
    header, data = {}, b""
    for name, values in weights.items():
        upper_halves = (values.view(np.uint32) >> 16).astype(np.uint16)
        content = {"F32": values, "F16": values.astype(np.float16)}.get(dtype, upper_halves)
        offsets = [len(data), len(data) + content.nbytes]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += content.tobytes()
    header_bytes = json.dumps(header).encode()
    return len(header_bytes).to_bytes(8, "little") + header_bytes + data


def build_files(config=None, tokenizer=None, files=None):
    """Each argument overrides keys. A file is bytes, a JSON object, or None to omit it."""
    contents = {
        "config.json": CONFIG | (config or {}),
        "tokenizer.json": TOKENIZER | (tokenizer or {}),
        "tokenizer_config.json": {"chat_template": "{{ messages }}<|turn|>"},
        "model.safetensors": encode_safetensors(WEIGHTS),
    } | (files or {})
    return {
        name: content if isinstance(content, bytes) else json.dumps(content).encode()
        for name, content in contents.items()
        if content is not None
    }


def write_files(directory, files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_bytes(content)
    return directory
