/** Text to vectors with transformers.js, which runs in Node and in a browser. */

import { sharedLoad } from "../cortex/shared.js";
import { messageOf, NpcError, notInstalled } from "../errors.js";
import type { Embedder } from "../ports.js";

export interface EmbedderOptions {
  /** The default is the Python body's, so that the two can share a folder of memories. */
  model?: string;
  onProgress?: (progress: number) => void;
}

/** The part of the library's `env` that we set. Its own type would make it a required peer. */
export interface Settings {
  cacheDir: string | null;
  remoteHost: string;
  remotePathTemplate: string;
  backends: { onnx: { wasm?: { wasmPaths?: unknown } } };
}

const MOST_CHARACTERS = 4000;

export function createEmbedder(
  { model = "Xenova/all-MiniLM-L6-v2", onProgress }: EmbedderOptions,
  configure: (settings: Settings) => void,
): Embedder {
  const load = sharedLoad("the embedding model", async ({ report }) => {
    const library = await import("@huggingface/transformers").catch(
      notInstalled("@huggingface/transformers"),
    );
    configure(library.env);
    const loading = library.pipeline("feature-extraction", model, {
      dtype: "q8",
      progress_callback: (news) => {
        if (news.status === "progress" && news.file.endsWith(".onnx")) report(news.progress / 100);
      },
    });
    return loading.catch((cause: unknown) => {
      throw new NpcError(`Could not load the embedding model ${model}: ${messageOf(cause)}`, {
        cause,
      });
    });
  });
  return async (text) => {
    const extract = await load(onProgress);
    const vector = await extract(text.slice(0, MOST_CHARACTERS), {
      pooling: "mean",
      normalize: true,
    });
    return Array.from(vector.data as Float32Array);
  };
}
