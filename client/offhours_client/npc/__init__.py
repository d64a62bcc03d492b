"""The body of the NPC protocol: it runs the model and keeps the memories, and judges nothing."""

from offhours_client.npc.actions import ActivateNpc, RemoveNpc, SetNpc, UpdateNpcState
from offhours_client.npc.bridge import load_rulesets, put_ruleset, validate_action
from offhours_client.npc.embedder import Embedder, LocalEmbedder
from offhours_client.npc.folder import NpcFolder
from offhours_client.npc.ghost import run_ghost
from offhours_client.npc.in_memory import InMemory
from offhours_client.npc.lance_memory import LanceMemory
from offhours_client.npc.local_cortex import LocalCortex
from offhours_client.npc.openai_cortex import OpenAICortex
from offhours_client.npc.ports import Cortex, Memory, MemoryEngine
from offhours_client.npc.process import load_cortex, process_npc
from offhours_client.npc.soul import export_soul, import_soul, verify_soul
from offhours_client.npc.state import State, Verdict
from offhours_client.npc.store import Store
from offhours_client.npc.suite import Suite, read_suite

__all__ = [
    "ActivateNpc",
    "Cortex",
    "Embedder",
    "InMemory",
    "LanceMemory",
    "LocalCortex",
    "LocalEmbedder",
    "Memory",
    "MemoryEngine",
    "NpcFolder",
    "OpenAICortex",
    "RemoveNpc",
    "SetNpc",
    "State",
    "Store",
    "Suite",
    "UpdateNpcState",
    "Verdict",
    "export_soul",
    "import_soul",
    "load_cortex",
    "load_rulesets",
    "process_npc",
    "put_ruleset",
    "read_suite",
    "run_ghost",
    "validate_action",
    "verify_soul",
]
