import { ALIASES, DEFAULT_MODEL, hubUrl } from "../npc/cortex/aliases.js";
import { sharedCortex } from "../npc/cortex/shared.js";
import { NpcError } from "../npc/errors.js";
import type { Cortex } from "../npc/ports.js";
import type { EngineOptions } from "./engine.js";
import { canRunWebLLM, startWebLLM, type WebLLMOptions } from "./webllm.js";
import { startWllama } from "./wllama.js";

export interface BrowserCortexOptions extends EngineOptions {
  /** Your own copy of `@wllama/wllama/esm/wasm/wllama.wasm`. */
  wasmUrl?: string;
  /** Use WebLLM where WebGPU can run it. With `true`, it loads from its makers' CDNs. */
  webllm?: boolean | WebLLMOptions;
}

/** A model in this tab. `model` is an alias, which is fetched from huggingface.co, or a GGUF's URL. */
export function createBrowserCortex(
  model = DEFAULT_MODEL,
  { wasmUrl, webllm, ...options }: BrowserCortexOptions = {},
): Required<Cortex> {
  return sharedCortex(async (loading) => {
    const alias = ALIASES.get(model.toLowerCase());
    const { modelId = alias?.webllm, ...chosen } = typeof webllm === "object" ? webllm : {};
    if (webllm && modelId && (await canRunWebLLM(modelId))) {
      try {
        return await startWebLLM(modelId, chosen, options, loading);
      } catch (error) {
        // A GPU with too little memory shows only now.
        if (!wasmUrl) throw error;
      }
    }
    if (!wasmUrl) {
      throw new NpcError(
        "Give wasmUrl, the address of your copy of @wllama/wllama/esm/wasm/wllama.wasm.",
      );
    }
    return startWllama(alias ? hubUrl(alias.gguf) : model, wasmUrl, options, loading);
  });
}
