/** The model and the memory, which both run in this tab. */

import wasmUrl from "@wllama/wllama/esm/wasm/wllama.wasm?url";
import * as body from "offhours-client/browser";
import mjs from "onnxruntime-web/ort-wasm-simd-threaded.asyncify.mjs?url";
import wasm from "onnxruntime-web/ort-wasm-simd-threaded.asyncify.wasm?url";

/** `?model=` takes a GGUF's URL, `?models=` a path to the embedder, and `?endpoint=` a server's URL. */
export const query = new URLSearchParams(location.search);

export function chooseEngines(chosenModel) {
  const [model, url] = [query.get("model") ?? chosenModel, query.get("endpoint")];
  const embedder = body.createBrowserEmbedder({
    runtime: { mjs, wasm },
    modelsPath: query.get("models"),
  });
  return {
    cortex: url
      ? body.createOpenAICortex({ url, model })
      : body.createBrowserCortex(model, { wasmUrl }),
    memory: body.createOramaMemory(embedder),
    // With no GPU, a model in the tab takes minutes over a line.
    timeoutMs: (url ? 2 : 15) * 60_000,
  };
}
