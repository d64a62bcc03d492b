import { join } from "node:path";
import { createEmbedder, type EmbedderOptions } from "../npc/memory/embedder.js";
import type { Embedder } from "../npc/ports.js";
import { cacheDir } from "./weights.js";

/** Its model is downloaded from huggingface.co on first use. */
export function createNodeEmbedder(options: EmbedderOptions = {}): Embedder {
  return createEmbedder(options, (settings) => {
    settings.cacheDir = join(cacheDir(), "transformers");
  });
}
