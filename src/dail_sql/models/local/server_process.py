"""The script of the child process that hosts llama.cpp's server. It imports no project module.

It reads its settings from the first line of standard input, writes the server's address to
standard output, and exits when standard input closes.
"""

import json
import os
import shutil
import sys
import threading
from typing import Any

_BATCH_TOKENS = 64  # The server reports progress, and notices a cancellation, between batches.
_GPU_BATCH_TOKENS = 512


def start_server(settings: dict[str, Any]) -> Any:
    # By default an OpenMP thread spins for so long that it starves the others on a busy CPU.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["weights_path"]
    params.n_ctx, params.n_parallel = settings["context_size"], 1
    params.hostnames, params.api_keys = [settings["host"]], [settings["api_key"]]
    params.ui, params.cors_origins, params.cors_origins_explicit = False, "", True
    params.slot_save_path = settings["state_directory"] + os.sep
    params.cache_ram_mib, params.cache_idle_slots = 0, False  # Keeps memory flat.
    params.swa_full = True  # Or a sliding-window model could not reuse a prefix.
    params.warmup, params.verbosity, params.n_threads_http = False, 1, 2
    # The CPU backend rearranges the weights, so a mapped file would double the resident memory.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["thread_count"]
    device_types = xllamacpp.ggml_backend_dev_type
    gpu_types = (
        device_types.GGML_BACKEND_DEVICE_TYPE_GPU,
        device_types.GGML_BACKEND_DEVICE_TYPE_IGPU,
    )
    has_gpu = any(device["type"] in gpu_types for device in xllamacpp.get_device_info())
    params.fit_params = has_gpu  # Offloads as many layers as the GPU's memory holds.
    params.n_batch = params.n_ubatch = _GPU_BATCH_TOKENS if has_gpu else _BATCH_TOKENS
    if not has_gpu:  # Generation on a CPU is faster without it.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    return xllamacpp.Server(params)


def exit_with_parent(socket_directory: str) -> None:
    sys.stdin.read()
    shutil.rmtree(socket_directory, ignore_errors=True)
    os._exit(0)


def main() -> None:
    os.umask(0o077)
    settings = json.loads(sys.stdin.readline())
    output = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp logs to both streams.
    watcher = threading.Thread(
        target=exit_with_parent, args=[settings["socket_directory"]], daemon=True
    )
    watcher.start()
    server = start_server(settings)
    output.write(f"{server.listening_address}\n")
    output.close()
    watcher.join()


if __name__ == "__main__":
    main()
