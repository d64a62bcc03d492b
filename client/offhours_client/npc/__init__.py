"""The body of the NPC protocol: it runs the model and keeps the memories, and judges nothing."""

import sys

from offhours_client.npc.actions import ActivateNpc, RemoveNpc, SetNpc, UpdateNpcState
from offhours_client.npc.bridge import load_rulesets, put_ruleset, validate_action
from offhours_client.npc.cortex.loading import load_cortex
from offhours_client.npc.cortex.local_cortex import LocalCortex
from offhours_client.npc.cortex.openai_cortex import OpenAICortex
from offhours_client.npc.ghost import run_ghost
from offhours_client.npc.keeping.folder import NpcFolder
from offhours_client.npc.keeping.saves import restore, snapshot
from offhours_client.npc.keeping.soul import export_soul, import_soul, verify_soul
from offhours_client.npc.memory.editing import forget, observe
from offhours_client.npc.memory.embedder import Embedder, LocalEmbedder
from offhours_client.npc.memory.in_memory import InMemory
from offhours_client.npc.memory.lance_memory import LanceMemory
from offhours_client.npc.ports import (
    Cortex,
    Memory,
    MemoryEngine,
    Prompt,
    RewritableMemory,
    StreamingCortex,
)
from offhours_client.npc.process import process_npc
from offhours_client.npc.scene import EVENT, GameTime, Speaker
from offhours_client.npc.state import State, Verdict
from offhours_client.npc.store import Store
from offhours_client.npc.suite import Suite, read_suite

__all__ = [
    "EVENT",
    "ActivateNpc",
    "Cortex",
    "Embedder",
    "GameTime",
    "InMemory",
    "LanceMemory",
    "LocalCortex",
    "LocalEmbedder",
    "Memory",
    "MemoryEngine",
    "NpcFolder",
    "OpenAICortex",
    "Prompt",
    "RemoveNpc",
    "RewritableMemory",
    "SetNpc",
    "Speaker",
    "State",
    "Store",
    "StreamingCortex",
    "Suite",
    "UpdateNpcState",
    "Verdict",
    "export_soul",
    "forget",
    "import_soul",
    "load_cortex",
    "load_rulesets",
    "observe",
    "process_npc",
    "put_ruleset",
    "read_suite",
    "restore",
    "run_ghost",
    "snapshot",
    "validate_action",
    "verify_soul",
]

# Released programs may import these modules from here, where they were before there were rooms.
for _room, _modules in {
    "cortex": ("llama_process", "local_cortex", "openai_cortex", "weights"),
    "keeping": ("files", "folder", "soul"),
    "memory": ("embedder", "in_memory", "lance_memory"),
}.items():
    for _name in _modules:
        globals()[_name] = sys.modules[f"{__name__}.{_name}"] = sys.modules[
            f"{__name__}.{_room}.{_name}"
        ]
