"""Write a checkpoint's metadata and quantized tensors as one GGUF file."""

import logging
from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_VERSION, MODEL_ARCH_NAMES, GGUFWriter, LlamaFileType

from dail_sql.models.local.conversion.architectures import add_hyperparameters, resolve_config
from dail_sql.models.local.conversion.checkpoint import Checkpoint, explain_refusal
from dail_sql.models.local.conversion.tensors import Tensor, list_tensors, quantize_blocks
from dail_sql.models.local.conversion.vocabulary import add_vocabulary

_PROGRESS_STEP = 25  # Percent.

logger = logging.getLogger("dail_sql")


class Converter:
    """The constructor reads no weights, and raises `ModelUnavailable` for unsupported metadata."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        with explain_refusal(checkpoint.name):
            self._architecture, self._config = resolve_config(checkpoint.config)
            writer = GGUFWriter(None, MODEL_ARCH_NAMES[self._architecture.gguf_architecture])
            writer.add_file_type(LlamaFileType.MOSTLY_Q4_0)
            writer.add_quantization_version(GGML_QUANT_VERSION)
            self._rope_tensors = add_hyperparameters(writer, self._architecture, self._config)
            add_vocabulary(writer, checkpoint)
        self._writer = writer

    def write_gguf(self, path: Path) -> None:
        """Read the shards, which must now exist, and write `path`. Call it at most once."""
        name = self._checkpoint.name
        with explain_refusal(name):
            tensors = list_tensors(self._checkpoint, self._architecture, self._config)
            logger.info("Converting %s to GGUF. This happens once.", name)
            self._write_header(path, tensors)
            self._append_tensors(path, tensors)

    def _write_header(self, path: Path, tensors: list[Tensor]) -> None:
        writer = self._writer
        for name, values in self._rope_tensors.items():
            writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
        for tensor in tensors:
            shape, size = tensor.source.shape, tensor.stored_size
            writer.add_tensor_info(tensor.name, shape, np.dtype("f4"), size, tensor.stored_type)
        try:
            writer.write_header_to_file(path)
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
        finally:
            writer.close()

    def _append_tensors(self, path: Path, tensors: list[Tensor]) -> None:
        """`GGUFWriter` takes only whole tensors, and an embedding matrix can exceed 1 GB."""
        total_size = sum(tensor.stored_size for tensor in tensors)
        written_size = logged_percent = 0
        with path.open("ab") as file:
            for values in self._rope_tensors.values():
                self._writer.write_padding(file, file.tell())
                file.write(values.tobytes())
            for tensor in tensors:
                self._writer.write_padding(file, file.tell())
                file.writelines(block.tobytes() for block in quantize_blocks(tensor))
                written_size += tensor.stored_size
                percent = 100 * written_size // total_size // _PROGRESS_STEP * _PROGRESS_STEP
                if logged_percent < percent < 100:
                    logger.info("Converted %d%%.", percent)
                    logged_percent = percent
            self._writer.write_padding(file, file.tell())
