"""The program that runs llama.cpp for LocalCortex.

It reads a line of options, answers with its address, and lives as long as its input stays open.
"""

import json
import os
import sys
import threading
from typing import Any

_ERRORS_ONLY = 1
# Room for what the default model has read of several NPCs, at 0.2 MiB a token.
_PROMPT_CACHE_MIB = 768
_MOST_THREADS = 4


def main() -> None:
    options = json.loads(sys.stdin.readline())
    to_parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever llama.cpp prints must not be taken for the address.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    server = _serve(**options)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(nowhere, stream)
    print(server.listening_address, file=to_parent, flush=True)
    threading.Event().wait()


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def _serve(weights: str, key: str, context_tokens: int) -> Any:
    # The game needs the cores too, so idle threads sleep instead of spinning.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = weights
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_parallel, params.n_ctx = 1, context_tokens
    params.cache_prompt, params.cache_ram_mib = True, _PROMPT_CACHE_MIB
    # On a CPU, flash attention slows writing.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.verbosity, params.ui, params.endpoint_slots = _ERRORS_ONLY, False, False
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads, cpu.poll = min(cores, _MOST_THREADS), 0
    return xllamacpp.Server(params)


if __name__ == "__main__":
    main()
