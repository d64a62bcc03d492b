/** The body of the NPC protocol: it runs the model and keeps the memories, and judges nothing. */

export { loadRulesets, putRuleset, validateAction } from "./bridge.js";
export { loadCortex } from "./cortex/loading.js";
export { createOpenAICortex, type Endpoint } from "./cortex/openai.js";
export { type Failure, NpcError } from "./errors.js";
export { runGhost, type Suite } from "./ghost.js";
export { forget, observe } from "./memory/editing.js";
export { createInMemory } from "./memory/in-memory.js";
export {
  type Completion,
  type Cortex,
  type Embedder,
  identityOf,
  type MemoryEngine,
} from "./ports.js";
export { type ProcessArguments, processNPC } from "./process.js";
export {
  EVENT,
  type GameTime,
  type Memory,
  type Npc,
  type Persona,
  type Speaker,
} from "./records.js";
export { restore, type Snapshot, snapshot } from "./saves.js";
export { type Claims, verifyVerdict } from "./signatures.js";
export { exportSoul, importSoul, type Soul, verifySoul } from "./soul.js";
export { sdkApi } from "./store/api.js";
export { createSDKStore, sdkReducers, type SDKState, type SDKStore } from "./store/index.js";
export { removeNPC, setActiveNPC, setNPCInfo, updateNPCState } from "./store/npc.js";
export type { Action, Verdict } from "./store/verdict.js";
