"""The program that runs llama.cpp for LocalChatServer.

It reads one line of JSON options, writes one line with its address, and ends when its input closes.
The system closes that pipe however the parent dies, so this process is never orphaned.
"""

import json
import os
import sys
import threading
from typing import Any

_ERRORS_ONLY = 1
# Conversations pushed out of a slot wait here. The default model needs 0.2 MiB a token.
_PROMPT_CACHE_MIB = 1024
# A reply gets one token for each batch of a background prompt that is read beside it.
_BATCH_TOKENS = 64


def main() -> None:
    options = json.loads(sys.stdin.readline())
    # Standard output carries only the address: what llama.cpp prints joins its errors.
    announcements = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    server = _start_server(**options)
    # From here on llama.cpp's errors may quote a prompt.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    print(server.listening_address, file=announcements, flush=True)
    threading.Event().wait()


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)  # There is nothing to save, and a generation under way would delay a tidy exit.


def _start_server(weights: str, api_key: str, port: int, slots: int, context_tokens: int) -> Any:
    # OpenMP threads spin while they wait, which is ruinous when the cores have other work.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = weights
    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.api_keys = [api_key]
    params.n_parallel = slots
    params.n_ctx = context_tokens * slots
    params.cache_prompt = True
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.cache_idle_slots = False
    params.n_batch = params.n_ubatch = _BATCH_TOKENS
    # On a CPU, flash attention nearly halves the speed of writing once a chat is a page long.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.verbosity = _ERRORS_ONLY
    params.ui = False
    params.endpoint_slots = False
    for cpu in (params.cpuparams, params.cpuparams_batch):
        cpu.n_threads = _thread_count()
        cpu.poll = 0  # The service and its database need these cores too.
    return xllamacpp.Server(params)


def _thread_count() -> int:
    """Generation is bound by memory, so past a few threads more only get in each other's way."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return cores if cores <= 4 else min(8, max(4, cores // 2))


if __name__ == "__main__":
    main()
