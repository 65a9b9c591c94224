"""Translate config.json to llama.cpp's hyperparameters, for each supported architecture."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gguf import MODEL_ARCH, GGUFWriter, RopeScalingType
from numpy.typing import NDArray

from dail_sql.models.local.conversion.checkpoint import JsonObject, UnsupportedError

type RopeTensors = dict[str, NDArray[np.float32]]


class Architecture(NamedTuple):
    gguf_architecture: MODEL_ARCH
    rope_types: tuple[str, ...] = ("default", "linear")
    # The values that transformers assumes where config.json has none.
    defaults: JsonObject = {}  # noqa: RUF012
    activation: str = "silu"
    # llama.cpp rotates adjacent pairs, where the checkpoint stores each head's two halves apart.
    interleaves_rope: bool = False
    norm_offset: float = 0.0  # The checkpoint stores each norm's weight minus this.
    # Every nth layer has full attention. 0 if llama.cpp ignores the sliding window.
    full_attention_interval: int = 0
    add_parameters: Callable[[GGUFWriter, JsonObject], None] = lambda writer, config: None


def _add_granite_parameters(writer: GGUFWriter, config: JsonObject) -> None:
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _check_smollm3_parameters(writer: GGUFWriter, config: JsonObject) -> None:
    _require_value(config, "no_rope_layer_interval", 4)
    uses_rope = [int(number % 4 != 0) for number in range(1, config["num_hidden_layers"] + 1)]
    _require_value(config, "no_rope_layers", uses_rope)


def _add_phi3_parameters(writer: GGUFWriter, config: JsonObject) -> None:
    writer.add_sliding_window(0)


def _add_gemma2_parameters(writer: GGUFWriter, config: JsonObject) -> None:
    _check_attention_scale(config, largest_layer_count=46)
    writer.add_attn_logit_softcapping(float(config["attn_logit_softcapping"]))
    writer.add_final_logit_softcapping(float(config["final_logit_softcapping"]))


def _add_gemma3_parameters(writer: GGUFWriter, config: JsonObject) -> None:
    _check_attention_scale(config, largest_layer_count=62)
    _require_value(config, "attn_logit_softcapping", None)
    _require_value(config, "use_bidirectional_attention", False)
    local_rope = config.get("rope_parameters", {}).get("sliding_attention", {})
    _require_value(local_rope, "rope_type", "default")
    writer.add_rope_freq_base_swa(local_rope.get("rope_theta", config["rope_local_base_freq"]))
    if softcapping := config.get("final_logit_softcapping"):
        writer.add_final_logit_softcapping(softcapping)


def _check_attention_scale(config: JsonObject, largest_layer_count: int) -> None:
    """llama.cpp stores no scale for Gemma: it recognizes the 27B model by its layer count."""
    is_largest = config["num_hidden_layers"] == largest_layer_count
    width = config["hidden_size"] // config["num_attention_heads"]
    _require_value(config, "query_pre_attn_scalar", width if is_largest else config["head_dim"])


_LLAMA = Architecture(MODEL_ARCH.LLAMA, ("default", "linear", "llama3"), interleaves_rope=True)
_GEMMA_DEFAULTS = {"head_dim": 256, "query_pre_attn_scalar": 256, "tie_word_embeddings": True}

ARCHITECTURES = {
    "llama": _LLAMA,
    "mistral": _LLAMA,
    "qwen2": Architecture(MODEL_ARCH.QWEN2, defaults={"use_sliding_window": False}),
    "qwen3": Architecture(
        MODEL_ARCH.QWEN3, defaults={"use_sliding_window": False, "head_dim": 128}
    ),
    "smollm3": Architecture(
        MODEL_ARCH.SMOLLM3,
        defaults={"use_sliding_window": False, "tie_word_embeddings": True, "rope_theta": 2e6},
        interleaves_rope=True,
        add_parameters=_check_smollm3_parameters,
    ),
    "granite": Architecture(
        MODEL_ARCH.GRANITE, interleaves_rope=True, add_parameters=_add_granite_parameters
    ),
    "phi3": Architecture(
        MODEL_ARCH.PHI3, ("default", "longrope"), add_parameters=_add_phi3_parameters
    ),
    "gemma2": Architecture(
        MODEL_ARCH.GEMMA2,
        ("default",),
        _GEMMA_DEFAULTS,
        activation="gelu_pytorch_tanh",
        norm_offset=1.0,
        full_attention_interval=2,
        add_parameters=_add_gemma2_parameters,
    ),
    "gemma3_text": Architecture(
        MODEL_ARCH.GEMMA3,
        defaults=_GEMMA_DEFAULTS | {"rope_theta": 1e6, "rope_local_base_freq": 1e4},
        activation="gelu_pytorch_tanh",
        norm_offset=1.0,
        full_attention_interval=6,
        add_parameters=_add_gemma3_parameters,
    ),
}


def resolve_config(config: JsonObject) -> tuple[Architecture, JsonObject]:
    """Return the architecture, and `config` with defaults in place of null and absent values."""
    config = {key: value for key, value in config.items() if value is not None}
    if "quantization_config" in config or "quantization" in config:  # The second is MLX's.
        raise UnsupportedError("its weights are already quantized")
    architecture = ARCHITECTURES.get(config["model_type"])
    if architecture is None:
        raise UnsupportedError(
            f"its model_type is {config['model_type']!r}, not one of {', '.join(ARCHITECTURES)}"
        )
    for class_name in config.get("architectures", ()):
        if not class_name.endswith("ForCausalLM"):
            raise UnsupportedError(f"its class {class_name} does not generate text")
    defaults = {
        "num_key_value_heads": config["num_attention_heads"],
        "head_dim": config["hidden_size"] // config["num_attention_heads"],
        "rope_theta": 10_000.0,
        "tie_word_embeddings": False,
    }
    return architecture, defaults | architecture.defaults | config


def add_hyperparameters(
    writer: GGUFWriter, architecture: Architecture, config: JsonObject
) -> RopeTensors:
    """Add the hyperparameters to `writer`, and return those that GGUF stores as tensors."""
    activation_key = "hidden_act" if architecture.activation == "silu" else "hidden_activation"
    _require_value(config, activation_key, architecture.activation)
    if architecture.gguf_architecture != MODEL_ARCH.LLAMA:
        _require_value(config, "attention_bias", False)
        _require_value(config, "mlp_bias", False)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    _add_context_length(writer, architecture, config)
    architecture.add_parameters(writer, config)
    return _add_rope(writer, architecture, config)


def _add_context_length(writer: GGUFWriter, architecture: Architecture, config: JsonObject) -> None:
    context_length = config["max_position_embeddings"]
    if interval := architecture.full_attention_interval:
        layer_types = [
            "sliding_attention" if number % interval else "full_attention"
            for number in range(1, config["num_hidden_layers"] + 1)
        ]
        _require_value(config, "layer_types", layer_types)
        _require_value(config, "sliding_window_pattern", interval)
        writer.add_sliding_window(config["sliding_window"])
    elif config.get("use_sliding_window", True):
        # Full attention equals sliding attention only within the window.
        context_length = min(context_length, config.get("sliding_window") or context_length)
    writer.add_context_length(context_length)


def _add_rope(writer: GGUFWriter, architecture: Architecture, config: JsonObject) -> RopeTensors:
    # transformers 5 moved rope_theta and rope_scaling into rope_parameters.
    parameters = config.get("rope_scaling") or config.get("rope_parameters", {})
    parameters = parameters.get("full_attention", parameters)
    rope_type = parameters.get("rope_type", parameters.get("type", "default"))
    if rope_type not in architecture.rope_types:
        raise UnsupportedError(f"its rope scaling {rope_type!r} is not supported")
    rope = config | parameters
    if architecture.gguf_architecture != MODEL_ARCH.PHI3:
        _require_value(rope, "partial_rotary_factor", 1)
    dimension_count = int(config["head_dim"] * rope.get("partial_rotary_factor", 1))
    writer.add_rope_freq_base(rope["rope_theta"])
    writer.add_rope_dimension_count(dimension_count)
    match rope_type:
        case "linear":
            writer.add_rope_scaling_type(RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(rope["factor"])
        case "llama3":
            return {"rope_freqs.weight": _compute_llama3_divisors(rope, dimension_count)}
        case "longrope":
            length = rope["original_max_position_embeddings"]
            factor = max(rope.get("factor") or config["max_position_embeddings"] / length, 1)
            writer.add_rope_scaling_orig_ctx_len(length)
            writer.add_rope_scaling_attn_factors(
                rope.get("attention_factor") or math.sqrt(1 + math.log(factor, length))
            )
            return {
                f"rope_factors_{kind}.weight": np.array(rope[f"{kind}_factor"], np.float32)
                for kind in ("long", "short")
            }
    return {}


def _compute_llama3_divisors(rope: JsonObject, dimension_count: int) -> NDArray[np.float32]:
    """Return each frequency's divisor: `factor` if it is low, 1 if high, interpolated between."""
    frequencies = float(rope["rope_theta"]) ** (-np.arange(0, dimension_count, 2) / dimension_count)
    rotation_counts = rope["original_max_position_embeddings"] * frequencies / (2 * math.pi)
    bounds = [rope["low_freq_factor"], rope["high_freq_factor"]]
    return np.asarray(1 / np.interp(rotation_counts, bounds, [1 / rope["factor"], 1]), np.float32)


def _require_value(config: JsonObject, key: str, expected: object) -> None:
    """Refuse a setting that llama.cpp hard-codes as `expected`. It may be absent."""
    if config.get(key, expected) != expected:
        raise UnsupportedError(f"its {key} is {config[key]!r}, and only {expected!r} is supported")
