export * from "../npc/index.js";
export { createNodeCortex, type NodeCortexOptions } from "./cortex.js";
export { createNodeEmbedder } from "./embedder.js";
export { createLanceMemory } from "./lance.js";
