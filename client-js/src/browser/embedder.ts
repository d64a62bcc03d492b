import { NpcError } from "../npc/errors.js";
import { createEmbedder, type EmbedderOptions } from "../npc/memory/embedder.js";
import type { Embedder } from "../npc/ports.js";

export interface BrowserEmbedderOptions extends EmbedderOptions {
  /** Your own copies of `onnxruntime-web/ort-wasm-simd-threaded.asyncify.*`, or its makers' CDN. */
  runtime: { mjs: string; wasm: string } | "cdn";
  /** A path on your site that holds the model's folder, in place of huggingface.co. */
  modelsPath?: string;
}

export function createBrowserEmbedder(options: BrowserEmbedderOptions): Embedder {
  const { runtime, modelsPath } = { ...options };
  if (!runtime) throw new NpcError('Give `runtime`: your copies of the ONNX runtime, or "cdn".');
  return createEmbedder(options, (settings) => {
    const { wasm } = settings.backends.onnx;
    if (wasm && runtime !== "cdn") wasm.wasmPaths = runtime;
    if (modelsPath) {
      // As a "local" path, each file is fetched twice at once, which fails in a private tab.
      settings.remoteHost = new URL(modelsPath, location.href).href;
      settings.remotePathTemplate = "{model}/";
    }
  });
}
