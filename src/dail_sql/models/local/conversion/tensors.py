"""Read a checkpoint's tensors in blocks of rows, and quantize them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, get_tensor_name_map, quants
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from dail_sql.models.local.conversion.architectures import Architecture
from dail_sql.models.local.conversion.checkpoint import Checkpoint, JsonObject, UnsupportedError

_BLOCK_ELEMENT_COUNT = 2**20
_ELEMENT_SIZES = {"F32": 4, "F16": 2, "BF16": 2}
_VOCABULARY_TENSORS = ("token_embd.weight", "output.weight")


class Tensor(NamedTuple):
    name: str  # In GGUF.
    source: LocalTensor
    stored_type: GGMLQuantizationType
    interleaved_row_count: int  # The rows of a head whose halves are interleaved, or 0.
    offset: float  # Added to each element.

    @property
    def stored_size(self) -> int:
        element_count, byte_count = GGML_QUANT_SIZES[self.stored_type]
        return math.prod(self.source.shape) // element_count * byte_count


def list_tensors(
    checkpoint: Checkpoint, architecture: Architecture, config: JsonObject
) -> list[Tensor]:
    """Read the header of each shard, and decide how to store each tensor."""
    name_map = get_tensor_name_map(architecture.gguf_architecture, config["num_hidden_layers"])
    is_tied = config["tie_word_embeddings"]
    tensors = {}
    for source_name, source in _read_headers(checkpoint).items():
        if source_name.endswith(".inv_freq") or (is_tied and source_name == "lm_head.weight"):
            continue
        name = name_map.get_name(source_name, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise UnsupportedError(f"it has the unknown tensor {source_name}")
        if source.dtype not in _ELEMENT_SIZES:
            raise UnsupportedError(f"its tensor {source_name} has the type {source.dtype}")
        is_interleaved = architecture.interleaves_rope and (
            ".attn_q." in name or ".attn_k." in name
        )
        tensors[name] = Tensor(
            name,
            source,
            _select_stored_type(name, source.shape),
            config["head_dim"] if is_interleaved else 0,
            architecture.norm_offset if name.endswith("norm.weight") else 0.0,
        )
    expected_shape = (config["vocab_size"], config["hidden_size"])
    for name in _VOCABULARY_TENSORS[: 1 if is_tied else 2]:
        if name not in tensors or tuple(tensors[name].source.shape) != expected_shape:
            raise UnsupportedError(f"it has no tensor for {name} of the shape {expected_shape}")
    return list(tensors.values())


def quantize_blocks(tensor: Tensor) -> Iterator[NDArray[Any]]:
    """Yield the stored form of `tensor`. The file is not mapped, so memory use stays constant."""
    source, head_size = tensor.source, tensor.interleaved_row_count or 1
    row_count, row_length = source.shape[0], math.prod(source.shape[1:])
    block_row_count = max(_BLOCK_ELEMENT_COUNT // (row_length * head_size), 1) * head_size
    with source.data_range.filename.open("rb") as file:
        file.seek(source.data_range.offset)
        for start in range(0, row_count, block_row_count):
            element_count = min(block_row_count, row_count - start) * row_length
            data = np.frombuffer(file.read(element_count * _ELEMENT_SIZES[source.dtype]), np.uint8)
            rows = quants.dequantize(data, GGMLQuantizationType[source.dtype])
            if tensor.interleaved_row_count:
                rows = rows.reshape(-1, 2, head_size // 2, row_length).swapaxes(1, 2)
            if tensor.offset:
                rows = rows + np.float32(tensor.offset)
            yield quants.quantize(rows.reshape(-1, row_length), tensor.stored_type)


def _read_headers(checkpoint: Checkpoint) -> dict[str, LocalTensor]:
    sources: dict[str, LocalTensor] = {}
    for name in checkpoint.shard_names:
        path = checkpoint.directory / name
        try:
            with SafetensorsLocal(path) as shard:
                ranges = [source.data_range for source in shard.values()]
                if any(span.offset + span.size > path.stat().st_size for span in ranges):
                    raise ValueError("the file is truncated")
                sources |= shard
        except (OSError, ValueError) as error:
            raise UnsupportedError(f"{name} is unreadable ({error})") from error
    return sources


def _select_stored_type(name: str, shape: tuple[int, ...]) -> GGMLQuantizationType:
    if len(shape) == 1:
        return GGMLQuantizationType.F32
    if shape[-1] % GGML_QUANT_SIZES[GGMLQuantizationType.Q4_0][0]:
        return GGMLQuantizationType.F16
    return GGMLQuantizationType.Q8_0 if name in _VOCABULARY_TENSORS else GGMLQuantizationType.Q4_0
