export * from "../npc/index.js";
export { type BrowserCortexOptions, createBrowserCortex } from "./cortex.js";
export { type BrowserEmbedderOptions, createBrowserEmbedder } from "./embedder.js";
export { createOramaMemory } from "./orama.js";
